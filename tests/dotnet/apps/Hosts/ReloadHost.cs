/// <summary>Loads and unloads <see cref="Plugin"/> in a domain of its own, as Unity does with a project's scripts.</summary>
/// <remarks>
/// Each line of stdin is <c>load</c> or <c>unload</c> with words for the plug-in. The host's own
/// domain never loads the package.
/// </remarks>
static class ReloadHost
{
    public static void Run()
    {
        Console.WriteLine("""{"event": "ready"}""");
        for (var number = 1; Console.ReadLine()?.Split(' ') is { } load; number++)
        {
            var domain = AppDomain.CreateDomain($"scripts {number}");
            var plugin = (Plugin)domain.CreateInstanceAndUnwrap(typeof(Plugin).Assembly.FullName, nameof(Plugin));
            plugin.Load(number, load);
            var reader = new Thread(() => plugin.Stop(Console.ReadLine()?.Split(' ') ?? []));
            reader.Start();
            plugin.Run();
            reader.Join();
            AppDomain.Unload(domain);
            Console.WriteLine($$"""{"event": "unloaded", "load": {{number}}}""");
        }
    }
}
