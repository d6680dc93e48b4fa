namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>
    /// Keeps clients connected while the app unloads this code, and disposes this object. Calls wait until
    /// the new code calls <see cref="Resume"/>. A call that has begun fails as one that may have run.
    /// In a tool, this takes effect once the method has returned, so that its result is still sent.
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

    /// <summary>
    /// Opens as <see cref="Open"/> does, but goes on with the bridge that the app's earlier code has left
    /// under this name, if its options are the same. Add the tools first: a call that has waited runs only
    /// if its tool is declared as before.
    /// </summary>
    /// <returns>Whether the earlier code's connections and grants were kept. At the first start they were not.</returns>
    public bool Resume()
    {
        var resumed = false;
        OpenWith(() => Abi.resume(_handle, out resumed).Check());
        return resumed;
    }
}
