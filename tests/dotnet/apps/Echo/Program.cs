// The benchmark's C# app: an echo tool behind a bridge. Its first line says what an idle Poll allocates.

using Gangway;

using var bridge = new Bridge("dotnet");
bridge.AddTool("echo", (string text) => text);
bridge.Open();

// Mono has this method, and the reference assemblies of .NET Framework 4.7.2 do not.
var method = typeof(GC).GetMethod("GetAllocatedBytesForCurrentThread")!;
var allocated = (Func<long>)Delegate.CreateDelegate(typeof(Func<long>), method);

const int Polls = 10_000;
double Round(int _)
{
    var before = allocated();
    for (var poll = 0; poll < Polls; poll++)
    {
        bridge.Poll();
    }
    return (allocated() - before) / (double)Polls;
}

// The runtime allocates once when it compiles the loop, so the best round counts.
var idlePollBytes = Enumerable.Range(0, 3).Min(Round);

Console.WriteLine(Json.Write(new { Event = "ready", IdlePollBytes = idlePollBytes }));
while (true)
{
    bridge.Poll(Timeout.InfiniteTimeSpan);
}
