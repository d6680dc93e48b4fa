using System.Collections;
using System.Runtime.CompilerServices;

namespace Gangway;

/// <summary>
/// The forms that a type can have in JSON. <c>Foreign</c> is the tree type of a JSON library, and <c>Choice</c> is an
/// enum.
/// </summary>
internal enum Form { None, Any, Foreign, Boolean, Integer, Number, Text, Choice, List, Map, Record }

/// <summary>How one type maps to JSON. Schemas, arguments and results all ask this, so that they agree.</summary>
internal sealed class Shape
{
    /// <summary>The cache of shapes. Its keys are weak, so that it keeps no plug-in's types loaded.</summary>
    private static readonly ConditionalWeakTable<Type, Shape> Known = new();

    /// <summary>
    /// The types that are strings in JSON, each with the <c>format</c> of its schema and the words for a valid text.
    /// </summary>
    private static readonly Dictionary<Type, (string? Format, string Wanted)> Texts = new()
    {
        [typeof(string)] = (null, "a string"),
        [typeof(char)] = (null, "a single character"),
        [typeof(byte[])] = (null, "a text in base64"),
        [typeof(Uri)] = ("uri-reference", "a URI"),
        [typeof(Guid)] = ("uuid", "a UUID"),
        [typeof(DateTime)] = ("date-time", "a date and time such as 2024-01-31T09:30:00"),
        [typeof(DateTimeOffset)] = ("date-time", "a date and time with an offset, such as 2024-01-31T09:30:00+01:00"),
        [typeof(TimeSpan)] = ("duration", "a duration in days or smaller units, such as P1DT2H30M"),
#if NET
        [typeof(DateOnly)] = ("date", "a date such as 2024-01-31"),
        // The format "time" demands an offset.
        [typeof(TimeOnly)] = (null, "a time such as 09:30:00"),
#endif
    };

    private static readonly string?[] Trees =
        ["Newtonsoft.Json.Linq.JToken", "System.Text.Json.Nodes.JsonNode", "System.Text.Json.JsonElement"];

    /// <summary>The prefixes of the names of those .NET types that count as plain data.</summary>
    private static readonly string[] FrameworkData =
    [
        "System.Drawing.",
        "System.Numerics.",
        "System.Tuple`",
        "System.ValueTuple`",
        "System.Collections.Generic.KeyValuePair`",
    ];

    /// <summary>
    /// The members that collection interfaces define. Nothing is lost if a collection is written without them.
    /// </summary>
    private static readonly string[] CollectionMembers =
        ["count", "current", "keys", "values", "isReadOnly", "isFixedSize", "isSynchronized", "syncRoot"];

    /// <summary>A member of a collection, which would be lost if the collection were written as its items.</summary>
    private readonly Slot? _ownMember;

    private Record? _record;
    private Type? _collection;

    private Shape(Type type)
    {
        (Type, Key, Item) = (type, typeof(string), typeof(object));
        // JSON trees are tested first. They implement collection interfaces, so a tree that holds a single value would
        // otherwise be written as an empty list.
        if (Record.Lineage(type).Any(it => Trees.Contains(it.FullName)))
        {
            Form = Form.Foreign;
            return;
        }
        // A collection with members of its own is refused. An iterator is exempt, since the class that the compiler
        // makes for it has public fields.
        if (typeof(IEnumerable).IsAssignableFrom(type) && !IsFrameworkCollection(type)
            && !type.IsDefined(typeof(CompilerGeneratedAttribute), false))
        {
            _ownMember = Record.Readable.Find(it =>
                !CollectionMembers.Contains(it.Name) && !IsFrameworkCollection(it.Owner!));
            if (_ownMember is not null)
            {
                Form = Form.None;
                return;
            }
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

    public string? Format => Texts[Type].Format;

    public string WantedText => Texts[Type].Wanted;

    /// <summary>Whether a value of this type can be the name of a member in JSON.</summary>
    public bool IsKey => Form is Form.Text or Form.Integer or Form.Choice;

    /// <summary>Whether this is a collection that has a public <c>Clear</c>, and so can be filled in place.</summary>
    public bool CanBeFilled => Form is Form.List or Form.Map
        && (Type.IsInterface ? Arguments(typeof(ICollection<>)) is not null
            : Type.GetMethod("Clear", Type.EmptyTypes)?.ReturnType == typeof(void));

    public bool IsFlags => Type.IsDefined(typeof(FlagsAttribute), false);

    /// <summary>Why a type without a form has none, as a sentence that lacks its subject.</summary>
    public string Refusal => this switch
    {
        { _ownMember: { } member } => $"is a {Type.Name}, which has both items and members such as {member.Name}; "
            + "return a list of its items, or a plain object that has such a list",
        _ when Type.GetMethod("GetAwaiter") is not null => "is a task that was not awaited",
        _ when IsCoroutine(Type) => "is a coroutine or an async sequence, which nothing would run; "
            + "return a Task that ends with the work",
        _ => $"is a {Type.Name}, which has no form in JSON; return plain data",
    };

    public Record Record => _record ??= new Record(Type);

    /// <summary>
    /// The class to create for an argument of this list or map type, or null if no class that the package can fill fits
    /// the type.
    /// </summary>
    public Type? Collection => _collection ??= (Form == Form.Map
            ? [typeof(Dictionary<,>).MakeGenericType(Key, Item)]
            : new[] { Item.MakeArrayType(), typeof(List<>).MakeGenericType(Item),
                typeof(HashSet<>).MakeGenericType(Item) })
        .FirstOrDefault(Type.IsAssignableFrom);

    /// <summary>Returns a type's shape. A nullable value type has the shape of its underlying type.</summary>
    public static Shape Of(Type type) => Known.GetValue(type, it => new Shape(Nullable.GetUnderlyingType(it) ?? it));

    /// <summary>
    /// Whether a type is plain data, which is written as its members. Most of .NET's own classes, such as a stream, a
    /// task or a type, are not.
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
                && !IsCoroutine(type);
    }

    private static bool IsCoroutine(Type type) =>
        type.GetInterfaces().Prepend(type).Any(it => it.Name == "IAsyncEnumerable`1" || it == typeof(IEnumerator));

    /// <summary>
    /// Whether a type is one of .NET's own collections. The specialized collections do not count, since some of them
    /// enumerate only their keys.
    /// </summary>
    private static bool IsFrameworkCollection(Type type) =>
        type.IsArray || type.Namespace is "System" or "System.ComponentModel"
        || type.Namespace is { } space and not "System.Collections.Specialized"
            && space.StartsWith("System.Collections", StringComparison.Ordinal);

    private Type[]? Arguments(Type generic) => Type.GetInterfaces().Prepend(Type)
        .FirstOrDefault(it => it.IsGenericType && it.GetGenericTypeDefinition() == generic)?.GetGenericArguments();
}
