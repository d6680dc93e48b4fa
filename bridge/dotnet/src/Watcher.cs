namespace Gangway;

/// <summary>
/// The thread that cancels tokens while a tool keeps the app's thread and so takes no notice. A timer would do that
/// on a thread of the pool, which nobody can wait for. An unload aborts such a thread wherever it is, and in a call
/// of the library that can crash Mono.
/// </summary>
/// <param name="check">Cancels what is due, and returns whether there is still something to watch.</param>
internal sealed class Watcher(Func<bool> check)
{
    private const int IntervalMs = 50;

    /// <summary>A token's callback may wait for the very thread that stops the watcher.</summary>
    private const int StopMs = 2000;

    private readonly object _lock = new();
    private Thread? _thread;
    private bool _isWanted;

    /// <summary>Has a check made soon. The first call starts the thread.</summary>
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
