using System.Collections.Concurrent;

namespace Gangway;

/// <summary>
/// The requests that the app has begun and not ended, by the library's id. The library bounds their number.
/// </summary>
internal sealed class Requests
{
    private readonly ConcurrentDictionary<long, Request> _open = new();
    private readonly BridgeHandle _handle;
    private readonly Listeners _listeners;
    private readonly Watcher _watcher;

    public Requests(BridgeHandle handle, Listeners listeners) =>
        (_handle, _listeners, _watcher) = (handle, listeners, new Watcher(CancelDue));

    public Request Begin(long id) =>
        _open[id] = new Request(_handle, id, _listeners, _watcher, () => _open.TryRemove(id, out _));

    public void Cancel(long id) => Find(id)?.Cancel();

    /// <summary>
    /// Cancels every open request. It also waits for a cancel that the watcher has begun, since an unload may follow.
    /// </summary>
    public void CancelAll()
    {
        _open.Keys.ToList().ForEach(Cancel);
        _watcher.Stop();
    }

    public void OnResponses(long id, Members responses) => Find(id)?.OnResponses(responses);

    private Request? Find(long id) => _open.TryGetValue(id, out var request) ? request : null;

    /// <summary>Cancels the token of each cancelled call, and returns whether any call has a token.</summary>
    private bool CancelDue()
    {
        var watched = _open.Values.Where(it => it.HasToken).ToList();
        foreach (var request in watched.Where(it => it.IsCancelled))
        {
            request.Cancel();
        }
        return watched.Count > 0;
    }
}

/// <summary>One request, with its token and its open questions. It ends once, by a reply or a cancel.</summary>
internal sealed class Request(BridgeHandle handle, long id, Listeners listeners, Watcher watcher, Action onEnd)
{
    private const string NoAnswer = "GANGWAY_NO_ANSWER";

    private readonly CancellationTokenSource _cancel = new();

    /// <summary>
    /// The questions that the client has not yet answered, by key. The dictionary's lock guards the other fields too.
    /// </summary>
    private readonly Dictionary<string, TaskCompletionSource<Members>> _questions = [];
    private int _asked;
    private volatile bool _hasToken;
    private bool _hasEnded;

    public BridgeHandle Handle => handle;

    public long Id => id;

    /// <summary>Whether the app has taken the token, which then has to be watched.</summary>
    public bool HasToken => _hasToken;

    public bool IsCancelled => _cancel.IsCancellationRequested || Abi.is_cancelled(handle, id);

    public CancellationToken Token()
    {
        lock (_questions)
        {
            if (!_hasEnded && !_hasToken)
            {
                _hasToken = true;
                watcher.Start();
            }
            return _cancel.Token;
        }
    }

    public Task<Members> Ask(string method, object? parameters)
    {
        var (key, response) = ($"q{Interlocked.Increment(ref _asked)}", new TaskCompletionSource<Members>());
        var question = Json.Write(new Members { [key] = Wire.Given(("method", method), ("params", parameters)) });
        lock (_questions)
        {
            if (_hasEnded)
            {
                throw new OperationCanceledException("The call has ended.");
            }
            Abi.ask(handle, id, question).Check();
            _questions[key] = response;
        }
        return response.Task;
    }

    public void OnResponses(Members responses)
    {
        foreach (var pair in responses)
        {
            TaskCompletionSource<Members>? question;
            lock (_questions)
            {
                _questions.TryGetValue(pair.Key, out question);
                _questions.Remove(pair.Key);
            }
            var response = (Members)pair.Value!;
            _ = response.TryGetValue("result", out var result)
                ? question?.TrySetResult((Members)result!)
                : question?.TrySetException(new GangwayException(NoAnswer, (string)response["error"]!));
        }
    }

    /// <summary>Sends the reply. If the library cannot use it, the library tells the client why.</summary>
    public void End(Reply reply)
    {
        var questions = Close();
        _ = Abi.reply(handle, id, (int)reply.Kind, reply.Data, reply.Data.Length, reply.MimeType);
        questions?.ForEach(it => it.TrySetCanceled());
    }

    public void Cancel()
    {
        if (Close() is { } questions)
        {
            listeners.Guard("GANGWAY_TOOL_FAILED", "a callback of a call's token failed", _cancel.Cancel);
            questions.ForEach(it => it.TrySetCanceled());
        }
    }

    /// <summary>
    /// Marks the request as ended. Returns the questions that are still open, or null if the request had ended already.
    /// </summary>
    private List<TaskCompletionSource<Members>>? Close()
    {
        lock (_questions)
        {
            if (_hasEnded)
            {
                return null;
            }
            _hasEnded = true;
            onEnd();
            return [.. _questions.Values];
        }
    }
}
