namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>Creates a grant, which is a token with its rights, for an agent that the app starts itself.</summary>
    public ManagedGrant CreateGrant(GrantOptions? options = null)
    {
        Abi.grant(_handle, Json.Write(options?.ToMembers() ?? []), out var made).Check();
        return new ManagedGrant(_handle, (Members)Native.TakeJson(made)!);
    }

    /// <summary>
    /// Returns the grant with this id, or null if that grant has ended. The ids appear in <see cref="GetStatus"/> and
    /// in events.
    /// </summary>
    public Grant? GetGrant(long id) => Grant.Find(_handle, id) is { } info ? new Grant(_handle, info) : null;

    /// <summary>
    /// Returns the grant that external clients share or, given a client's name, that client's own grant. The result is
    /// null if there is no such grant.
    /// </summary>
    public Grant? GetExternalGrant(string? client = null)
    {
        Abi.external_grant(_handle, client, out var info).IfOpen();
        return Native.TakeJson(info) is Members data ? new Grant(_handle, new GrantInfo(data)) : null;
    }

    /// <summary>
    /// Forgets the app's decision about the client with this name, so that <see cref="BridgeOptions.ChooseGrant"/> is
    /// asked again. Use this to let a client back in after its grant was revoked.
    /// </summary>
    public void ForgetClient(string name) => Abi.forget_client(_handle, name).Check();

    /// <summary>Cancels all calls under the grant with this id. A call that has not begun never runs.</summary>
    public void CancelCalls(long grant) => Abi.cancel_calls(_handle, grant).IfOpen();

    private void Admit(long question, ClientInfo client)
    {
        _listeners.Guard("GANGWAY_GRANT_FAILED", $"ChooseGrant failed on {client.Name}", () =>
        {
            if (_chooseGrant!(client) is { } options)
            {
                Abi.admit(_handle, question, Json.Write(options.ToMembers())).IfOpen();
            }
        });
        // Only the first answer counts, so this refuses the client unless it was admitted.
        Abi.admit(_handle, question, null).IfOpen();
    }
}

/// <summary>
/// The rights of one or more clients. A grant lasts until it is revoked or the bridge closes. After that, its methods
/// do nothing.
/// </summary>
public class Grant
{
    private readonly BridgeHandle _handle;
    private GrantInfo _last;

    internal Grant(BridgeHandle handle, GrantInfo info) => (_handle, _last) = (handle, info);

    /// <summary>The id by which the bridge's status and events refer to this grant.</summary>
    public long Id => _last.Id;

    /// <summary>Whether the grant has ended, because it was revoked or the bridge has closed.</summary>
    public bool IsRevoked => Find(_handle, Id) is null;

    /// <summary>
    /// The grant's current state. Once the grant has ended, this is the last state that this object read.
    /// </summary>
    public GrantInfo Info => _last = Find(_handle, Id) ?? _last;

    /// <summary>Changes the grant's permission mode. The new mode applies to each call that has not begun.</summary>
    public void SetPermission(Permission permission) => Abi.set_permission(_handle, Id, Wire.Word(permission)).IfOpen();

    /// <summary>
    /// Forgets the user's answers of <see cref="Approval.Always"/>, so that the user is asked again. Name a tool, a
    /// client or both to forget only their answers.
    /// </summary>
    public void ForgetApprovals(string? tool = null, string? client = null) =>
        Abi.forget_approval(_handle, Id, tool, client).IfOpen();

    /// <summary>Cancels all calls under this grant. A call that has not begun never runs.</summary>
    public void CancelCalls() => Abi.cancel_calls(_handle, Id).IfOpen();

    /// <summary>
    /// Ends the grant. Its connections close, its waiting calls are refused, and its token stops working.
    /// </summary>
    public void Revoke() => Abi.revoke(_handle, Info.Id).IfOpen();

    internal static GrantInfo? Find(BridgeHandle handle, long id)
    {
        Abi.grant_info(handle, id, out var info).IfOpen();
        return Native.TakeJson(info) is Members data ? new GrantInfo(data) : null;
    }
}

/// <summary>The grant of an agent that the app starts.</summary>
public sealed class ManagedGrant : Grant
{
    internal ManagedGrant(BridgeHandle handle, Members made) : base(handle, new GrantInfo((Members)made["grant"]!)) =>
        Spawn = new Spawn((Members)made["spawn"]!);

    /// <summary>The command, arguments and environment to give the agent as its MCP server.</summary>
    public Spawn Spawn { get; }
}
