using System.ComponentModel;
using Gangway;

/// <summary>The app of tests/support/js/declared.mjs. Its first line says how to start its managed child.</summary>
sealed class ClientsApp(Bridge bridge, string journal)
{
    public static void Run(string journal)
    {
        using var bridge = new Bridge("notes", new BridgeOptions { Title = "Notes" });
        bridge.AddTools(new ClientsApp(bridge, journal));
        bridge.Open();
        var spawn = bridge.CreateGrant().Spawn;
        Console.WriteLine(Json.Write(new { Event = "ready", Spawn = new { spawn.Command, spawn.Args, spawn.Env } }));
        while (true)
        {
            bridge.Poll(Timeout.InfiniteTimeSpan);
        }
    }

    [Tool]
    public string Write(string text)
    {
        File.AppendAllText(journal, text + "\n");
        return "written";
    }

    [Tool]
    public Task Hang(CancellationToken cancelled)
    {
        Write("hang");
        return Task.Delay(Timeout.Infinite, cancelled);
    }

    [Tool(ReadOnly = true), Description("Finds objects by name.")]
    public object Find(string name, int limit = 2) => Enumerable.Repeat(name, limit).ToArray();

    [Tool]
    public Counted Count(int steps, IProgress<int> progress)
    {
        for (var step = 1; step <= steps; step++)
        {
            progress.Report(step);
        }
        return new Counted { Steps = steps };
    }

    [Tool]
    public Content Picture() => Content.Image([0x89, .. "PNG".Select(letter => (byte)letter)], "image/png");

    [Tool]
    public void Grow() => bridge.AddTool("extra", () => "grown");

    [Resource("notes://motto")]
    public string Motto() => "Fair winds";

    [Prompt]
    public string Greet(string name) => $"Greet {name}.";

    public sealed class Counted
    {
        public int Steps { get; set; }
    }
}
