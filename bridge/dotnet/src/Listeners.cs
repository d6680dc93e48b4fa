using System.Collections.Concurrent;

namespace Gangway;

/// <summary>Hands events and failures to the app's listeners. If one listener throws, the others still run.</summary>
internal sealed class Listeners(BridgeHandle handle)
{
    /// <summary>The name under which <see cref="Bridge.Failed"/> has its listeners.</summary>
    public const string Failed = "failed";

    private readonly ConcurrentDictionary<string, Delegate?> _byName = new();

    /// <summary>The bridge, which is the sender of each event.</summary>
    public object? Sender { get; set; }

    public void Add(string name, Delegate? listener) => Change(name, listener, Delegate.Combine);

    public void Remove(string name, Delegate? listener) => Change(name, listener, Delegate.Remove);

    public void Raise<T>(string name, T arguments)
    {
        if (arguments is FileFailedEventArgs failure)
        {
            Report("GANGWAY_FILE_FAILED", "a file of the bridge failed", new System.IO.IOException(failure.Message));
        }
        foreach (var listener in Of(name))
        {
            Guard("GANGWAY_LISTENER_FAILED", $"a listener for {name} failed", () =>
                ((EventHandler<T>)listener)(Sender, arguments));
        }
    }

    /// <summary>
    /// Runs the app's code, and returns true. If the code throws, this reports the exception and returns false.
    /// </summary>
    public bool Guard(string code, string what, Action work)
    {
        try
        {
            work();
            return true;
        }
        // A thread abort means that the domain is being unloaded, so it is not reported as a failure.
        catch (Exception cause) when (cause is not ThreadAbortException)
        {
            Report(code, what, cause);
            return false;
        }
    }

    /// <summary>
    /// Raises the event Failed. If that event has no listener, the failure goes to stderr, unless a client has been
    /// told of it.
    /// </summary>
    public void Report(string code, string what, Exception cause, bool clientKnows = false)
    {
        var error = new GangwayException(code, $"{what}: {GangwayException.Describe(cause)}", cause);
        var listeners = Of(Failed);
        if (listeners.Length == 0 && !clientKnows)
        {
            Console.Error.WriteLine(error);
        }
        foreach (var listener in listeners)
        {
            try
            {
                ((EventHandler<GangwayException>)listener)(Sender, error);
            }
            catch (Exception second)
            {
                Console.Error.WriteLine($"A listener for Failed threw {second}{Environment.NewLine}on this: {error}");
            }
        }
    }

    private Delegate[] Of(string name) =>
        _byName.TryGetValue(name, out var all) && all is not null ? all.GetInvocationList() : [];

    private void Change(string name, Delegate? listener, Func<Delegate?, Delegate?, Delegate?> change)
    {
        lock (_byName)
        {
            _byName[name] = change(_byName.GetOrAdd(name, (Delegate?)null), listener);
            Abi.report_calls(handle, Of("call_started").Length > 0, Of("call_finished").Length > 0).IfOpen();
        }
    }
}
