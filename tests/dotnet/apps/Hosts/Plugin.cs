using System.Collections.Concurrent;
using Gangway;

/// <summary>The code that <see cref="ReloadHost"/> reloads. It reports all that it does as lines of JSON.</summary>
sealed class Plugin : MarshalByRefObject
{
    // This is an object, since a field of type Bridge would make the host's domain load the package too.
    object? _bridge;
    int _load;
    readonly MainThread _mainThread = new();

    Bridge Bridge => (Bridge)_bridge!;

    public override object? InitializeLifetimeService() => null;

    /// <summary>Opens a bridge. See reload.test.mjs for what each word does.</summary>
    public void Load(int load, string[] words)
    {
        _load = load;
        var options = new BridgeOptions { Title = words.Contains("renamed") ? "Other" : "Notes" };
        if (words.Contains("confirm"))
        {
            options.Approve = request => Prompt(request, words.Contains("allow"));
        }
        if (words.Contains("impatient"))
        {
            options.QueueTimeout = TimeSpan.FromSeconds(1);
        }
        if (words.Contains("choose"))
        {
            options.ChooseGrant = client => Choose(client, words.Contains("interrupted"));
        }
        _bridge = words.Contains("new") ? new Bridge("notes", options) : Bridge.Resume("notes", options);
        Bridge.Connected += (_, _) => Say("connected");
        Bridge.Disconnected += (_, _) => Say("disconnected");
        Declare(words.Contains("edited"));
        if (words.Contains("linger"))
        {
            Bridge.AddTool("linger", Linger);
        }

        foreach (var word in words)
        {
            Start(word);
        }
        var spawn = words.Contains("grant") ? Bridge.CreateGrant().Spawn : null;
        var agent = spawn is null ? null : new { spawn.Command, spawn.Args, spawn.Env };
        Say("loaded", new { Resumed = Bridge.IsResumed, Bridge.IsOpen, Spawn = agent });
    }

    /// <summary>Runs the plug-in's work on this thread until <see cref="Stop"/>.</summary>
    public void Run()
    {
        _mainThread.Run();
        Say("stopped");
    }

    /// <summary>Makes <see cref="Run"/> prepare for the unloading and then return.</summary>
    public void Stop(string[] words) => _mainThread.Post(_ => BeforeUnload(words), null);

    void Start(string step)
    {
        switch (step)
        {
            case "Open":
                Bridge.Open();
                break;
            case "Close":
                Bridge.Close();
                break;
            case "RunOn":
                Bridge.RunOn(_mainThread);
                break;
            case "Poll":
                Bridge.Poll(TimeSpan.FromMilliseconds(10));
                _mainThread.Post(_ => Start(step), null);
                break;
        }
    }

    void BeforeUnload(string[] words)
    {
        _mainThread.IsDone = true;
        if (words.Contains("busy"))
        {
            Bridge.SetBusy("it is compiling");
        }
        if (words.Contains("suspend"))
        {
            Bridge.Suspend(words.Contains("briefly") ? TimeSpan.FromMilliseconds(100) : null);
        }
    }

    void Declare(bool isEdited)
    {
        Bridge.AddTool("write", (string text) => Ran(text));
        Bridge.AddTool("changed", () => Ran("changed"), isEdited ? "After the edit." : "Before the edit.");
        Bridge.AddTool(isEdited ? "added" : "dropped", () => Ran("added or dropped"));
        Bridge.AddTool("hang", (string text, CancellationToken cancelled) =>
        {
            Ran(text);
            return Task.Delay(Timeout.Infinite, cancelled);
        });
        Bridge.AddTool("ask", async (Call call) =>
        {
            await call.ElicitAsync<string>("What is your name?");
            return Ran("answered");
        });
        Bridge.AddTool("observe", () => Bridge.GetExternalGrant()!.SetPermission(Permission.Observe));
    }

    /// <summary>A tool that suspends the bridge while another thread is in a callback of the call's token.</summary>
    void Linger(CancellationToken cancelled)
    {
        var hasBegun = new ManualResetEventSlim();
        cancelled.Register(() =>
        {
            hasBegun.Set();
            Thread.Sleep(500);
            Ran("callback");
        });
        Ran("linger");
        hasBegun.Wait();
        BeforeUnload(["suspend"]);
    }

    void Prompt(ApprovalRequest request, bool allows)
    {
        Say("prompted", request.Tool);
        if (allows)
        {
            request.Answer(Approval.Once);
        }
    }

    GrantOptions Choose(ClientInfo client, bool isInterrupted)
    {
        Say("choosing", client.Name);
        if (isInterrupted)
        {
            BeforeUnload(["suspend"]);
        }
        return new GrantOptions { Permission = isInterrupted ? Permission.Observe : Permission.Auto };
    }

    string Ran(string text)
    {
        Say("ran", text);
        return $"load {_load}";
    }

    void Say(string what, object? detail = null) =>
        Console.WriteLine(Json.Write(new { Event = what, Load = _load, Detail = detail }));

    /// <summary>The context of the host's main thread. Like Unity's, it drops what is left in it at a reload.</summary>
    sealed class MainThread : SynchronizationContext
    {
        readonly BlockingCollection<Action> _work = [];

        public bool IsDone { get; set; }

        public override void Post(SendOrPostCallback work, object? state) => _work.Add(() => work(state));

        public void Run()
        {
            while (!IsDone)
            {
                _work.Take()();
            }
        }
    }
}
