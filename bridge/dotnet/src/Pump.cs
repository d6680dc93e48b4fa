namespace Gangway;

/// <summary>
/// The thread of <see cref="Bridge.RunOn"/>. It waits for the library's signal, and posts one poll at a time.
/// </summary>
internal sealed class Pump
{
    /// <summary>
    /// The longest wait in the library. Another thread's poll can swallow the signal that was to end a wait.
    /// </summary>
    public const uint LongestWaitMs = 500;

    /// <summary>
    /// A poll that takes longer may have a dialog open. Its nested loop gets the next poll, for prompts and cancels.
    /// </summary>
    private const int LongPollMs = 50;

    private readonly BridgeHandle _handle;
    private readonly Thread _thread;
    private readonly CancellationTokenSource _stop = new();

    /// <summary>Starts the thread. <paramref name="poll"/> calls its argument once it has begun.</summary>
    public Pump(BridgeHandle handle, SynchronizationContext context, Action<Action> poll, Listeners listeners)
    {
        _handle = handle;
        void Body() => listeners.Guard("GANGWAY_CONTEXT_FAILED", "the context of RunOn takes no more work", () =>
            Run(context, poll));
        _thread = new Thread(Body) { IsBackground = true, Name = "gangway-pump" };
        _thread.Start();
    }

    public void Stop()
    {
        _stop.Cancel();
        Abi.wake(_handle).IfOpen();
        // A context may run a poll on the posting thread itself, so the wait has a limit.
        if (Thread.CurrentThread != _thread)
        {
            _thread.Join(4 * (int)LongestWaitMs);
        }
    }

    private void Run(SynchronizationContext context, Action<Action> poll)
    {
        try
        {
            while (!_stop.IsCancellationRequested && !_handle.IsClosed)
            {
                if (Abi.wait(_handle, LongestWaitMs) && !_stop.IsCancellationRequested)
                {
                    PostAndWait(context, poll);
                }
            }
        }
        catch (OperationCanceledException)
        {
            // Stop has ended a wait for the app's thread.
        }
    }

    private void PostAndWait(SynchronizationContext context, Action<Action> poll)
    {
        var (started, finished) = (new ManualResetEventSlim(false, 0), new ManualResetEventSlim(false, 0));
        context.Post(_ =>
        {
            try
            {
                poll(started.Set);
            }
            finally
            {
                finished.Set();
            }
        }, null);
        if (!finished.Wait(LongPollMs, _stop.Token))
        {
            started.Wait(_stop.Token);
        }
    }
}
