using System.Collections;
using Gangway;

[Flags]
enum Sides { Left = 1, Right = 2 }

/// <summary>A point like Revit's. Only one of its constructors can set its members.</summary>
sealed class Xyz(double x, double y)
{
    public Xyz() : this(0, 0) { }

    public double X => x;

    public double Y => y;
}

/// <summary>A vector like Unity's, with a computed property.</summary>
struct Arrow(float x, float y)
{
    public float x = x, y = y;

    public readonly float Magnitude => (float)Math.Sqrt(x * x + y * y);
}

class Part
{
    public virtual string Name { get; set; } = "";
}

sealed class LoudPart : Part
{
    public override string Name => base.Name + "!";
}

/// <summary>A class like Unity's transform, which has members and also enumerates its children.</summary>
sealed class Group : IEnumerable
{
    public string Name => "Root";

    public IEnumerator GetEnumerator() => new[] { "Child" }.GetEnumerator();
}

sealed class Selection : List<int>;

record Stamp(DateTime When, TimeSpan Took, Uri Link, Sides Sides);

/// <summary>Tools whose types are shaped like those of real hosts.</summary>
static class HostTools
{
    [Tool(ReadOnly = true)]
    public static object Shapes(Xyz point, Arrow arrow, LoudPart part, Sides sides = Sides.Right, params int[] rest) =>
        new { point, arrow, part, sides, rest };

    [Tool(ReadOnly = true, StructuredOutput = true)]
    public static Stamp Stamped() => new(new DateTime(2024, 1, 2, 3, 4, 5), TimeSpan.FromSeconds(1.5), new Uri("file:///a b"), 0);

    [Tool(ReadOnly = true, StructuredOutput = true)]
    public static string? NoName() => null;

    [Tool(ReadOnly = true, StructuredOutput = true)]
    public static Stamp? NoStamp() => null;

    [Tool(ReadOnly = true)]
    public static object Drain(string where)
    {
        var items = Drained(new Queue<int>([1, 2, 3]));
        return where switch
        {
            "beside" => new object[] { items, Content.Text("end") },
            "inside" => new object[] { new { items, Note = Content.Text("end") } },
            _ => new ToolResult { StructuredContent = new { items }, IsError = true },
        };
    }

    [Tool(ReadOnly = true)]
    public static object Sequences() => new object[]
    {
        new Selection { 1 },
        new[] { 2, 1 }.Where(it => it > 0).OrderBy(it => it).Select(it => it * 2),
        Enumerable.Range(1, 3).Skip(1).Reverse().Concat([1]).Distinct(),
        new System.ComponentModel.BindingList<int> { 1 },
        new Hashtable { [Color.Red] = 1 },
    };

#if NET
    [Tool(ReadOnly = true)]
    public static object Clock(DateOnly day, TimeOnly time) => new { day, time };
#endif

    private static IEnumerable<int> Drained(Queue<int> queue)
    {
        while (queue.Count > 0)
        {
            yield return queue.Dequeue();
        }
    }
}
