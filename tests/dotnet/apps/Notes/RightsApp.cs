using Gangway;

/// <summary>The app of tests/rights/table.mjs. It quits when its stdin ends.</summary>
sealed class RightsApp(Bridge bridge, string change)
{
    public static void Run(string permission, string change)
    {
        var prompts = 0;
        using var bridge = new Bridge("notes", new BridgeOptions
        {
            Workspaces = ["."],
            ExternalGrant = new() { Permission = (Permission)Enum.Parse(typeof(Permission), permission, true) },
            Approve = request => request.Answer(prompts++ == 0 ? Approval.Always : Approval.Deny),
        });
        bridge.AddTool("write", Ran);
        bridge.AddTool("look", Ran, readOnly: true);
        bridge.AddTool("block", new RightsApp(bridge, change).Block, readOnly: true);
        bridge.Open();
        Say("ready");
        // Stdin gets a thread of its own, since Mono's exit can wait a minute for a pool thread that has just finished.
        var input = new Thread(() => Console.In.ReadToEnd());
        input.Start();
        while (!input.Join(1))
        {
            bridge.Poll();
        }
    }

    static void Say(string what) => Console.WriteLine(Json.Write(new { Event = what }));

    static void Ran() => Say("ran");

    void Block()
    {
        Say("blocked");
        BlockUntilCalls(2);
        Say("passed");
        var grant = bridge.GetExternalGrant()!;
        Action withdraw = change switch
        {
            "stop" => grant.CancelCalls,
            "revoke" => grant.Revoke,
            "external_off" => () => bridge.SetExternalAccess(false),
            "close" => () => bridge.Close(),
            "observe" => () => grant.SetPermission(Permission.Observe),
            "workspace" => () => bridge.SetWorkspaces(["/elsewhere"]),
            "forget" => () => grant.ForgetApprovals(),
            "replace" => () => bridge.AddTool("look", Ran),
            "await_cancel" => () => BlockUntilCalls(1),
            _ => throw new ArgumentException($"{change} is no change"),
        };
        withdraw();
    }

    void BlockUntilCalls(int count)
    {
        while (bridge.GetStatus().Calls.Count(call => call.State == CallState.Running) != count)
        {
            Thread.Sleep(1);
        }
    }
}
