using System.Collections.Concurrent;

namespace Gangway;

public sealed partial class ApprovalRequest
{
    private readonly CancellationTokenSource _withdrawn = new();
    private readonly Action<object?> _send = _ => { };

    internal ApprovalRequest(Members exact, Action<object?> send) : this((Members)Json.Plain(exact)!) =>
        (ArgumentsJson, _send) = (Json.Write(exact["arguments"]), send);

    /// <summary>The call's arguments as JSON, to show to the user.</summary>
    public string ArgumentsJson { get; } = "";

    /// <summary>A token that is cancelled when the approval prompt should close without an answer.</summary>
    public CancellationToken Withdrawn => _withdrawn.Token;

    /// <summary>Why the approval prompt was withdrawn, or null if it has not been withdrawn.</summary>
    public Withdrawal? Withdrawal { get; private set; }

    /// <summary>Allows or denies the call. Any thread may answer, and only the first answer counts.</summary>
    public void Answer(Approval answer) => _send(Wire.Word(answer));

    /// <summary>Denies the call, with a reason that the model reads.</summary>
    public void Deny(string reason) => _send(new Members { ["deny"] = reason });

    internal void Withdraw(Withdrawal why)
    {
        Withdrawal = why;
        _withdrawn.Cancel();
    }
}

/// <summary>
/// Passes each approval request to the app's approver, and tracks the requests that have no answer yet. The native
/// library limits their number.
/// </summary>
internal sealed class Approvals(BridgeHandle handle, Action<ApprovalRequest>? approve, Listeners listeners)
{
    private const string Failed = "GANGWAY_APPROVER_FAILED";

    private readonly ConcurrentDictionary<long, ApprovalRequest> _open = new();

    public void Ask(long id, Members data)
    {
        var request = _open[id] = new ApprovalRequest(data, answer => Answer(id, answer));
        if (!listeners.Guard(Failed, $"the approver failed on {request.Tool}", () => approve!(request)))
        {
            Abi.answer(handle, id, null).IfOpen();
            Withdraw(id, Because("failed", "the approver failed"));
        }
    }

    public void Withdraw(long id, Withdrawal why)
    {
        if (_open.TryRemove(id, out var request))
        {
            listeners.Guard(Failed, $"a callback of Withdrawn failed on {request.Tool}", () => request.Withdraw(why));
        }
    }

    public void WithdrawAll() =>
        _open.Keys.ToList().ForEach(id => Withdraw(id, Because("closed", "the bridge closed")));

    private static Withdrawal Because(string why, string message) =>
        new(Wire.Given(("why", why), ("message", message)));

    private void Answer(long id, object? answer)
    {
        if (_open.TryRemove(id, out _))
        {
            Abi.answer(handle, id, Json.Write(answer)).IfOpen();
        }
    }
}
