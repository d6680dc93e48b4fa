using System.Diagnostics;

namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>After 20 ms a poll takes no further notice, so that a flood leaves the window alive.</summary>
    private static readonly long Turn = Stopwatch.Frequency / 50;

    /// <summary>Held while the app's code is run. A thread that enters it twice is in a nested event loop.</summary>
    private readonly object _polling = new();

    /// <summary>Whether the thread that holds <see cref="_polling"/> is in a tool.</summary>
    private bool _isInTool;

    /// <summary>What the running tool has asked for, and has to wait for its result.</summary>
    private Action? _afterTool;

    private Thread? _pollingThread;
    private Pump? _pump;

    /// <summary>
    /// Runs waiting calls, approvals and events on this thread, and returns how many. Tools that await go on
    /// in a later poll. Inside a nested event loop, such as that of a tool's dialog, a poll starts no tool.
    /// </summary>
    /// <param name="timeout">How long to wait if there is nothing to do. An open or a close ends the wait.</param>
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
    /// <param name="context">That of the app's window, as <see cref="SynchronizationContext.Current"/> gives it
    /// there.</param>
    public void RunOn(SynchronizationContext? context)
    {
        // Inside a tool, the current context is the one that the polls themselves serve.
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

    /// <summary>One turn's work.</summary>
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
                    // Finding nothing has lowered the signal that a continuation may have raised.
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

    /// <summary>Returns how many things the notice stood for.</summary>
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

    /// <summary>Only what is due now goes on, so that a tool which yields in a loop lets the poll end.</summary>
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
    /// Lets cancelled tools run their finally blocks now, if this is their thread, since no poll may follow.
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
