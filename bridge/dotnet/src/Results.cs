using System.Text;

namespace Gangway;

/// <summary>
/// A picture, a sound, a file or a text in a result. A tool may return one such object, or a list of them, which may
/// also hold strings.
/// </summary>
public sealed class Content
{
    private readonly string _type;
    private readonly string? _uri;

    private Content(string type, byte[] data, string mimeType, string? uri = null) =>
        (_type, Data, MimeType, _uri) = (type, data, mimeType, uri);

    internal byte[] Data { get; }

    internal string MimeType { get; }

    /// <summary>A block of text.</summary>
    public static Content Text(string text) => new("text", Encoding.UTF8.GetBytes(text), "text/plain");

    /// <summary>A picture, as the bytes of its file.</summary>
    public static Content Image(byte[] data, string mimeType = "image/png") => new("image", data, mimeType);

    /// <summary>A sound, as the bytes of its file.</summary>
    public static Content Audio(byte[] data, string mimeType = "audio/wav") => new("audio", data, mimeType);

    /// <summary>Any other file, which the client gets as an embedded resource with this URI.</summary>
    public static Content File(byte[] data, string mimeType, string uri) => new("resource", data, mimeType, uri);

    internal Members Block() => _type switch
    {
        "text" => Wire.Given(("type", _type), ("text", Encoding.UTF8.GetString(Data))),
        "resource" => Wire.Given(("type", _type),
            ("resource", Wire.Given(("uri", _uri), ("mimeType", MimeType), ("blob", Data)))),
        _ => Wire.Given(("type", _type), ("data", Data), ("mimeType", MimeType)),
    };
}

/// <summary>A tool's whole result. Return this when a plain return value cannot say all that you need.</summary>
public sealed class ToolResult
{
    /// <summary>What the model reads. The default is the text of the structured content.</summary>
    public IEnumerable<Content>? Content { get; set; }

    /// <summary>The result as a value that programs can read. It is sent as JSON.</summary>
    public object? StructuredContent { get; set; }

    /// <summary>MCP's <c>_meta</c>, which the model does not read.</summary>
    public object? Meta { get; set; }

    /// <summary>
    /// Whether the call failed. <see cref="Bridge.AroundWrites"/> does not see this kind of failure. Throw an
    /// exception if that function has to see it.
    /// </summary>
    public bool IsError { get; set; }
}

/// <summary>What a method has returned, in the form that the library takes.</summary>
internal readonly struct Reply(ReplyKind kind, byte[] data, string? mimeType = null)
{
    public ReplyKind Kind => kind;

    public byte[] Data => data;

    public string? MimeType => mimeType;

    public static Reply Error(string message) => Of(ReplyKind.Error, message);

    public static Reply Of(DeclaredList list, object? result) => (list, result) switch
    {
        (_, string text) => Of(ReplyKind.Text, text),
        (DeclaredList.Tools, ToolResult whole) => Whole(whole),
        (DeclaredList.Tools, byte[]) => throw BareBytes(),
        (DeclaredList.Tools or DeclaredList.Prompts, _) => WithContent(list, result),
        (_, byte[] bytes) => new(ReplyKind.Bytes, bytes),
        (_, Content content) => new(ReplyKind.Bytes, content.Data, content.MimeType),
        _ => Of(ReplyKind.Json, JsonWriter.Write(result)),
    };

    /// <summary>
    /// Refuses a return type whose values could not be sent. This runs when the method is added, so that no call does
    /// its work and then fails.
    /// </summary>
    public static void Check(DeclaredList list, Type type)
    {
        if (list == DeclaredList.Tools && type == typeof(byte[]))
        {
            throw BareBytes();
        }
        if (type != typeof(void) && !(list == DeclaredList.Tools && type == typeof(ToolResult)))
        {
            JsonWriter.Check(type, "its result", []);
        }
    }

    private static UnmappableException BareBytes() =>
        new("it returns bytes; return Content.Image or Content.File, which have a MIME type");

    private static Reply Of(ReplyKind kind, string text) => new(kind, Encoding.UTF8.GetBytes(text));

    private static Reply Whole(ToolResult result)
    {
        // For a success, the native library makes the text from the structured content. For an error, the value is
        // written twice here. So it is copied first, since a lazy sequence in it must run only once.
        var structured = result.IsError
            ? Json.ParseExactly(JsonWriter.Write(result.StructuredContent)) : result.StructuredContent;
        var content = result.Content?.Select(it => it.Block()) ?? (result.IsError ? Blocks(structured) : null);
        var whole = Wire.Given(
            ("content", content ?? (structured is null ? [] : null)),
            ("structuredContent", structured),
            ("_meta", result.Meta),
            ("isError", result.IsError));
        return Of(ReplyKind.Result, JsonWriter.Write(whole));
    }

    private static Reply WithContent(DeclaredList list, object? result)
    {
        // A lazy sequence must run only once, so each path below writes each value once.
        result = result is IEnumerable<object?> items && Shape.Of(result.GetType()).Form == Form.List
            ? JsonWriter.Listed(items) : result;
        if (list == DeclaredList.Prompts)
        {
            return Of(ReplyKind.Json,
                JsonWriter.Write(Blocks(result).Select(it => Wire.Given(("role", "user"), ("content", it)))));
        }
        if (result is Content || result is List<object?> listed && listed.Exists(it => it is Content))
        {
            return Of(ReplyKind.Result, JsonWriter.Write(Blocks(result)));
        }
        var attached = new List<Content>();
        var json = JsonWriter.Write(result, attached);
        return attached.Count == 0
            ? Of(ReplyKind.Json, json) : Of(ReplyKind.Result, JsonWriter.Write(Blocks(json, attached)));
    }

    private static IEnumerable<Members> Blocks(object? value)
    {
        var attached = new List<Content>();
        return value switch
        {
            null => [],
            string text => Blocks(text, attached),
            Content content => [content.Block()],
            List<object?> items => items.SelectMany(Blocks),
            _ => Blocks(JsonWriter.Write(value, attached), attached),
        };
    }

    /// <summary>
    /// A text block, followed by a block for each picture or other content that was taken out of that text's JSON.
    /// </summary>
    private static IEnumerable<Members> Blocks(string text, List<Content> attached) =>
        attached.Prepend(Content.Text(text)).Select(it => it.Block());
}
