using System.Collections.Concurrent;

namespace Gangway;

/// <summary>
/// The synchronization context that tools run in. It queues the code after each await for a later poll. That code
/// therefore runs on the app's thread, and at a time when a host such as Revit allows the use of its API.
/// </summary>
internal sealed class Continuations(BridgeHandle handle, Listeners listeners) : SynchronizationContext
{
    private readonly ConcurrentQueue<Action> _due = new();
    private volatile SynchronizationContext? _outer;
    private volatile Thread? _pollingThread;

    /// <summary>
    /// The lock that guards <c>_hasEnded</c>. After the end, a posting thread must not enter the native library, since
    /// an unload may abort the thread there.
    /// </summary>
    private readonly object _ending = new();
    private bool _hasEnded;

    /// <summary>The polling thread's own context, if it has one.</summary>
    public SynchronizationContext? Outer => _outer;

    public int Count => _due.Count;

    public bool TryTake(out Action next) => _due.TryDequeue(out next!);

    /// <summary>
    /// Records the polling thread and that thread's own context, which runs the continuations after <c>End</c>.
    /// </summary>
    public void Follow(SynchronizationContext? outer) =>
        (_pollingThread, _outer) = (Thread.CurrentThread, outer is Continuations ? _outer : outer);

    public override void Post(SendOrPostCallback callback, object? state)
    {
        _due.Enqueue(() => callback(state));
        lock (_ending)
        {
            if (!_hasEnded)
            {
                Abi.wake(handle).IfOpen();
                return;
            }
        }
        End();
    }

    public override void Send(SendOrPostCallback callback, object? state)
    {
        // The polling thread calls Send from outside a tool when it cancels a token. It must not wait for a poll, since
        // it would have to run that poll itself.
        if (Current == this || Thread.CurrentThread == _pollingThread)
        {
            callback(state);
        }
        else if (_outer is { } outer)
        {
            outer.Send(callback, state);
        }
        else
        {
            var work = new Task(() => callback(state));
            Post(_ => work.RunSynchronously(TaskScheduler.Default), null);
            work.GetAwaiter().GetResult();
        }
    }

    public override SynchronizationContext CreateCopy() => this;

    /// <summary>
    /// Passes the queued continuations, and all later ones, to the thread's own context or else to the thread pool. No
    /// poll follows, and the finally blocks of cancelled tools still have to run.
    /// </summary>
    public void End()
    {
        lock (_ending)
        {
            _hasEnded = true;
        }
        while (TryTake(out var next))
        {
            void Run(object? _) =>
                listeners.Guard("GANGWAY_TOOL_FAILED", "a tool failed after the bridge was disposed", next);
            listeners.Guard("GANGWAY_CONTEXT_FAILED", "a tool cannot go on", () => (_outer ?? new()).Post(Run, null));
        }
    }
}
