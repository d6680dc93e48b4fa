using Gangway;
using static Output;

/// <summary>A host that has no native files. It loads a copy of this app from each folder as a plug-in.</summary>
static class PlugIns
{
    public static void Run(IEnumerable<string> folders)
    {
        foreach (var folder in folders)
        {
#if NET
            var assembly = new Isolated(folder).LoadFromAssemblyPath(Path.Combine(folder, "Studio.dll"));
            Activator.CreateInstance(assembly.GetType(nameof(PlugIn))!, Path.GetFileName(folder));
#else
            var setup = new AppDomainSetup
            {
                ApplicationName = "host",
                ApplicationBase = Path.GetDirectoryName(folder),
                PrivateBinPath = Path.GetFileName(folder),
                CachePath = Path.Combine(Path.GetDirectoryName(folder), "shadow"),
                ShadowCopyFiles = "true",
            };
            AppDomain.CreateDomain(folder, null, setup).CreateInstance(
                "Studio", nameof(PlugIn), false, 0, null, [Path.GetFileName(folder)], null, null);
#endif
        }
        var own = Failure(() => _ = new Bridge("host"));
        Bridge.NativeFolder = folders.First();
        Say("ready", new { own, Given = Bridge.ChildBinary });
        Console.ReadLine();
    }

#if NET
    private sealed class Isolated(string folder) : System.Runtime.Loader.AssemblyLoadContext
    {
        protected override System.Reflection.Assembly? Load(System.Reflection.AssemblyName name) =>
            name.Name == "Mcp.Gangway" ? LoadFromAssemblyPath(Path.Combine(folder, "Mcp.Gangway.dll")) : null;
    }
#endif
}

public sealed class PlugIn : MarshalByRefObject
{
    public PlugIn(string name) => Say(name, Failure(() =>
    {
        var bridge = new Bridge("notes", new BridgeOptions { Instance = name });
        bridge.AddTool("binary", () => Bridge.ChildBinary, readOnly: true);
        bridge.Open();
        bridge.RunOn(new SynchronizationContext());
    }));
}
