using System.Runtime.InteropServices;
using System.Text;

namespace Gangway;

/// <summary>Owns one native bridge. The runtime frees it only once no thread is in a call that uses it.</summary>
internal sealed class BridgeHandle : SafeHandle
{
    public BridgeHandle(IntPtr bridge) : base(IntPtr.Zero, ownsHandle: true) => SetHandle(bridge);

    public override bool IsInvalid => handle == IntPtr.Zero;

    protected override bool ReleaseHandle()
    {
        Abi.free(handle);
        return true;
    }
}

/// <summary>Turns the library's codes into exceptions, and its pointers into values.</summary>
internal static unsafe class Native
{
    public static void Check(this Code code)
    {
        if (code != Code.Ok)
        {
            // A disposed handle gives Code.Closed without calling the library, so the library has no message for that
            // code.
            throw code == Code.Closed
                ? new GangwayException("GANGWAY_CLOSED", "the bridge is not open")
                : new GangwayException(Text(Abi.error_name()), Text(Abi.error_message()));
        }
    }

    /// <summary>
    /// Throws for an error code, except Code.Closed. It is for functions that have nothing to do once the bridge has
    /// closed.
    /// </summary>
    public static void IfOpen(this Code code) => Check(code == Code.Closed ? Code.Ok : code);

    /// <summary>
    /// Parses a JSON string that the library has returned, and frees the string. A null pointer gives null.
    /// </summary>
    public static object? TakeJson(IntPtr text)
    {
        try
        {
            return text == IntPtr.Zero ? null : Json.Parse(Text(text));
        }
        finally
        {
            Abi.string_free(text);
        }
    }

    public static bool TakeNotice(BridgeHandle bridge, bool takesRequests, out NoticeKind kind, out long id,
        out string text)
    {
        var notice = (Notice*)Abi.next(bridge, takesRequests);
        if (notice == null)
        {
            (kind, id, text) = (default, 0, "");
            return false;
        }
        try
        {
            (kind, id, text) =
                (notice->Kind, notice->Id, Encoding.UTF8.GetString((byte*)notice->Text, (int)notice->Length));
            return true;
        }
        finally
        {
            Abi.notice_free((IntPtr)notice);
        }
    }

    public static byte[]? Terminated(string? text) =>
        text is null ? null : Encoding.UTF8.GetBytes(text.Replace('\0', ' ') + "\0");

    public static string Text(IntPtr text)
    {
        var length = 0;
        while (((byte*)text)[length] != 0)
        {
            length++;
        }
        return Encoding.UTF8.GetString((byte*)text, length);
    }
}
