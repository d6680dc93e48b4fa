using System.ComponentModel;
using Gangway;
using static Output;

sealed class FeatureTools(Bridge bridge)
{
    private readonly Thread _main = Thread.CurrentThread;

    [Tool(ReadOnly = true)]
    public object Caller(Call call) => new { call.Name, call.Id, Client = call.Client?.Name, call.Context };

    [Tool(Title = "Write", Destructive = false)]
    public string Write(string text) => text == "fail" ? throw new InvalidOperationException("no room") : text;

    [Tool]
    public async Task<string> WriteLaterAsync(string text)
    {
        await Task.Delay(1);
        return Write(text);
    }

    [Tool]
    public IEnumerable<int> WriteLazily()
    {
        Say("undo", "step");
        yield return 1;
    }

    [Tool]
    public void Forgotten() => Say("ran");

    [Tool(ReadOnly = true)]
    public async Task<bool[]> Threads()
    {
        var before = Thread.CurrentThread == _main;
        var between = await Task.Run(() => Thread.CurrentThread == _main);
        await Task.Yield();
        return [before, between, Task.Run(IsOnMainLater).Result, Thread.CurrentThread == _main];
    }

    private async Task<bool> IsOnMainLater()
    {
        await Task.Yield();
        return Thread.CurrentThread == _main;
    }

    [Tool(ReadOnly = true)]
    public Later<string> OtherAwaitable() => new(Task.Delay(1).ContinueWith(_ => "later"));

    [Tool(ReadOnly = true)]
    public async Task Count(IProgress<ProgressReport> progress, Call call, CancellationToken cancelled)
    {
        cancelled.Register(() => Say("noticed", Thread.CurrentThread == _main), useSynchronizationContext: true);
        Say("counting");
        progress.Report(new ProgressReport(1.5, 3, "half"));
        call.Log("warning", new { Left = 1.5 });
        try
        {
            await Task.Delay(Timeout.Infinite, cancelled);
        }
        finally
        {
            Say("unwound", Thread.CurrentThread == _main);
        }
    }

    [Tool(ReadOnly = true)]
    public void Block(CancellationToken cancelled)
    {
        Say("blocking");
        Say("unblocked", cancelled.WaitHandle.WaitOne(30_000));
    }

    /// <summary>Runs a nested event loop, as a modal dialog does.</summary>
    [Tool(ReadOnly = true)]
    public void Dialog(CancellationToken cancelled)
    {
        var window = Window.Main;
        using var wake = cancelled.Register(() => window?.Post(_ => { }, null));
        Say("dialog", "open");
        while (!cancelled.IsCancellationRequested)
        {
            (window is null ? () => bridge.Poll(TimeSpan.FromMilliseconds(10)) : (Action)window.RunOne)();
        }
        Say("dialog", "closed");
    }

    [Tool(ReadOnly = true)]
    public void Mark() => Say("dialog", "mark");

    [Tool(ReadOnly = true)]
    public async Task<object> Ask(Call call) => new
    {
        Form = await call.ElicitAsync<Choice>("How?"),
        Sure = await call.ElicitAsync<bool>("Sure?"),
        Model = await call.SampleAsync("Name it."),
        Roots = await call.ListRootsAsync(),
        IsOnMain = Thread.CurrentThread == _main,
    };

    [Tool(ReadOnly = true)]
    public async Task<string> Restart()
    {
        await Task.Delay(1);
        bridge.Close(TimeSpan.FromSeconds(20));
        bridge.Open();
        if (Window.Main is not null)
        {
            bridge.RunOn(SynchronizationContext.Current);
        }
        return "restarting";
    }

    [Tool(ReadOnly = true)]
    public void Quit() => bridge.Dispose();

    [Tool(ReadOnly = true)]
    public void Exit() => Environment.Exit(0);

    [Resource("studio://scene"), Description("The scene.")]
    public object Scene() => new { Objects = 2 };

    [Resource("studio://icon", MimeType = "image/png")]
    public byte[] Icon() => [1, 2, 3];

    [Resource("studio://objects/{id}{?unit}")]
    public string Thing(int id, string unit = "m") => $"{id + 1} {unit}";

    [Prompt]
    public string Review([Description("The tone.")] string style = "brief") => $"Be {style}.";

    public record Choice(Color Color, int? Copies, bool KeepOld = true);

    /// <summary>A type that can be awaited and is not a task, like Unity's <c>Awaitable</c>.</summary>
    public readonly struct Later<T>(Task<T> task)
    {
        public System.Runtime.CompilerServices.TaskAwaiter<T> GetAwaiter() => task.GetAwaiter();
    }
}
