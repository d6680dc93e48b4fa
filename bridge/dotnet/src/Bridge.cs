namespace Gangway;

/// <summary>
/// An MCP server in this app. Add tools, open the bridge, and then either call <see cref="RunOn"/> once or call
/// <see cref="Poll"/> often. Tools, approvals and events run on the thread that polls, or on the context that you gave.
/// Any thread may call the bridge's methods.
/// </summary>
public sealed partial class Bridge : IDisposable
{
    private readonly BridgeHandle _handle;
    private readonly Listeners _listeners;
    private readonly Approvals _approvals;
    private readonly Requests _requests;
    private readonly Continuations _continuations;
    private readonly Func<ClientInfo, GrantOptions?>? _chooseGrant;
    private readonly string? _home;
    private readonly string _childBinary;

    /// <summary>
    /// The lock that is held while the bridge opens or closes, since a poll on another thread may open it too.
    /// </summary>
    private readonly object _opening = new();
    private volatile bool _isOpen;

    /// <summary>Makes a bridge that is not open yet.</summary>
    /// <param name="app">The name that clients connect to: 1 to 64 of <c>a-z 0-9 . _ -</c>.</param>
    /// <param name="options">The bridge's options. They are read now, so a later change to them has no effect.</param>
    public Bridge(string app, BridgeOptions? options = null)
    {
        options ??= new BridgeOptions();
        (App, _chooseGrant, _home) = (app, options.ChooseGrant, options.Home);
        _childBinary = options.ChildBinary ?? ChildBinary;
        var given = options.ToMembers();
        (given["app"], given["approve"], given["childBinary"]) = (app, options.Approve is not null, _childBinary);
        if (_chooseGrant is not null)
        {
            given["externalGrant"] = options.ExternalGrant is null
                ? true : throw GangwayException.Invalid("set only one of ExternalGrant and ChooseGrant");
        }
        Abi.@new(Json.Write(given), out var bridge).Check();
        _handle = new BridgeHandle(bridge);
        _listeners = new Listeners(_handle) { Sender = this };
        _approvals = new Approvals(_handle, options.Approve, _listeners);
        _requests = new Requests(_handle, _listeners);
        _continuations = new Continuations(_handle, _listeners);
    }

    /// <summary>
    /// Occurs when one of the app's tools or callbacks throws. The app's exception is the
    /// <see cref="Exception.InnerException"/>. If this event has no listener, each failure that no client is told of is
    /// written to stderr.
    /// </summary>
    public event EventHandler<GangwayException>? Failed
    {
        add => _listeners.Add(Listeners.Failed, value);
        remove => _listeners.Remove(Listeners.Failed, value);
    }

    /// <summary>
    /// The folder that holds the package's <c>runtimes</c> folder, or the native files themselves. By default the
    /// package looks beside this assembly, and then in the app's base folder. If the host loads assemblies from bytes,
    /// set this property before you create the first bridge.
    /// </summary>
    public static string? NativeFolder
    {
        get => Library.GivenFolder;
        set => Library.GivenFolder = value;
    }

    /// <summary>The full path of the packaged <c>gangway</c> binary.</summary>
    public static string ChildBinary => Library.ChildBinary;

    /// <summary>The name that clients connect to.</summary>
    public string App { get; }

    /// <summary>Whether the bridge has been opened, and not closed since.</summary>
    public bool IsOpen => _isOpen;

    /// <summary>The loopback port of the open bridge.</summary>
    public int Port => (int)(long)Address("port");

    /// <summary>
    /// The open bridge's instance name. If the option was <c>auto</c>, this is the name that the bridge chose.
    /// </summary>
    public string Instance => (string)Address("instance");

    /// <summary>
    /// The path of the file by which clients find this bridge. The file exists while external access is on.
    /// </summary>
    public string DiscoveryPath => (string)Address("discoveryPath");

    /// <summary>
    /// Opens a loopback port, and writes the file by which clients find it. If another copy of the app has the same
    /// instance name, this waits up to 3 s for that copy to quit. An open bridge is never garbage-collected.
    /// </summary>
    public void Open()
    {
        // An open that follows a close in a tool has to wait for that close.
        if (_afterTool is null)
        {
            OpenNow();
        }
        else
        {
            AfterTool(OpenNow);
        }
    }

    /// <summary>
    /// Closes the bridge, and tells each client so. The bridge can be opened again. If a tool calls this on the app's
    /// thread, the bridge closes once the tool returns or awaits. So call it after the tool's last await, and the
    /// tool's result is still sent.
    /// </summary>
    /// <param name="backIn">For an app that restarts: how long clients' calls wait for the app to come back.</param>
    public void Close(TimeSpan? backIn = null)
    {
        var options = Json.Write(Wire.Given(("backInMs", Wire.Milliseconds(backIn))));
        AfterTool(() =>
        {
            lock (_opening)
            {
                Abi.close(_handle, options).IfOpen();
                (_isOpen, _opensItself) = (false, false);
            }
            _approvals.WithdrawAll();
            _requests.CancelAll();
            WatchExit(_pump is not null);
            Unwind();
            // A poll that waits on another thread has to see the end.
            Abi.wake(_handle).IfOpen();
        });
    }

    /// <summary>
    /// Closes the bridge for good, and ends the thread of <see cref="RunOn"/>. A second call does nothing.
    /// </summary>
    public void Dispose()
    {
        Close();
        AfterTool(() =>
        {
            WatchExit(false);
            Interlocked.Exchange(ref _pump, null)?.Stop();
            _continuations.End();
            _handle.Dispose();
        });
    }

    /// <summary>
    /// Sets whether MCP clients that the app has not started may connect. Switching this off removes the file by which
    /// they find the app, and closes their connections.
    /// </summary>
    public void SetExternalAccess(bool on) => Abi.set_external_access(_handle, on).Check();

    /// <summary>
    /// Replaces the list of folders that the app has open. A client's calls are refused while the folder that it works
    /// in is closed.
    /// </summary>
    public void SetWorkspaces(IEnumerable<string> folders) => Abi.set_workspaces(_handle, Json.Write(folders)).Check();

    /// <summary>
    /// Marks the app as busy, with a reason such as "a dialog is open". Meanwhile a new call waits for up to 3 s, and
    /// is then refused with that reason. Pass null when the app can take calls again.
    /// </summary>
    public void SetBusy(string? reason) => Abi.set_busy(_handle, reason).IfOpen();

    /// <summary>
    /// Returns who is connected, under which grant, and which calls are open. For a closed bridge, the lists are empty.
    /// </summary>
    public BridgeStatus GetStatus()
    {
        Abi.status(_handle, out var status).IfOpen();
        return new BridgeStatus((Members)(Native.TakeJson(status) ?? Json.Parse(
            """{"externalClients":[],"revokedClients":[],"grants":[],"connections":[],"calls":[]}"""))!);
    }

    private void OpenNow()
    {
        lock (_opening)
        {
            if (_takesOver)
            {
                TakeOver();
            }
            else
            {
                Abi.open(_handle).Check();
            }
            _isOpen = true;
            WatchExit(true);
        }
    }

    /// <summary>
    /// Sets whether the bridge closes when the process exits or the domain unloads. .NET runs no finalizer at an exit,
    /// so the discovery record would be left behind. And Mono cannot unload a domain while a thread waits in the native
    /// library.
    /// </summary>
    private void WatchExit(bool watches)
    {
        AppDomain.CurrentDomain.ProcessExit -= OnExit;
        AppDomain.CurrentDomain.DomainUnload -= OnExit;
        if (watches)
        {
            AppDomain.CurrentDomain.ProcessExit += OnExit;
            AppDomain.CurrentDomain.DomainUnload += OnExit;
        }
    }

    private void OnExit(object? sender, EventArgs arguments)
    {
        // Close at once. Dispose would wait for the running tool, and a tool that has called Environment.Exit never
        // returns.
        Abi.close(_handle, null).IfOpen();
        Dispose();
    }

    private object Address(string member)
    {
        Abi.address(_handle, out var address).Check();
        return ((Members)Native.TakeJson(address)!)[member]!;
    }
}

public sealed partial class BridgeOptions
{
    /// <summary>
    /// A function that gets each call that needs the user's approval. It may answer the request at once or later, and
    /// the call is denied if the function throws. Setting it makes <see cref="Permission.Confirm"/> the default mode.
    /// </summary>
    public Action<ApprovalRequest>? Approve { get; set; }

    /// <summary>
    /// A function that chooses the rights of each external client, or returns null to refuse the client. It is called
    /// once for each client name.
    /// </summary>
    public Func<ClientInfo, GrantOptions?>? ChooseGrant { get; set; }
}
