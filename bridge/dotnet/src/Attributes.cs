namespace Gangway;

/// <summary>
/// Marks a method for <see cref="Bridge.AddTools"/>. A <see cref="System.ComponentModel.DescriptionAttribute"/>
/// on the method and on its parameters tells the model what they are for.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
public abstract class OfferAttribute : Attribute
{
    private protected OfferAttribute()
    {
    }

    /// <summary>
    /// The name for programs. The default is the method's in snake_case, without a last <c>Async</c>.
    /// </summary>
    public string? Name { get; set; }

    /// <summary>The name for people.</summary>
    public string? Title { get; set; }
}

/// <summary>Makes a method a tool.</summary>
[AttributeUsage(AttributeTargets.Method)]
public sealed class ToolAttribute : OfferAttribute
{
    private bool? _destructive, _idempotent, _openWorld;

    /// <summary>
    /// Whether the tool changes nothing. Such a tool needs no approval, and runs in the observe mode.
    /// </summary>
    public bool ReadOnly { get; set; }

    /// <summary>Whether the tool may destroy something, and does not only add. Clients assume so unless told.</summary>
    public bool Destructive { get => _destructive ?? true; set => _destructive = value; }

    /// <summary>Whether a second call with the same arguments changes nothing more.</summary>
    public bool Idempotent { get => _idempotent ?? false; set => _idempotent = value; }

    /// <summary>Whether the tool reaches beyond the app, as a web search does. Clients assume so unless told.</summary>
    public bool OpenWorld { get => _openWorld ?? true; set => _openWorld = value; }

    /// <summary>
    /// Whether to list the return type as the tool's output schema. A result that does not fit then fails.
    /// </summary>
    public bool StructuredOutput { get; set; }

    internal Members Hints() => Wire.Given(
        ("readOnlyHint", ReadOnly), ("destructiveHint", _destructive), ("idempotentHint", _idempotent),
        ("openWorldHint", _openWorld));
}

/// <summary>Makes a method a resource.</summary>
/// <param name="uri">Its URI, or a template such as <c>scene://objects/{name}</c>, whose variables are the method's
/// parameters.</param>
[AttributeUsage(AttributeTargets.Method)]
public sealed class ResourceAttribute(string uri) : OfferAttribute
{
    /// <summary>The URI or the template.</summary>
    public string Uri { get; } = uri;

    /// <summary>The MIME type of its content. The default follows from what the method returns.</summary>
    public string? MimeType { get; set; }

    internal static DeclaredList ListOf(string uri) =>
        uri.Contains('{') ? DeclaredList.Templates : DeclaredList.Resources;
}

/// <summary>Makes a method a prompt. Its parameters are strings, and it returns the user's message.</summary>
[AttributeUsage(AttributeTargets.Method)]
public sealed class PromptAttribute : OfferAttribute;

/// <summary>
/// Adds keywords to the JSON schema of a parameter or a property. The bridge checks each call against them.
/// </summary>
/// <param name="json">An object, such as <c>{"minimum": 1}</c>.</param>
[AttributeUsage(AttributeTargets.Parameter | AttributeTargets.Property | AttributeTargets.Field)]
public sealed class SchemaAttribute(string json) : Attribute
{
    /// <summary>The keywords.</summary>
    public string Json { get; } = json;
}
