namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>Whether <see cref="Resume"/> has made this bridge.</summary>
    private bool _takesOver;

    /// <summary>Whether the next <see cref="RunOn"/> or <see cref="Poll"/> opens the bridge.</summary>
    private volatile bool _opensItself;

    /// <summary>
    /// Whether the bridge took over the connections and grants of the app's earlier code when it opened. This is false
    /// before the bridge has opened, and at the app's first start.
    /// </summary>
    public bool IsResumed { get; private set; }

    /// <summary>
    /// Creates a bridge that takes over the one which the app's earlier code has left under this name. If there is
    /// none, as at the first start, or if its options differ, the bridge starts afresh. Add the tools next. The bridge
    /// then opens at the first <see cref="Open"/>, <see cref="RunOn"/> or <see cref="Poll"/>. A call that has waited
    /// runs if its tool is declared as before.
    /// </summary>
    /// <param name="app">The name that clients connect to.</param>
    /// <param name="options">The options, as for the constructor.</param>
    public static Bridge Resume(string app, BridgeOptions? options = null) =>
        new(app, options) { _takesOver = true, _opensItself = true };

    /// <summary>
    /// Keeps clients connected while the app unloads this code, and disposes this object. Calls wait until the new code
    /// has opened a bridge from <see cref="Resume"/>. A call that has already begun fails, and its client is told that
    /// it may have run. Inside a tool, this method is delayed just as <see cref="Close"/> is.
    /// </summary>
    /// <param name="timeout">The bridge closes if it has not been resumed in this time. The default is five minutes.</param>
    public void Suspend(TimeSpan? timeout = null)
    {
        var options = Json.Write(Wire.Given(("timeoutMs", Wire.Milliseconds(timeout))));
        AfterTool(() =>
        {
            Abi.suspend(_handle, options).IfOpen();
            Dispose();
        });
    }

    private void TakeOver()
    {
        _opensItself = false;
        // RunOn or a poll may have opened the bridge before the app's own call of Open.
        if (!_isOpen)
        {
            Abi.resume(_handle, out var resumed).Check();
            IsResumed = resumed;
        }
    }

    /// <summary>
    /// Opens a bridge from <see cref="Resume"/> at its first use. That is tried only once, since a failure can take
    /// seconds and a host polls in each frame.
    /// </summary>
    private void OpenIfDue()
    {
        if (!_opensItself)
        {
            return;
        }
        lock (_opening)
        {
            if (_opensItself)
            {
                OpenNow();
            }
        }
    }
}
