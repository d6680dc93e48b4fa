namespace Gangway;

/// <summary>A failure of the bridge. Its message gives the cause and a remedy.</summary>
public sealed class GangwayException : Exception
{
    internal GangwayException(string code, string message, Exception? cause = null) : base(message, cause) =>
        Code = code;

    /// <summary>A code that names the kind of failure, such as <c>GANGWAY_ALREADY_RUNNING</c>.</summary>
    public string Code { get; }

    internal static GangwayException Invalid(string message, Exception? cause = null) =>
        new("GANGWAY_INVALID_OPTION", message, cause);

    /// <summary>
    /// Runs a conversion that the app has asked for, and turns the internal exception of a failed conversion into a
    /// public one that the app can catch.
    /// </summary>
    internal static T IfUnmappable<T>(string what, Func<T> convert)
    {
        try
        {
            return convert();
        }
        catch (UnmappableException cause)
        {
            throw Invalid($"{what}: {cause.Message}", cause.InnerException);
        }
    }

    internal static string Describe(Exception cause) =>
        cause is ToolException ? cause.Message : $"{cause.GetType().Name}: {cause.Message}";
}

/// <summary>
/// An exception that fails a call with exactly this message. For any other exception, the client sees the name of the
/// exception's class before the message.
/// </summary>
public class ToolException(string message) : Exception(message);

/// <summary>
/// Thrown when a type or a value has no form in JSON, or a value does not fit its type. The message is a clause, which
/// the catcher puts into a sentence.
/// </summary>
internal sealed class UnmappableException(string message, Exception? cause = null) : Exception(message, cause);
