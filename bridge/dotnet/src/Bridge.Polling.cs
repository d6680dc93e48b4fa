using System.Diagnostics;

namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>
    /// The length of one turn of a poll: 20 ms, in stopwatch ticks. After that time the poll takes no further notice,
    /// so that a flood of calls does not freeze the window.
    /// </summary>
    private static readonly long Turn = Stopwatch.Frequency / 50;

    /// <summary>
    /// The lock that a poll holds while it runs the app's code. A thread that enters it twice is in a nested event
    /// loop.
    /// </summary>
    private readonly object _polling = new();

    /// <summary>Whether the thread that holds <see cref="_polling"/> is in a tool.</summary>
    private bool _isInTool;

    /// <summary>
    /// The calls of Close, Open, Suspend and Dispose that the running tool has made. They wait until the tool returns
    /// or awaits, so that its result can still be sent.
    /// </summary>
    private Action? _afterTool;

    private Thread? _pollingThread;
    private Pump? _pump;

    /// <summary>
    /// Runs waiting calls, approvals and events on this thread, and returns how many it ran. A tool that awaits
    /// continues in a later poll. Inside a nested event loop, such as that of a tool's dialog, a poll starts no tool.
    /// </summary>
    /// <param name="timeout">
    /// How long to wait if there is nothing to do. The wait also ends when the bridge opens or closes.
    /// </param>
    public int Poll(TimeSpan timeout = default)
    {
        OpenIfDue();
        var (start, wasOpen) = (Stopwatch.GetTimestamp(), _isOpen);
        var limit = timeout == Timeout.InfiniteTimeSpan ? double.PositiveInfinity : timeout.TotalMilliseconds;
        while (true)
        {
            var done = Drain(null);
            var left = limit - (Stopwatch.GetTimestamp() - start) * 1000.0 / Stopwatch.Frequency;
            if (done > 0 || left <= 0 || _isOpen != wasOpen || _handle.IsClosed)
            {
                return done;
            }
            Abi.wait(_handle, (uint)Math.Ceiling(Math.Min(left, Pump.LongestWaitMs)));
        }
    }

    /// <summary>
    /// Runs calls, approvals and events on this context from now on, in place of <see cref="Poll"/>.
    /// A background thread waits for them until the bridge is disposed.
    /// </summary>
    /// <param name="context">
    /// The context of the app's window. On the window's thread, that is <see cref="SynchronizationContext.Current"/>.
    /// </param>
    public void RunOn(SynchronizationContext? context)
    {
        // Inside a tool, the current context is the bridge's own, which only a poll can run. So use the thread's
        // original context instead.
        context = context == _continuations ? _continuations.Outer : context;
        if (context is null)
        {
            throw GangwayException.Invalid("this thread has no SynchronizationContext; call RunOn on the window's "
                + "thread once a window has been made, or call Poll in a loop or from a timer");
        }
        (_handle.IsClosed ? Code.Closed : Code.Ok).Check();
        OpenIfDue();
        WatchExit(true);
        Interlocked.Exchange(ref _pump, new Pump(_handle, context, onStart => Drain(onStart), _listeners))?.Stop();
    }

    /// <summary>
    /// Runs the continuations that are due, and then notices until none is left or the turn is over. Returns how many
    /// things it ran.
    /// </summary>
    private int Drain(Action? onStart)
    {
        var isNested = Monitor.IsEntered(_polling);
        lock (_polling)
        {
            onStart?.Invoke();
            _pollingThread = Thread.CurrentThread;
            var deadline = Stopwatch.GetTimestamp() + Turn;
            var done = RunContinuations();
            do
            {
                var declared = Declared();
                if (!Native.TakeNotice(_handle, !isNested, out var kind, out var id, out var text))
                {
                    // Finding no notice has cleared the wake-up signal. If a continuation is waiting, the signal has to
                    // be raised again below.
                    if (_continuations.Count == 0)
                    {
                        return done;
                    }
                    break;
                }
                done += OnNotice(kind, id, text, declared);
            }
            while (Stopwatch.GetTimestamp() < deadline);
            Abi.wake(_handle).IfOpen();
            return done;
        }
    }

    /// <summary>
    /// Handles one notice, and returns how many things to count for it. Only a batch of events counts as more than 1.
    /// </summary>
    private int OnNotice(NoticeKind kind, long id, string text, int declared)
    {
        switch (kind)
        {
            case NoticeKind.Call or NoticeKind.Read or NoticeKind.Prompt:
                RunTool(() => Start(kind, id, text, declared));
                break;
            case NoticeKind.Responses:
                RunTool(() => _requests.OnResponses(id, (Members)Json.Parse(text)!));
                break;
            case NoticeKind.Cancelled:
                _requests.Cancel(id);
                break;
            case NoticeKind.Events:
                var events = Wire.List(Json.Parse(text), it => (Members)it!);
                events.ForEach(Raise);
                return events.Count;
            case NoticeKind.Ask:
                _approvals.Ask(id, (Members)Json.ParseExactly(text)!);
                break;
            case NoticeKind.Withdraw:
                _approvals.Withdraw(id, new Withdrawal((Members)Json.Parse(text)!));
                break;
            case NoticeKind.Client:
                Admit(id, new ClientInfo((Members)Json.Parse(text)!));
                break;
        }
        return 1;
    }

    /// <summary>
    /// Resumes the tools whose awaits have ended, and returns how many. Continuations that are queued meanwhile wait
    /// for the next poll, so that a tool which yields in a loop lets this poll end.
    /// </summary>
    private int RunContinuations()
    {
        var (due, done) = (_continuations.Count, 0);
        for (; done < due && _continuations.TryTake(out var next); done++)
        {
            RunTool(next);
        }
        return done;
    }

    /// <summary>
    /// Lets cancelled tools run their finally blocks now, since no poll may follow. It does nothing unless the caller
    /// is on the polling thread.
    /// </summary>
    private void Unwind()
    {
        if (Thread.CurrentThread == _pollingThread && Monitor.TryEnter(_polling))
        {
            try
            {
                RunContinuations();
            }
            finally
            {
                Monitor.Exit(_polling);
            }
        }
    }

    private void RunTool(Action work)
    {
        var (outer, wasInTool) = (SynchronizationContext.Current, _isInTool);
        _continuations.Follow(outer);
        SynchronizationContext.SetSynchronizationContext(_continuations);
        _isInTool = true;
        try
        {
            _listeners.Guard("GANGWAY_TOOL_FAILED", "work that a tool began and did not await failed", work);
        }
        finally
        {
            _isInTool = wasInTool;
            SynchronizationContext.SetSynchronizationContext(outer);
        }
        if (!wasInTool && Interlocked.Exchange(ref _afterTool, null) is { } waiting)
        {
            foreach (var step in waiting.GetInvocationList())
            {
                _listeners.Guard("GANGWAY_TOOL_FAILED", "a tool's Close or Open failed", (Action)step);
            }
        }
    }

    private void AfterTool(Action step)
    {
        if (Monitor.IsEntered(_polling) && _isInTool)
        {
            _afterTool += step;
        }
        else
        {
            step();
        }
    }
}
