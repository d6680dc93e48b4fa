// The benchmark's C# app: an echo tool behind a bridge. Its first line says what an idle Poll allocates.

using Gangway;

using var bridge = new Bridge("dotnet");
bridge.AddTool("echo", (string text) => text);
bridge.Open();

// Mono has this method, and the reference assemblies of .NET Framework 4.7.2 do not.
var method = typeof(GC).GetMethod("GetAllocatedBytesForCurrentThread")!;
var allocated = (Func<long>)Delegate.CreateDelegate(typeof(Func<long>), method);

const int Polls = 10_000;
bridge.Poll();
var before = allocated();
for (var poll = 0; poll < Polls; poll++)
{
    bridge.Poll();
}
var idlePollBytes = (allocated() - before) / (double)Polls;

Console.WriteLine(Json.Write(new { Event = "ready", IdlePollBytes = idlePollBytes }));
while (true)
{
    bridge.Poll(Timeout.InfiniteTimeSpan);
}
