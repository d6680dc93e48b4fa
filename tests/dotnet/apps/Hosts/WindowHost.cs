using System.Windows.Forms;
using Gangway;

/// <summary>A window whose tools tell which thread they are on, and can keep that thread.</summary>
sealed class WindowHost(Form window)
{
    readonly int _windowThread = Environment.CurrentManagedThreadId;

    public static void Run()
    {
        using var window = new Form();
        using var bridge = new Bridge("notes", new BridgeOptions { Title = "Notes", QueueTimeout = TimeSpan.FromSeconds(2) });
        bridge.AddTools(new WindowHost(window));
        window.Shown += (_, _) =>
        {
            bridge.Open();
            bridge.RunOn(SynchronizationContext.Current);
            Console.WriteLine(Json.Write(new { Event = "ready" }));
        };
        Application.Run(window);
    }

    bool IsOnWindowThread => Environment.CurrentManagedThreadId == _windowThread && !window.InvokeRequired;

    [Tool]
    public async Task<string> Threads()
    {
        var atFirst = IsOnWindowThread;
        await Task.Delay(1);
        return $"{atFirst} before an await, {IsOnWindowThread} after it";
    }

    [Tool]
    public string Title(string append = "") => window.Text += append;

    [Tool]
    public string Block()
    {
        Console.WriteLine(Json.Write(new { Event = "blocked" }));
        return Console.ReadLine();
    }

    [Tool]
    public void Quit() => window.BeginInvoke(window.Close);
}
