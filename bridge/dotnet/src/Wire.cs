using System.Text.RegularExpressions;

namespace Gangway;

/// <summary>Converts between the package's types and the values in the library's JSON.</summary>
internal static class Wire
{
    /// <summary>Makes a JSON object from those of the members that are not null.</summary>
    public static Members Given(params (string Name, object? Value)[] members) =>
        members.Where(it => it.Value is not null).ToDictionary(it => it.Name, it => it.Value);

    public static long? Milliseconds(TimeSpan? time) =>
        time is { } it ? (long)Math.Ceiling(it.TotalMilliseconds) : null;

    public static TimeSpan Time(object? milliseconds) =>
        TimeSpan.FromTicks((long)(Convert.ToDouble(milliseconds) * TimeSpan.TicksPerMillisecond));

    public static string? Word(Enum? choice) => choice is null ? null : SnakeCase(choice.ToString());

    public static T Choice<T>(object? word) =>
        (T)Enum.Parse(typeof(T), ((string)word!).Replace("_", ""), ignoreCase: true);

    public static bool Has(Members data, string name) => data.TryGetValue(name, out var value) && value is not null;

    public static List<T> List<T>(object? items, Func<object?, T> read) =>
        ((List<object?>)items!).Select(read).ToList();

    public static Dictionary<string, T> Map<T>(object? members, Func<object?, T> read) =>
        ((Members)members!).ToDictionary(it => it.Key, it => read(it.Value));

    /// <summary><c>ExportPDFFile</c> becomes <c>export_pdf_file</c>.</summary>
    public static string SnakeCase(string name) =>
        Regex.Replace(name, "(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_").ToLowerInvariant();

    /// <summary><c>URLPath</c> becomes <c>urlPath</c>.</summary>
    public static string CamelCase(string name) =>
        Regex.Replace(name, "^[A-Z]([A-Z](?![a-z]))*", it => it.Value.ToLowerInvariant());
}
