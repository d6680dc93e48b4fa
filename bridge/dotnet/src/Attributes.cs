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
    /// The name by which clients refer to the item. The default is the method's name in snake_case, without a trailing
    /// <c>Async</c>.
    /// </summary>
    public string? Name { get; set; }

    /// <summary>The name that clients show to their users.</summary>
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

    /// <summary>
    /// Whether the tool may delete or overwrite something, as opposed to only adding. The default is true.
    /// </summary>
    public bool Destructive { get => _destructive ?? true; set => _destructive = value; }

    /// <summary>Whether a second call with the same arguments changes nothing more.</summary>
    public bool Idempotent { get => _idempotent ?? false; set => _idempotent = value; }

    /// <summary>Whether the tool reaches beyond the app, as a web search does. The default is true.</summary>
    public bool OpenWorld { get => _openWorld ?? true; set => _openWorld = value; }

    /// <summary>
    /// Whether to give clients an output schema that is made from the return type. A call then fails if its result does
    /// not fit that schema.
    /// </summary>
    public bool StructuredOutput { get; set; }

    internal Members Hints() => Wire.Given(
        ("readOnlyHint", ReadOnly), ("destructiveHint", _destructive), ("idempotentHint", _idempotent),
        ("openWorldHint", _openWorld));
}

/// <summary>Makes a method a resource.</summary>
/// <param name="uri">
/// The resource's URI, or a template such as <c>scene://objects/{name}</c>. A template's variables are the method's
/// parameters.
/// </param>
[AttributeUsage(AttributeTargets.Method)]
public sealed class ResourceAttribute(string uri) : OfferAttribute
{
    /// <summary>The URI or the template.</summary>
    public string Uri { get; } = uri;

    /// <summary>The MIME type of the resource's content. The default depends on what the method returns.</summary>
    public string? MimeType { get; set; }

    internal static DeclaredList ListOf(string uri) =>
        uri.Contains('{') ? DeclaredList.Templates : DeclaredList.Resources;
}

/// <summary>
/// Makes a method a prompt. The method's parameters must be strings, and its result becomes the user's message.
/// </summary>
[AttributeUsage(AttributeTargets.Method)]
public sealed class PromptAttribute : OfferAttribute;

/// <summary>
/// Adds keywords to the JSON schema of a parameter or a property. The bridge checks each call against them.
/// </summary>
/// <param name="json">The keywords as a JSON object, such as <c>{"minimum": 1}</c>.</param>
[AttributeUsage(AttributeTargets.Parameter | AttributeTargets.Property | AttributeTargets.Field)]
public sealed class SchemaAttribute(string json) : Attribute
{
    /// <summary>The schema keywords, as the text of a JSON object.</summary>
    public string Json { get; } = json;
}
