using System.Collections.Concurrent;

namespace Gangway;

/// <summary>
/// The context that tools run in. With it, the code after an await runs in a later poll, and so on the
/// app's thread, and at a time at which a host such as Revit allows its API.
/// </summary>
internal sealed class Continuations(BridgeHandle handle, Listeners listeners) : SynchronizationContext
{
    private readonly ConcurrentQueue<Action> _due = new();
    private volatile SynchronizationContext? _outer;
    private volatile Thread? _pollingThread;

    /// <summary>
    /// Keeps each thread that posts out of the library after the end, since an unload may then abort that thread.
    /// </summary>
    private readonly object _ending = new();
    private bool _hasEnded;

    /// <summary>The polling thread's own context, if it has one.</summary>
    public SynchronizationContext? Outer => _outer;

    public int Count => _due.Count;

    public bool TryTake(out Action next) => _due.TryDequeue(out next!);

    /// <summary>Notes the polling thread, and its own context, which takes over at the end.</summary>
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
        // The polling thread sends from outside a tool when it cancels a token, and must not wait for its own poll.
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

    /// <summary>No poll follows, and the finally blocks of cancelled tools still have to run.</summary>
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
