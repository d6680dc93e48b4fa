using System.Collections;
using System.Globalization;
using System.Text;
using System.Xml;

namespace Gangway;

/// <summary>Writes the app's values as JSON, in the same way in every culture.</summary>
internal sealed class JsonWriter
{
    /// <summary>
    /// The deepest nesting that is written. A deeper value is taken to have a cycle, or a property that makes a new
    /// object each time.
    /// </summary>
    private const int MaxDepth = 100;

    /// <summary>
    /// How deep <c>Check</c> looks into a type. It needs a limit, since a generic class can contain ever larger forms
    /// of itself.
    /// </summary>
    private const int MaxCheckedDepth = 12;

    /// <summary>
    /// The most characters of JSON for one value. This bounds the memory that an endless sequence takes.
    /// </summary>
    private const int MaxLength = 64 * 1024 * 1024;

    /// <summary>
    /// The number of characters that <c>Listed</c> counts for each item, besides the length of a string.
    /// </summary>
    private const int LeastItem = 8;

    private static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

    private readonly StringBuilder _text = new();
    private readonly List<Content>? _attached;

    /// <summary>
    /// The path to the value that is being written: a key for each enclosing object, and null for each enclosing list.
    /// </summary>
    private readonly List<string?> _path = [];

    private JsonWriter(List<Content>? attached) => _attached = attached;

    /// <summary>
    /// Writes a value as JSON. If <paramref name="attached"/> is given, each <see cref="Content"/> in the value is
    /// added to that list, and the JSON gets a note in its place.
    /// </summary>
    public static string Write(object? value, List<Content>? attached = null)
    {
        var writer = new JsonWriter(attached);
        writer.Value(value);
        return writer._text.ToString();
    }

    /// <summary>
    /// Throws if a type has a part that cannot be written. What an <c>object</c> holds is known only later.
    /// </summary>
    public static void Check(Type type, string place, HashSet<Type> seen, int depth = 0)
    {
        // The test with DayOfWeek passes each type that an enum fits, such as IComparable, since such a type can hold
        // values that can be written.
        if (type == typeof(Content) || type.IsAssignableFrom(typeof(DayOfWeek)) || depth > MaxCheckedDepth
            || !seen.Add(type))
        {
            return;
        }
        var shape = Shape.Of(type);
        switch (shape.Form)
        {
            case Form.None:
                throw new UnmappableException($"{place} {shape.Refusal}");
            case Form.Map when Shape.Of(shape.Key) is { IsKey: false, Form: not Form.Any }:
                throw new UnmappableException($"{place} {KeyRefusal(shape.Key)}");
            case Form.Map or Form.List:
                Check(shape.Item, $"an item of {place}", seen, depth + 1);
                break;
            case Form.Record:
                shape.Record.Readable.ForEach(it =>
                    Check(it.Type, $"the member {it.Name} of {place}", seen, depth + 1));
                break;
        }
    }

    /// <summary>Collects a sequence into a list, with a bound on its length like the one for writing it.</summary>
    public static List<object?> Listed(IEnumerable<object?> items)
    {
        var (list, length) = (new List<object?>(), 0L);
        foreach (var item in items)
        {
            list.Add(item);
            length += item is string text ? text.Length + LeastItem : LeastItem;
            CheckLength(length);
        }
        return list;
    }

    private static void CheckLength(long length)
    {
        if (length > MaxLength)
        {
            throw new UnmappableException($"it has more than {MaxLength} characters; return less");
        }
    }

    private static string KeyRefusal(Type key) =>
        $"has keys of the type {key.Name}; use strings, integers or enums as keys, or return a list of pairs";

    /// <summary>The text of a value whose form in JSON is a string, or of a dictionary's key.</summary>
    private static string TextOf(object value) => value switch
    {
        byte[] bytes => Convert.ToBase64String(bytes),
        DateTime time => XmlConvert.ToString(time, XmlDateTimeSerializationMode.RoundtripKind),
        DateTimeOffset time => XmlConvert.ToString(time),
        TimeSpan time => XmlConvert.ToString(time),
        Uri uri => uri.OriginalString,
#if NET
        DateOnly or TimeOnly => ((IFormattable)value).ToString("O", Invariant),
#endif
        _ => Convert.ToString(value, Invariant) ?? "",
    };

    private void Value(object? value)
    {
        switch (value)
        {
            case null or DBNull:
                _text.Append("null");
                return;
            case string text:
                String(text);
                return;
            case Json.Number number:
                _text.Append(number.Text);
                return;
            case Content content when _attached is not null:
                _attached.Add(content);
                String($"(attachment {_attached.Count} below)");
                return;
        }
        var shape = Shape.Of(value.GetType());
        switch (shape.Form)
        {
            case Form.Boolean:
                _text.Append((bool)value ? "true" : "false");
                break;
            case Form.Integer or Form.Number:
                _text.Append(Digits(value));
                break;
            case Form.Choice when shape.IsFlags:
                Value(TextOf(value).Split([", "], StringSplitOptions.None).Where(it => it != "0"));
                break;
            case Form.Text or Form.Choice:
                String(TextOf(value));
                break;
            case Form.Foreign:
                Value(ReadForeign(value, shape.Type));
                break;
            case Form.Map:
                Nested('{', '}', Named(Entries((IEnumerable)value), value is Members ? null : []));
                break;
            case Form.List:
                Nested('[', ']', ((IEnumerable)value).Cast<object?>().Select(it => ((string?)null, it)));
                break;
            case Form.Record or Form.Any:
                Nested('{', '}', shape.Record.Readable.Select(it => ((string?)it.Name, Get(it, value))));
                break;
            default:
                throw Fault(shape.Refusal);
        }
    }

    private object? Get(Slot slot, object owner)
    {
        try
        {
            return slot.Get(owner);
        }
        catch (Exception cause)
        {
            _path[_path.Count - 1] = slot.Name;
            throw Fault($"throws {GangwayException.Describe(cause).TrimEnd('.')}", cause);
        }
    }

    /// <summary>
    /// Turns a dictionary's keys into names. Keys that are not all strings may give the same name twice, so
    /// <paramref name="names"/> collects the names to detect that.
    /// </summary>
    private IEnumerable<(string?, object?)> Named(IEnumerable<(object, object?)> entries, HashSet<string>? names)
    {
        foreach (var (key, value) in entries)
        {
            _path[_path.Count - 1] = null;
            var name = key as string
                ?? (Shape.Of(key.GetType()).IsKey ? TextOf(key) : throw Fault(KeyRefusal(key.GetType())));
            yield return names?.Add(name) == false ? throw Fault($"has the key {name} twice") : (name, value);
        }
    }

    private static IEnumerable<(object, object?)> Entries(IEnumerable map)
    {
        if (map is IDictionary plain)
        {
            foreach (DictionaryEntry entry in plain)
            {
                yield return (entry.Key, entry.Value);
            }
            yield break;
        }
        foreach (var pair in map)
        {
            var type = pair.GetType();
            yield return (type.GetProperty("Key")!.GetValue(pair)!, type.GetProperty("Value")!.GetValue(pair));
        }
    }

    /// <summary>
    /// Converts a tree of Newtonsoft.Json or System.Text.Json, by having that library write it as JSON. Newtonsoft's
    /// plain <c>ToString</c> leaves a string without its quotes, so an overload is used.
    /// </summary>
    private static object? ReadForeign(object value, Type type)
    {
        var write = type.GetMethods().First(it => it.Name is "GetRawText" or "ToJsonString"
            || it.Name == "ToString" && it.GetParameters().LastOrDefault()?.ParameterType.IsArray == true);
        var arguments = write.GetParameters()
            .Select(it => it.ParameterType.GetElementType() is { } item ? Array.CreateInstance(item, 0) : null);
        return Json.ParseExactly((string)Record.Unwrapped(() => write.Invoke(value, [.. arguments]))!);
    }

    private string Digits(object value)
    {
        if (value is not (double or float))
        {
            return TextOf(value);
        }
        var number = Convert.ToDouble(value, Invariant);
        if (double.IsNaN(number) || double.IsInfinity(number))
        {
            throw Fault($"is {number.ToString(Invariant)}, which JSON does not have");
        }
        // On .NET Framework, "R" loses the last bit of some doubles.
        var text = ((IFormattable)value).ToString("R", Invariant);
        return value is float || double.Parse(text, Invariant) == number ? text : number.ToString("G17", Invariant);
    }

    private void Nested(char open, char close, IEnumerable<(string? Key, object? Value)> members)
    {
        if (_path.Count >= MaxDepth)
        {
            throw Fault($"has a cycle, or is nested more than {MaxDepth} deep");
        }
        var start = _text.Append(open).Length;
        _path.Add(null);
        foreach (var (key, value) in members)
        {
            _text.Append(_text.Length > start ? "," : "");
            if ((_path[_path.Count - 1] = key) is not null)
            {
                String(key!);
                _text.Append(':');
            }
            Value(value);
            CheckLength(_text.Length);
        }
        _path.RemoveAt(_path.Count - 1);
        _text.Append(close);
    }

    private void String(string text)
    {
        var start = 0;
        _text.Append('"');
        for (var at = 0; at < text.Length; at++)
        {
            if (text[at] is < ' ' or '"' or '\\')
            {
                _text.Append(text, start, at - start).Append('\\').Append(text[at] switch
                {
                    '"' => "\"",
                    '\\' => "\\",
                    '\n' => "n",
                    '\r' => "r",
                    '\t' => "t",
                    var other => "u" + ((int)other).ToString("x4", Invariant),
                });
                start = at + 1;
            }
        }
        _text.Append(text, start, text.Length - start).Append('"');
    }

    private UnmappableException Fault(string what, Exception? cause = null)
    {
        var keys = _path.OfType<string>().Take(4).ToList();
        return new UnmappableException(keys.Count == 0
            ? $"a value {what}" : $"the value at {string.Join(".", keys)} {what}", cause);
    }
}
