// An app with every feature of the package. It prints JSON lines, and takes a test's commands on stdin.
//
//   Studio poll|run-on CULTURE [approve] [choose]
//   Studio lifetime | refusals | plug-ins FOLDER...

using System.Collections.Concurrent;
using System.Globalization;
using Gangway;

switch (args[0])
{
    case "lifetime":
        Lifetime.Run();
        return;
    case "refusals":
        Refusals.Run();
        return;
    case "plug-ins":
        PlugIns.Run(args.Skip(1));
        return;
}

CultureInfo.DefaultThreadCurrentCulture = CultureInfo.CurrentCulture = new CultureInfo(args[1]);
var studio = new Studio(args.Contains("approve"), args.Contains("choose"));
new Thread(studio.Obey) { IsBackground = true }.Start();
if (args[0] == "poll")
{
    while (true)
    {
        studio.Bridge.Poll(TimeSpan.FromMilliseconds(200));
    }
}
SynchronizationContext.SetSynchronizationContext(Window.Main = new Window());
studio.Bridge.RunOn(SynchronizationContext.Current);
while (true)
{
    Window.Main.RunOne();
}

/// <summary>The message loop of an app that has a window.</summary>
sealed class Window : SynchronizationContext
{
    private readonly BlockingCollection<Action> _messages = [];
    private readonly Thread _thread = Thread.CurrentThread;

    public static Window? Main { get; set; }

    public override void Post(SendOrPostCallback callback, object? state) => _messages.Add(() => callback(state));

    /// <summary>Runs a callback on the window's thread and waits for it. The base class would run it in place.</summary>
    public override void Send(SendOrPostCallback callback, object? state)
    {
        if (Thread.CurrentThread == _thread)
        {
            callback(state);
            return;
        }
        var work = new Task(() => callback(state));
        _messages.Add(() => work.RunSynchronously(TaskScheduler.Default));
        work.GetAwaiter().GetResult();
    }

    public void RunOne() => _messages.Take()();
}

static class Output
{
    public static void Say(string name, object? data = null) => Console.WriteLine(Json.Write(new { Event = name, Data = data }));

    /// <summary>The code and the message of what an action throws.</summary>
    public static string Failure(Action action)
    {
        try
        {
            action();
            return "nothing";
        }
        catch (GangwayException error)
        {
            return $"{error.Code}: {error.Message}";
        }
    }
}
