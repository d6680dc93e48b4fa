namespace Gangway;

/// <summary>
/// The thread that cancels calls' tokens while a tool blocks the app's thread, where no poll can then see the cancel. A
/// timer would not do, since it runs on a pool thread that cannot be joined. An unload aborts such a thread wherever it
/// is, and an abort inside the native library can crash Mono.
/// </summary>
/// <param name="check">Cancels what is due, and returns whether there is still something to watch.</param>
internal sealed class Watcher(Func<bool> check)
{
    private const int IntervalMs = 50;

    /// <summary>
    /// How long Stop waits for the thread. The wait has a limit, since a token's callback may be waiting for the very
    /// thread that calls Stop.
    /// </summary>
    private const int StopMs = 2000;

    private readonly object _lock = new();
    private Thread? _thread;
    private bool _isWanted;

    /// <summary>Asks the thread to run a check soon. The first call starts the thread.</summary>
    public void Start()
    {
        lock (_lock)
        {
            if (_thread is null)
            {
                _thread = new Thread(Run) { IsBackground = true, Name = "gangway-watcher" };
                _thread.Start();
            }
            Want();
        }
    }

    /// <summary>Ends the thread, and waits for the callbacks that it is running.</summary>
    public void Stop()
    {
        Thread? thread;
        lock (_lock)
        {
            (thread, _thread) = (_thread, null);
            Monitor.PulseAll(_lock);
        }
        if (thread != Thread.CurrentThread)
        {
            thread?.Join(StopMs);
        }
    }

    private void Want()
    {
        lock (_lock)
        {
            if (!_isWanted)
            {
                _isWanted = true;
                Monitor.PulseAll(_lock);
            }
        }
    }

    private void Run()
    {
        while (WaitForTurn())
        {
            if (check())
            {
                Want();
            }
        }
    }

    /// <summary>Sleeps until a check is due, or returns false once this thread has been stopped.</summary>
    private bool WaitForTurn()
    {
        lock (_lock)
        {
            var hasWaited = false;
            while (_thread == Thread.CurrentThread)
            {
                if (hasWaited)
                {
                    _isWanted = false;
                    return true;
                }
                hasWaited = !Monitor.Wait(_lock, _isWanted ? IntervalMs : Timeout.Infinite);
            }
            return false;
        }
    }
}
