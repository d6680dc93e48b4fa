using System.Collections;
using System.ComponentModel;
using Gangway;

enum Color { Red, IndigoBlue }

record Item(string Title, [property: Description("In metres.")] double Size = 1.5, Color? Color = null);

record struct Pair(int Left, int Right);

sealed class Node
{
    public int ID { get; set; }

    public List<Node> Children { get; set; } = [];

    public string? Note { get; set; }

    [NonSerialized]
    public string Secret = "hidden";
}

/// <summary>A vector like Unity's. It has fields, and a property of its own type that would nest without end.</summary>
struct Vector(float x, float y)
{
    public float x = x, y = y;

    public readonly Vector Normalized => this;
}

static class MappingTools
{
    [Tool(ReadOnly = true), Description("Finds objects by name.")]
    public static string[] FindItemsInPDF([Description("A part of it.")] string name, [Schema("""{"minimum": 1}""")] int limit = 10,
        Color color = Color.IndigoBlue, string? layer = null) => [name, $"{limit}", $"{color}", layer ?? "none"];

    [Tool(ReadOnly = true)]
    public static string Numbers(byte small = 0, long large = 0, ulong huge = 0, float single = 0, double real = 0, decimal money = 0) =>
        Json.Write(new object[] { small, large, huge, single, real, money });

    [Tool(ReadOnly = true)]
    public static object Texts(DateTime when, DateTimeOffset there, TimeSpan length, Guid id, Uri link, char letter, byte[] data) =>
        new { when, there, length, id, link, letter, data };

    [Tool(ReadOnly = true)]
    public static object Collections(int?[] array, IList<Item> list, ISet<Color> set, IReadOnlyDictionary<int, List<string>> map,
        Node tree, Vector vector, Pair pair, object? any)
    {
        list.Add(new Item("added"));
        return new { array, list, set, map, tree, vector, pair, any };
    }

    public static string Greet(this string greeting, string name, DateTime when = default) => $"{greeting}, {name} of {when.Year}";

#if NET
    /// <summary>
    /// Returns JSON as the tree types of each JSON library. Newtonsoft's library is the copy that the .NET SDK has for
    /// its own use.
    /// </summary>
    [Tool(ReadOnly = true)]
    public static object Trees(string json)
    {
        var sdks = Path.Combine(System.Runtime.InteropServices.RuntimeEnvironment.GetRuntimeDirectory(), "../../../sdk");
        var library = System.Reflection.Assembly.LoadFrom(Path.Combine(Directory.GetDirectories(sdks)[0], "Newtonsoft.Json.dll"));
        var token = library.GetType("Newtonsoft.Json.Linq.JToken")!.GetMethod("Parse", [typeof(string)])!.Invoke(null, [json]);
        return new[] { token, System.Text.Json.Nodes.JsonNode.Parse(json), System.Text.Json.JsonDocument.Parse(json).RootElement };
    }
#endif

    [Tool(ReadOnly = true)]
    public static string Echo(string text) => text;

    [Tool(ReadOnly = true, StructuredOutput = true)]
    public static Task<Item> Typed(bool isWrong = false) => Task.FromResult(new Item(isWrong ? null! : "Cube"));

    [Tool(ReadOnly = true, StructuredOutput = true)]
    public static Node[] TypedList() => [new Node()];

    [Tool(ReadOnly = true)]
    public static object? Give(string what) => what switch
    {
        "nothing" => null,
        "picture" => Content.Image([1, 2, 3]),
        "caption" => new object[] { "Front", Content.Audio([1]), new { Width = 2 } },
        "inside" => new { View = Content.File([1], "model/stl", "file:///a.stl") },
        "whole" => new ToolResult { StructuredContent = new { Count = 1 }, Meta = new { Trace = "a" } },
        "refusal" => new ToolResult { Content = [Content.Text("No.")], IsError = true },
        "half" => "a\ud800",
        "tuple" => (1, new System.Text.StringBuilder().Length),
        "throw" => throw new InvalidOperationException("broken"),
        "words" => throw new ToolException("Select something first."),
        "nan" => new { Box = new { Width = double.NaN } },
        "cycle" => Cycle(),
        "task" => new { Count = Task.FromResult(1) },
        "bytes" => new byte[1],
        "stream" => new MemoryStream(),
        "getter" => new Broken(),
        "keys" => new { Rooms = new Dictionary<Node, int> { [new Node()] = 1, [new Node()] = 2 } },
        "twins" => new Hashtable { [1] = 1, ["1"] = 2 },
        "group" => new Group(),
        "grouping" => new[] { 1, 2 }.GroupBy(it => it % 2),
        "endless" => Endless(),
        _ => throw new ArgumentException(what),
    };

    [Tool(ReadOnly = true)]
    public static async Task ThrowLater()
    {
        await Task.Yield();
        throw new InvalidOperationException("broken later");
    }

    [Tool(ReadOnly = true)]
    public static Task Unstarted() => new(() => { });

    [Tool(ReadOnly = true)]
    public static async Task Dropped(CancellationToken cancelled)
    {
        Output.Say("dropped", cancelled.CanBeCanceled);
        await new TaskCompletionSource<int>().Task;
    }

    [Tool(ReadOnly = true)]
    public static string Stray()
    {
        static async void Throw()
        {
            await Task.Yield();
            throw new InvalidOperationException("stray");
        }
        Throw();
        return "returned";
    }

    private static Node Cycle()
    {
        var node = new Node();
        node.Children.AddRange([node, node]);
        return node;
    }

    private static IEnumerable<string> Endless()
    {
        var text = new string('a', 1 << 20);
        while (true)
        {
            yield return text;
        }
    }

    private sealed class Broken
    {
        public int Size => throw new InvalidOperationException("no size");
    }
}

#if NETFRAMEWORK
namespace System.Runtime.CompilerServices
{
    /// <summary>A marker class that the compiler needs for records, and that .NET Framework lacks.</summary>
    static class IsExternalInit;
}
#endif
