using Gangway;
using static Output;

/// <summary>Prints the error for each mistake that an app can make before it serves.</summary>
static class Refusals
{
    private delegate void WithOut(out int count);

    public static void Run()
    {
        using var bridge = new Bridge("notes");
        string Add(Delegate function) => Failure(() => bridge.AddTool("bad", function));
        Say("ready", new
        {
            Stream = Add((Stream source) => 0),
            Member = Add((Holder[] holders) => 0),
            Interface = Add((IShape shape) => 0),
            Grid = Add((int[,] grid) => 0),
            Queue = Add((Queue<int> jobs) => 0),
            Keys = Add((Dictionary<Item, int> counts) => 0),
            GetOnly = Add((Bag bag) => 0),
            Frozen = Add((Frozen frozen) => 0),
            StreamResult = Add(() => Task.FromResult(new[] { new { Data = new MemoryStream() } })),
            GridResult = Add(() => new int[1, 1]),
            BytesResult = Add(() => new byte[1]),
            KeysResult = Add(() => new Dictionary<Arrow, int>()),
            GroupResult = Add(() => new Group()),
            Untyped = Failure(() => bridge.AddTools(new Untyped())),
            Coroutine = Add(() => new Group().GetEnumerator()),
#if NET
            AsyncSequence = Add(IAsyncEnumerable<int>? () => null),
#endif
            Out = Add(new WithOut((out int count) => count = 0)),
            Progress = Add((IProgress<Item> progress) => 0),
            Keywords = Add(([Schema("{minimum: 1}")] int size) => 0),
#if NET
            Range = Add(([System.ComponentModel.DataAnnotations.Range(1, 2)] int size) => 0),
#endif
            AsyncVoid = Add(new Action(async () => await Task.Yield())),
            Name = Failure(() => bridge.AddTool("a b", () => 0)),
            None = Failure(() => bridge.AddTools(new object())),
            Instance = Failure(() => bridge.AddTools(typeof(Overloads))),
            Overloads = Failure(() => bridge.AddTools(new Overloads())),
            Template = Failure(() => bridge.AddTools(new Template())),
            App = Failure(new Bridge("No Name").Open),
            Time = Failure(() => _ = new Bridge("notes", new BridgeOptions { QueueTimeout = TimeSpan.FromSeconds(-1) })),
            Context = Failure(() => bridge.RunOn(null)),
            Closed = Failure(() => _ = bridge.Port),
        });
    }

    private interface IShape;

    private sealed record Holder(Action Callback);

    private sealed class Bag
    {
        public int Size { get; set; }

        public List<int> Items { get; } = [];
    }

    private sealed class Frozen
    {
        public int Size { get; private set; }
    }

    private sealed class Untyped
    {
        [Tool(StructuredOutput = true)]
        public object Find() => new { Size = 1 };
    }

    private sealed class Overloads
    {
        [Tool]
        public void Move(int x) { }

        [Tool]
        public void Move(string to) { }
    }

    private sealed class Template
    {
        [Resource("a://{id}")]
        public string Read(string name = "") => name;
    }
}
