namespace Gangway;

/// <summary>
/// An MCP server in this app. Add tools, open it, and then call <see cref="RunOn"/> once or
/// <see cref="Poll"/> often. Tools, approvals and events run on that thread. Any thread may use the bridge.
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

    /// <summary>Held while the bridge opens or closes, since a poll on another thread may open it too.</summary>
    private readonly object _opening = new();
    private volatile bool _isOpen;

    /// <summary>Makes a bridge that is not open yet.</summary>
    /// <param name="app">The name that clients connect to: 1 to 64 of <c>a-z 0-9 . _ -</c>.</param>
    /// <param name="options">Its options, which are read now. A later change to them has no effect.</param>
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
    /// Tells of each exception from the app's tools and callbacks, as the <see cref="Exception.InnerException"/>.
    /// Without a listener, those that no client hears of go to stderr.
    /// </summary>
    public event EventHandler<GangwayException>? Failed
    {
        add => _listeners.Add(Listeners.Failed, value);
        remove => _listeners.Remove(Listeners.Failed, value);
    }

    /// <summary>
    /// The folder that holds the package's <c>runtimes</c>, or the native files themselves. The default is the
    /// folder of this assembly. Set it before the first bridge is made, if the host loads assemblies from bytes.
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

    /// <summary>The open bridge's instance name, which for <c>auto</c> is the one that it has taken.</summary>
    public string Instance => (string)Address("instance");

    /// <summary>Where the discovery record is while external access is on.</summary>
    public string DiscoveryPath => (string)Address("discoveryPath");

    /// <summary>
    /// Opens a loopback port, and publishes the record by which clients find it. If the instance is
    /// already running, this waits up to 3 s for that one to quit. An open bridge is never collected.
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
    /// Says goodbye to each client. The bridge can be opened again. In a tool, on the app's thread, this
    /// takes effect once the method returns or awaits. Close after the last await, so that the result is still sent.
    /// </summary>
    /// <param name="backIn">For an app that restarts: how long clients' calls wait for it.</param>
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
    /// Closes the bridge for good, and ends the thread of <see cref="RunOn"/>. It may be called again.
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

    /// <summary>Switches external access. Off removes the record and closes external connections.</summary>
    public void SetExternalAccess(bool on) => Abi.set_external_access(_handle, on).Check();

    /// <summary>Replaces the open folders. A client's calls are refused while its own folder is closed.</summary>
    public void SetWorkspaces(IEnumerable<string> folders) => Abi.set_workspaces(_handle, Json.Write(folders)).Check();

    /// <summary>Says why the app takes no calls, as in "a dialog is open", or with null that it does again.</summary>
    public void SetBusy(string? reason) => Abi.set_busy(_handle, reason).IfOpen();

    /// <summary>Who is connected, under which grant, and which calls are open. A closed bridge has none.</summary>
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
    /// .NET runs no finalizer at an exit, which would leave the record behind, and Mono cannot unload a
    /// domain while a thread waits in the library.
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
        // A tool that has called Environment.Exit never returns, so nothing can wait for it.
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
    /// Is told of each call that needs the user's approval, and makes <see cref="Permission.Confirm"/>
    /// the default mode. It answers the request at once or later. An exception denies the call.
    /// </summary>
    public Action<ApprovalRequest>? Approve { get; set; }

    /// <summary>
    /// Is asked once for each external client's name. It returns that client's rights, or null to refuse it.
    /// </summary>
    public Func<ClientInfo, GrantOptions?>? ChooseGrant { get; set; }
}
