using System.Collections.Concurrent;

namespace Gangway;

/// <summary>
/// The requests that the app has begun and not ended, by the library's id. The library bounds their number.
/// </summary>
internal sealed class Requests(BridgeHandle handle, Listeners listeners)
{
    private readonly ConcurrentDictionary<long, Request> _open = new();

    public Request Begin(long id) => _open[id] = new Request(handle, id, listeners, () => _open.TryRemove(id, out _));

    public void Cancel(long id) => Find(id)?.Cancel();

    public void CancelAll() => _open.Keys.ToList().ForEach(Cancel);

    public void OnResponses(long id, Members responses) => Find(id)?.OnResponses(responses);

    private Request? Find(long id) => _open.TryGetValue(id, out var request) ? request : null;
}

/// <summary>One request, with its token and its open questions. It ends once, by a reply or a cancel.</summary>
internal sealed class Request(BridgeHandle handle, long id, Listeners listeners, Action onEnd)
{
    private const string NoAnswer = "GANGWAY_NO_ANSWER";

    /// <summary>A tool that keeps the app's thread takes no notice, so its token asks the library this often.</summary>
    private const int WatchMs = 50;

    private readonly CancellationTokenSource _cancel = new();

    /// <summary>Its lock guards the other fields too.</summary>
    private readonly Dictionary<string, TaskCompletionSource<Members>> _questions = [];
    private int _asked;
    private Timer? _watch;
    private bool _hasEnded;

    public BridgeHandle Handle => handle;

    public long Id => id;

    public bool IsCancelled => _cancel.IsCancellationRequested || Abi.is_cancelled(handle, id);

    public CancellationToken Token()
    {
        lock (_questions)
        {
            _watch ??= _hasEnded ? null : new Timer(_ => CancelIfDue(), null, WatchMs, WatchMs);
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

    private void CancelIfDue()
    {
        if (IsCancelled)
        {
            Cancel();
        }
    }

    /// <summary>Returns the questions that are still open, or null if the request had ended already.</summary>
    private List<TaskCompletionSource<Members>>? Close()
    {
        lock (_questions)
        {
            if (_hasEnded)
            {
                return null;
            }
            _hasEnded = true;
            _watch?.Dispose();
            onEnd();
            return [.. _questions.Values];
        }
    }
}
