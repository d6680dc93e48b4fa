namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>Makes a grant for an agent that the app starts itself.</summary>
    public ManagedGrant CreateGrant(GrantOptions? options = null)
    {
        Abi.grant(_handle, Json.Write(options?.ToMembers() ?? []), out var made).Check();
        return new ManagedGrant(_handle, (Members)Native.TakeJson(made)!);
    }

    /// <summary>The grant with an id from <see cref="GetStatus"/> or an event, or null if it has ended.</summary>
    public Grant? GetGrant(long id) => Grant.Find(_handle, id) is { } info ? new Grant(_handle, info) : null;

    /// <summary>The grant of external clients, or that of the client with this name, if there is one.</summary>
    public Grant? GetExternalGrant(string? client = null)
    {
        Abi.external_grant(_handle, client, out var info).IfOpen();
        return Native.TakeJson(info) is Members data ? new Grant(_handle, new GrantInfo(data)) : null;
    }

    /// <summary>
    /// Has <see cref="BridgeOptions.ChooseGrant"/> asked again about this client. That lets a revoked one come back.
    /// </summary>
    public void ForgetClient(string name) => Abi.forget_client(_handle, name).Check();

    /// <summary>Cancels the calls of the grant with this id. One that has not begun never runs.</summary>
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
/// What some clients may do. It lasts until it is revoked or the bridge closes, and its methods then do nothing.
/// </summary>
public class Grant
{
    private readonly BridgeHandle _handle;
    private GrantInfo _last;

    internal Grant(BridgeHandle handle, GrantInfo info) => (_handle, _last) = (handle, info);

    /// <summary>Its id in the status and in events.</summary>
    public long Id => _last.Id;

    /// <summary>Whether it has ended.</summary>
    public bool IsRevoked => Find(_handle, Id) is null;

    /// <summary>The grant as it is now, or as it was last seen.</summary>
    public GrantInfo Info => _last = Find(_handle, Id) ?? _last;

    /// <summary>Changes the mode, for each call that has not begun.</summary>
    public void SetPermission(Permission permission) => Abi.set_permission(_handle, Id, Wire.Word(permission)).IfOpen();

    /// <summary>
    /// Forgets the answers of <see cref="Approval.Always"/>: all, those for one tool, or those of one client.
    /// </summary>
    public void ForgetApprovals(string? tool = null, string? client = null) =>
        Abi.forget_approval(_handle, Id, tool, client).IfOpen();

    /// <summary>Cancels its calls. One that has not begun never runs.</summary>
    public void CancelCalls() => Abi.cancel_calls(_handle, Id).IfOpen();

    /// <summary>Closes its connections and refuses its waiting calls. Its token stops working.</summary>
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

    /// <summary>What to give that agent as its MCP server.</summary>
    public Spawn Spawn { get; }
}
