using System.Collections;
using System.Globalization;
using System.Text.RegularExpressions;
using System.Xml;

namespace Gangway;

/// <summary>Makes the app's values from JSON that the library has checked against their schema.</summary>
internal static class Values
{
    private static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

    /// <summary>
    /// Reads one member, or gives its default if it is absent. A struct's default is given as null, which reflection
    /// accepts for it.
    /// </summary>
    public static object? Read(Slot slot, Members members)
    {
        try
        {
            return members.TryGetValue(slot.Name, out var json) ? Read(slot.Type, json) : slot.Default;
        }
        catch (UnmappableException cause)
        {
            throw new UnmappableException($"in \"{slot.Name}\", {cause.Message}");
        }
    }

    public static object? Read(Type type, object? json) => Read(Shape.Of(type), json);

    private static object? Read(Shape shape, object? json) => json is null ? null : shape.Form switch
    {
        Form.Any => Json.Plain(json),
        Form.List => List(shape, (List<object?>)json),
        Form.Map => Map(shape, (Members)json),
        Form.Record => Object(shape, (Members)json),
        Form.Boolean => json,
        Form.Choice when json is List<object?> flags =>
            Enum.Parse(shape.Type, string.Join(",", flags.DefaultIfEmpty("0"))),
        _ => Scalar(shape, json as string ?? (json as Json.Number)?.Text ?? JsonWriter.Write(json)),
    };

    private static object Scalar(Shape shape, string text)
    {
        try
        {
            return shape.Form switch
            {
                Form.Text => Text(shape.Type, text),
                Form.Choice =>
                    Enum.IsDefined(shape.Type, text) ? Enum.Parse(shape.Type, text) : throw new FormatException(),
                _ => Number(shape, text),
            };
        }
        catch (Exception cause) when (cause is FormatException or OverflowException or ArgumentException)
        {
            var wanted = shape.Form switch
            {
                Form.Text => shape.WantedText,
                Form.Choice => $"one of {string.Join(", ", Enum.GetNames(shape.Type))}",
                _ => $"{(shape.Form == Form.Integer ? "an integer" : "a number")} "
                    + $"from {Limit(shape, "MinValue")} to {Limit(shape, "MaxValue")}",
            };
            throw new UnmappableException($"{text.Substring(0, Math.Min(text.Length, 100))} is not {wanted}");
        }
    }

    private static string Limit(Shape shape, string name) =>
        JsonWriter.Write(shape.Type.GetField(name)!.GetValue(null));

    private static object Number(Shape shape, string text)
    {
        if (shape.Type == typeof(double) || shape.Type == typeof(float))
        {
            var real = Convert.ChangeType(double.Parse(text, NumberStyles.Float, Invariant), shape.Type, Invariant);
            return double.IsInfinity(Convert.ToDouble(real, Invariant)) ? throw new OverflowException() : real;
        }
        // To a schema, 5.0 and 1e3 are integers too.
        var exact = decimal.Parse(text, NumberStyles.Float, Invariant);
        return shape.Form == Form.Integer && exact % 1 != 0
            ? throw new FormatException() : Convert.ChangeType(exact, shape.Type, Invariant);
    }

    private static object Text(Type type, string text) => type.Name switch
    {
        nameof(String) => text,
        nameof(Char) => char.Parse(text),
        nameof(Uri) => new Uri(text, UriKind.RelativeOrAbsolute),
        nameof(Guid) => Guid.Parse(text),
        nameof(DateTime) =>
            XmlConvert.ToDateTime(Matching(text, @"^\d{4}-\d\d-\d\d(T|$)"), XmlDateTimeSerializationMode.RoundtripKind),
        nameof(DateTimeOffset) => XmlConvert.ToDateTimeOffset(Matching(text, @"T.*(Z|[+-]\d\d:\d\d)$")),
        nameof(TimeSpan) => XmlConvert.ToTimeSpan(Matching(text, @"^-?P(0+Y)?(0+M)?(\d+D)?(T|$)")),
#if NET
        nameof(DateOnly) => DateOnly.ParseExact(text, "O", Invariant),
        nameof(TimeOnly) => TimeOnly.ParseExact(text, ["HH:mm:ss.FFFFFFF", "HH:mm"], Invariant),
#endif
        _ => Convert.FromBase64String(text),
    };

    /// <summary>
    /// Returns the text if it matches the pattern, and throws otherwise. Without this check, XmlConvert would guess
    /// what a text leaves open: the day, the offset, or a month's length.
    /// </summary>
    private static string Matching(string text, string pattern) =>
        Regex.IsMatch(text, pattern) ? text : throw new FormatException();

    private static object List(Shape shape, List<object?> items)
    {
        var (array, item) = (Array.CreateInstance(shape.Item, items.Count), Shape.Of(shape.Item));
        for (var index = 0; index < items.Count; index++)
        {
            array.SetValue(Read(item, items[index]), index);
        }
        // A parameter of an interface type gets a List. An array would fit an IList too, but could not grow.
        var type = shape.Collection!;
        return shape.Type.IsArray ? array
            : Activator.CreateInstance(type.IsArray ? typeof(List<>).MakeGenericType(shape.Item) : type, [array])!;
    }

    private static object Map(Shape shape, Members members)
    {
        var map = (IDictionary)Activator.CreateInstance(shape.Collection!)!;
        foreach (var member in members)
        {
            var key = Scalar(Shape.Of(shape.Key), member.Key);
            map[key] = map.Contains(key) ? throw new UnmappableException($"the key {member.Key} is there twice")
                : Read(shape.Item, member.Value);
        }
        return map;
    }

    private static object Object(Shape shape, Members members)
    {
        var record = shape.Record;
        var arguments = record.Parameters.Select(it => Read(it, members)).ToArray();
        var made = Record.Unwrapped(() =>
            record.Constructor?.Invoke(arguments) ?? Activator.CreateInstance(shape.Type))!;
        foreach (var slot in record.Settable.Where(it => members.ContainsKey(it.Name)))
        {
            slot.Set(made, Read(slot, members));
        }
        foreach (var slot in record.ReadOnly.Where(it => members.ContainsKey(it.Name)))
        {
            // A read-only member may be passed back unchanged. Any other value is refused, since it would be lost in
            // silence.
            var own = Json.Parse(JsonWriter.Write(slot.Get(made)));
            if (JsonWriter.Write(own) != JsonWriter.Write(Json.Plain(members[slot.Name])))
            {
                throw new UnmappableException($"\"{slot.Name}\" cannot be set; leave it out");
            }
        }
        return made;
    }
}
