namespace Gangway;

/// <summary>
/// The thread of <see cref="Bridge.RunOn"/>. It waits for the library's signal, and posts one poll at a time.
/// </summary>
internal sealed class Pump
{
    /// <summary>
    /// The limit on one wait in the native library. A limit is needed because another thread's poll can clear the
    /// signal that should have ended the wait.
    /// </summary>
    public const uint LongestWaitMs = 500;

    /// <summary>
    /// How long to wait for a poll to finish before posting the next. A slower poll may have a dialog open, whose
    /// nested event loop then runs the next poll, so that approvals and cancels still arrive.
    /// </summary>
    private const int LongPollMs = 50;

    private readonly BridgeHandle _handle;
    private readonly Thread _thread;
    private readonly CancellationTokenSource _stop = new();

    /// <summary>
    /// Starts the thread. When <paramref name="poll"/> begins, it has to call the action that it is given.
    /// </summary>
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
