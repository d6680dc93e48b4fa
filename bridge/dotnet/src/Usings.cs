global using System;
global using System.Collections.Generic;
global using System.Linq;
global using System.Threading;
global using System.Threading.Tasks;
// A JSON object.
global using Members = System.Collections.Generic.Dictionary<string, object?>;
