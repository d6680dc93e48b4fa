using Gangway;
using static Output;

/// <summary>The bridge, with its callbacks and the commands that a test gives.</summary>
sealed class Studio
{
    private ApprovalRequest? _prompt;

    public Studio(bool approves, bool chooses)
    {
        Bridge = new Bridge("notes", new BridgeOptions
        {
            Title = "Studio",
            Instructions = "Draw.",
            ApprovalTimeout = TimeSpan.FromMinutes(1),
            Approve = approves ? Approve : null,
            ChooseGrant = chooses ? Choose : null,
        });
        Bridge.AddTools(new FeatureTools(Bridge));
        Bridge.AddTools(typeof(MappingTools));
        Bridge.AddTools(typeof(HostTools));
        Bridge.AroundWrites = UndoStep;
        Bridge.Connected += (_, _) => throw new InvalidOperationException("a bad listener");
        Bridge.Connected += (_, it) => Say("connected", it);
        Bridge.Identified += (_, it) => Say("identified", it);
        Bridge.Disconnected += (_, it) => Say("disconnected", it);
        Bridge.CallStarted += (_, it) => Say("started", it);
        Bridge.CallFinished += (_, it) => Say("finished", it);
        Bridge.ExternalAccess += (_, it) => Say("access", it);
        Bridge.Failed += (_, it) => Say("failed", new { it.Code, it.Message, it.InnerException?.StackTrace });
        Bridge.Open();
        Say("ready", new { Bridge.Port, Bridge.Instance, Bridge.DiscoveryPath, Half = $"{0.5}", Small = (int)"I".ToLower()[0] });
    }

    public Bridge Bridge { get; }

    /// <summary>
    /// Runs the commands on stdin. Each line is a number, a command and its arguments. The result is printed under that
    /// number.
    /// </summary>
    public void Obey()
    {
        while (Console.ReadLine() is { } line)
        {
            var words = ((List<object?>)Json.Parse(line)!).ConvertAll(it => (string?)it);
            Say(words[0]!, Do(words[1]!, words.ElementAtOrDefault(2), words.ElementAtOrDefault(3)));
        }
    }

    private static async Task UndoStep(Call call, Func<Task> run)
    {
        if (call.Name == "forgotten")
        {
            return;
        }
        Say("undo", $"begin {call.Name}");
        try
        {
            await run();
            Say("undo", $"commit {call.Name}");
        }
        catch (InvalidOperationException)
        {
            // The hook swallows the tool's exception, and the call has to fail all the same.
            Say("undo", $"abort {call.Name}");
        }
    }

    private static GrantOptions? Choose(ClientInfo client) => client.Name switch
    {
        "stranger" => null,
        "unlucky" => throw new InvalidOperationException("no list"),
        _ => new GrantOptions { Permission = Permission.Observe, Context = new { Who = client.Name } },
    };

    private static T Parse<T>(string? word) => (T)Enum.Parse(typeof(T), word!);

    private static object? Done(Action action)
    {
        action();
        return null;
    }

    private void Approve(ApprovalRequest request)
    {
        if (request.ArgumentsJson.Contains("crash"))
        {
            throw new InvalidOperationException("no dialog");
        }
        _prompt = request;
        request.Withdrawn.Register(() => Say("withdrawn", request.Withdrawal));
        Say("prompt", new { request.Tool, request.Arguments, request.ArgumentsJson, request.Client, request.Annotations });
    }

    private object? Do(string command, string? first, string? second) => command switch
    {
        "status" => Bridge.GetStatus(),
        "answer" => Done(() => _prompt!.Answer(Parse<Approval>(first))),
        "deny" => Done(() => _prompt!.Deny(first!)),
        "grant" => Bridge.CreateGrant(new GrantOptions { AllowTools = [first!, "caller"], Context = new { Chat = 7 } }),
        "find" => Bridge.GetGrant(long.Parse(first!)),
        "external" => Bridge.GetExternalGrant(first),
        "mode" => Done(() => Bridge.GetGrant(long.Parse(first!))!.SetPermission(Parse<Permission>(second))),
        "revoke" => Done(Bridge.GetGrant(long.Parse(first!))!.Revoke),
        "cancel" => Done(() => Bridge.CancelCalls(long.Parse(first!))),
        "forget" => Done(() => Bridge.GetExternalGrant()!.ForgetApprovals(first)),
        "forget-client" => Done(() => Bridge.ForgetClient(first!)),
        "access" => Done(() => Bridge.SetExternalAccess(first == "on")),
        "workspaces" => Done(() => Bridge.SetWorkspaces([first!])),
        "busy" => Done(() => Bridge.SetBusy(first)),
        "add" => Done(() => Bridge.AddTool(first!, (int a, int b) => a + b, "Adds.", readOnly: true)),
        "add-extension" => Done(() => Bridge.AddTool(first!, "Hello".Greet, readOnly: true)),
        "remove" => Done(() => Bridge.RemoveTool(first!)),
        "updated" => Done(() => Bridge.ResourceUpdated(first!)),
        "install" => Bridge.InstallAsync(new SetupOptions { Clients = ["cursor"] }).Result,
        "states" => Bridge.GetClientStatesAsync(new SetupOptions { Clients = ["cursor"] }).Result,
        "uninstall" => Bridge.UninstallAsync(new SetupOptions { Clients = ["cursor"] }).Result,
        "bad-install" => Failure(() => Bridge.InstallAsync(new SetupOptions { Clients = [] }).GetAwaiter().GetResult()),
        "collect" => Done(Lifetime.Collect),
        "dispose" => Done(Bridge.Dispose),
        "exit" => Done(() => Environment.Exit(0)),
        _ => throw new ArgumentException(command),
    };
}
