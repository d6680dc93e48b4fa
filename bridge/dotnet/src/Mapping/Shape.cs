using System.Collections;
using System.Runtime.CompilerServices;

namespace Gangway;

/// <summary>The forms that a type can have in JSON. A foreign one is the tree of a JSON library.</summary>
internal enum Form { None, Any, Foreign, Boolean, Integer, Number, Text, Choice, List, Map, Record }

/// <summary>How one type maps to JSON. Schemas, arguments and results all ask this, so that they agree.</summary>
internal sealed class Shape
{
    /// <summary>Its keys are weak, so that it keeps no plug-in's types loaded.</summary>
    private static readonly ConditionalWeakTable<Type, Shape> Known = new();

    /// <summary>The types that are strings in JSON, each with the <c>format</c> that its schema has.</summary>
    private static readonly Dictionary<Type, string?> Texts = new()
    {
        [typeof(string)] = null,
        [typeof(char)] = null,
        [typeof(byte[])] = null,
        [typeof(Uri)] = "uri-reference",
        [typeof(Guid)] = "uuid",
        [typeof(DateTime)] = "date-time",
        [typeof(DateTimeOffset)] = "date-time",
        [typeof(TimeSpan)] = "duration",
#if NET
        [typeof(DateOnly)] = "date",
        [typeof(TimeOnly)] = "time",
#endif
    };

    private static readonly string?[] Trees =
        ["Newtonsoft.Json.Linq.JToken", "System.Text.Json.Nodes.JsonNode", "System.Text.Json.JsonElement"];

    /// <summary>How the names of the framework's own plain types begin.</summary>
    private static readonly string[] FrameworkData =
    [
        "System.Drawing.",
        "System.Numerics.",
        "System.Tuple`",
        "System.ValueTuple`",
        "System.Collections.Generic.KeyValuePair`",
    ];

    private Record? _record;

    private Shape(Type type)
    {
        (Type, Key, Item) = (type, typeof(string), typeof(object));
        // Trees have the interfaces of collections, by which a single value of theirs would pass for an empty list.
        if (Record.Lineage(type).Any(it => Trees.Contains(it.FullName)))
        {
            Form = Form.Foreign;
            return;
        }
        if ((Arguments(typeof(IReadOnlyDictionary<,>)) ?? Arguments(typeof(IDictionary<,>))) is { } pair)
        {
            (Form, Key, Item) = (Form.Map, pair[0], pair[1]);
            return;
        }
        Item = Arguments(typeof(IEnumerable<>))?[0] ?? Item;
        Form = Texts.ContainsKey(type) ? Form.Text : type.IsEnum ? Form.Choice : Type.GetTypeCode(type) switch
        {
            TypeCode.Boolean => Form.Boolean,
            >= TypeCode.SByte and <= TypeCode.UInt64 => Form.Integer,
            >= TypeCode.Single and <= TypeCode.Decimal => Form.Number,
            _ when type == typeof(object) => Form.Any,
            _ when typeof(IDictionary).IsAssignableFrom(type) => Form.Map,
            _ when typeof(IEnumerable).IsAssignableFrom(type) =>
                type.IsArray && type.GetArrayRank() > 1 ? Form.None : Form.List,
            _ => IsPlain(type) ? Form.Record : Form.None,
        };
    }

    public Type Type { get; }

    public Form Form { get; }

    /// <summary>The type of a map's keys.</summary>
    public Type Key { get; }

    /// <summary>The type of a list's items or of a map's values.</summary>
    public Type Item { get; }

    public string? Format => Texts[Type];

    public Record Record => _record ??= new Record(Type);

    /// <summary>
    /// The class that holds the argument of a list or a map, or null if there is none that can be filled.
    /// </summary>
    public Type? Collection => (Form == Form.Map
            ? [typeof(Dictionary<,>).MakeGenericType(Key, Item)]
            : new[] { Item.MakeArrayType(), typeof(List<>).MakeGenericType(Item),
                typeof(HashSet<>).MakeGenericType(Item) })
        .FirstOrDefault(Type.IsAssignableFrom);

    /// <summary>The shape of a nullable value type is that of the type in it.</summary>
    public static Shape Of(Type type) => Known.GetValue(type, it => new Shape(Nullable.GetUnderlyingType(it) ?? it));

    /// <summary>
    /// The framework's own classes, such as a stream, a task or a type, are machinery, and their properties are no
    /// data.
    /// </summary>
    private static bool IsPlain(Type type)
    {
        if (type.IsByRef || type.IsPointer || type == typeof(Content) || type == typeof(ToolResult)
            || type.GetMethod("GetAwaiter") is not null)
        {
            return false;
        }
        var name = type.FullName ?? "";
        return FrameworkData.Any(it => name.StartsWith(it, StringComparison.Ordinal))
            ? name != "System.Numerics.BigInteger" && (type.IsValueType || type.IsGenericType)
            : !name.StartsWith("System.", StringComparison.Ordinal) && !typeof(Delegate).IsAssignableFrom(type)
                && !type.GetInterfaces().Any(it => it.Name == "IAsyncEnumerable`1" || it == typeof(IEnumerator));
    }

    private Type[]? Arguments(Type generic) => Type.GetInterfaces().Prepend(Type)
        .FirstOrDefault(it => it.IsGenericType && it.GetGenericTypeDefinition() == generic)?.GetGenericArguments();
}
