namespace Gangway;

/// <summary>A failure of the bridge. Its message gives the cause and a remedy.</summary>
public sealed class GangwayException : Exception
{
    internal GangwayException(string code, string message, Exception? cause = null) : base(message, cause) =>
        Code = code;

    /// <summary>The kind of failure, for programs, such as <c>GANGWAY_ALREADY_RUNNING</c>.</summary>
    public string Code { get; }

    internal static GangwayException Invalid(string message, Exception? cause = null) =>
        new("GANGWAY_INVALID_OPTION", message, cause);

    /// <summary>
    /// Runs a conversion that the app has asked for, so that its failure is one that the app can catch.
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

/// <summary>Fails a call with exactly this message. Any other exception has its class's name put first.</summary>
public class ToolException(string message) : Exception(message);

/// <summary>A type or a value has no form in JSON, or a value does not fit its type. The message is a clause.</summary>
internal sealed class UnmappableException(string message, Exception? cause = null) : Exception(message, cause);
