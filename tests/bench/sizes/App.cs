// The size benchmark's app in C#, as interfaces.py describes it. Its schemas come from types.

using System.Text.Json.Nodes;
using Gangway;

var given = JsonNode.Parse(args[0])!;
using var bridge = new Bridge("sizes", new BridgeOptions
{
    Approve = given["approve"] is null ? null : request => request.Answer(Approval.Once),
    HistoryFile = (string?)given["historyFile"],
    RightsFile = (string?)given["rightsFile"],
    Workspaces = given["workspaces"]?.AsArray().Select(folder => (string)folder!),
});

// The file is parsed only once, so that the benchmark times the package and not the parser.
var data = new Lazy<Data>(() => System.Text.Json.JsonSerializer.Deserialize<Data>(File.ReadAllText("data"))!);
Delegate further = (string name, double[] at, int count = 1) => "done";
var functions = new Dictionary<string, Delegate>
{
    ["echo"] = (string text) => text,
    ["plot"] = (double[] values) => "done",
    ["place"] = (Thing[] things) => "done",
    ["write"] = (Thing[]? things = null) => "done",
    ["text"] = () => File.ReadAllText("text"),
    ["data"] = () => data.Value,
    ["picture"] = () => Content.Image(File.ReadAllBytes("picture")),
    ["steps"] = (int count, Call call) => Repeat(count, step => call.Progress(step, count)),
    ["chatter"] = (int count, Call call) => Repeat(count, _ => call.Log("info", "working")),
    ["hang"] = (CancellationToken cancelled, int n = 0) => Task.Delay(Timeout.Infinite, cancelled),
    ["status"] = () => bridge.GetStatus().Calls.Count,
};
foreach (var tool in File.ReadLines("tools").Select(line => JsonNode.Parse(line)!))
{
    var name = (string)tool["name"]!;
    bridge.AddTool(name, functions.GetValueOrDefault(name, further), (string?)tool["description"], name != "write");
}
bridge.AddTools(typeof(Resources));
bridge.Open();
Console.WriteLine("ready");
while (true)
{
    bridge.Poll(Timeout.InfiniteTimeSpan);
}

static void Repeat(int count, Action<int> action) => Enumerable.Range(1, count).ToList().ForEach(action);

record Thing(string name, double[] at);

record Data(Thing[] things);

// Only an attribute declares a resource, so there is just this one.
static class Resources
{
    [Resource("sizes://0")]
    public static string Text() => File.ReadAllText("text");
}
