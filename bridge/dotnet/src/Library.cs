using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Gangway;

/// <summary>
/// Finds the native files, and loads the library by its full path. A search by name would look in
/// the host program's folder, or give a plug-in the version that another plug-in has loaded.
/// </summary>
internal static class Library
{
    private const string Broken = "GANGWAY_BROKEN_INSTALL";

    private static readonly object Lock = new();
    private static readonly bool IsWindows = RuntimeInformation.IsOSPlatform(OSPlatform.Windows);
    private static readonly bool IsMac = RuntimeInformation.IsOSPlatform(OSPlatform.OSX);

    // The loaded library and its folder. The library is never unloaded, since its threads may outlive all managed code.
    private static (IntPtr Handle, string Folder)? _loaded;

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    private delegate IntPtr VersionFunction();

    /// <summary>The only folder to look in, if the app has named one.</summary>
    public static string? GivenFolder { get; set; }

    public static string ChildBinary
    {
        get
        {
            var path = Path.Combine(Loaded().Folder, IsWindows ? "gangway.exe" : "gangway");
            // A NuGet package is a zip, whose files are unpacked without the execute permission. If chmod fails, the
            // error from starting the binary says what is wrong.
            if (!IsWindows && access(Native.Terminated(path), /* X_OK */ 1) != 0)
            {
                _ = chmod(Native.Terminated(path), 0b111_101_101);
            }
            return path;
        }
    }

    public static T Find<T>(string name) where T : Delegate => Find<T>(Loaded().Handle, name);

    private static T Find<T>(IntPtr library, string name) where T : Delegate
    {
        var address = Export(library, name);
        return address != IntPtr.Zero
            ? Marshal.GetDelegateForFunctionPointer<T>(address)
            : throw new GangwayException(Broken, $"the library has no {name}; use the one from this package");
    }

    private static (IntPtr Handle, string Folder) Loaded()
    {
        lock (Lock)
        {
            return _loaded ??= Load();
        }
    }

    private static (IntPtr, string) Load()
    {
        var name = IsWindows ? "gangway_c.dll" : IsMac ? "libgangway_c.dylib" : "libgangway_c.so";
        var wanted = typeof(Library).Assembly.GetCustomAttribute<AssemblyInformationalVersionAttribute>()!
            .InformationalVersion.Split('+')[0];
        var roots = Roots().Distinct().ToList();
        var faults = new List<string>();
        foreach (var folder in roots.SelectMany(Folders).Where(it => File.Exists(Path.Combine(it, name))))
        {
            var path = Path.Combine(folder, name);
            try
            {
                var handle = Open(path);
                var version = Native.Text(Find<VersionFunction>(handle, "gangway_version")());
                if (version == wanted)
                {
                    return (handle, folder);
                }
                faults.Add($"{path} has version {version}, not {wanted}");
            }
            catch (Exception cause) when (cause is DllNotFoundException or BadImageFormatException or GangwayException)
            {
                faults.Add($"{path}: {cause.Message}");
            }
        }
        var why = faults.Count > 0 ? string.Join("; ", faults) : $"it is not in {string.Join(" or ", roots)}";
        throw new GangwayException(Broken, $"cannot load {name}: {why}. Put the package's folder runtimes beside "
            + "Mcp.Gangway.dll, or set Bridge.NativeFolder to the folder that holds it");
    }

    private static IEnumerable<string> Roots()
    {
        if (GivenFolder is { } given)
        {
            return [Path.GetFullPath(given)];
        }
        var assembly = typeof(Library).Assembly;
        // The location is empty for an assembly that was loaded from bytes or from a single file.
        var files = new List<string> { assembly.Location };
#if NETFRAMEWORK
        // A shadow copy of the assembly has no native files beside it. CodeBase names the original, but does not escape
        // a #, so the rest of such a path is in the URI's fragment.
        if (assembly.Location != "" && Uri.TryCreate(assembly.CodeBase, UriKind.Absolute, out var original)
            && original.IsFile)
        {
            files.Add(original.LocalPath + Uri.UnescapeDataString(original.Fragment));
        }
#endif
        return files.Where(it => it != "").Select(it => Path.GetDirectoryName(it)!)
            .Append(AppContext.BaseDirectory?.TrimEnd(Path.DirectorySeparatorChar) ?? "").Where(it => it != "");
    }

    /// <summary>
    /// The folders to try under a root, with the one for this processor first. Older versions of Mono report the wrong
    /// processor, so the folders for other processors are tried too.
    /// </summary>
    private static IEnumerable<string> Folders(string root)
    {
        var (runtimes, system) = (Path.Combine(root, "runtimes"), IsWindows ? "win" : IsMac ? "osx" : "linux");
        var own = $"{system}-{RuntimeInformation.ProcessArchitecture}";
        var all = Directory.Exists(runtimes) ? Directory.GetDirectories(runtimes, $"{system}-*") : [];
        return all.OrderByDescending(it => it.EndsWith(own, StringComparison.OrdinalIgnoreCase))
            .Select(it => Path.Combine(it, "native")).Append(root);
    }

    [DllImport("libc")] private static extern int access(byte[]? path, int mode);
    [DllImport("libc")] private static extern int chmod(byte[]? path, int mode);

#if NET
    private static IntPtr Open(string path) => NativeLibrary.Load(path);

    private static IntPtr Export(IntPtr library, string name) =>
        NativeLibrary.TryGetExport(library, name, out var address) ? address : IntPtr.Zero;
#else
    private const string Dl = "libdl.so.2", LibSystem = "/usr/lib/libSystem.dylib";

    private static IntPtr Open(string path)
    {
        // The flags are RTLD_NOW (2) and RTLD_LOCAL, which is 4 on macOS and 0 on Linux. RTLD_LOCAL keeps another
        // version of the library from binding to this version's symbols.
        var handle = IsWindows ? LoadLibraryW(path)
            : IsMac ? MacOpen(Native.Terminated(path), 2 | 4) : dlopen(Native.Terminated(path), 2);
        return handle != IntPtr.Zero ? handle : throw new DllNotFoundException(IsWindows
            ? new System.ComponentModel.Win32Exception(Marshal.GetLastWin32Error()).Message
            : "it is damaged, or was built for another system or processor");
    }

    private static IntPtr Export(IntPtr library, string name) =>
        IsWindows ? GetProcAddress(library, name) : IsMac ? MacExport(library, name) : dlsym(library, name);

    [DllImport("kernel32", CharSet = CharSet.Unicode, SetLastError = true)]
    private static extern IntPtr LoadLibraryW(string path);
    [DllImport("kernel32")] private static extern IntPtr GetProcAddress(IntPtr library, string name);
    [DllImport(Dl)] private static extern IntPtr dlopen(byte[]? path, int flags);
    [DllImport(Dl)] private static extern IntPtr dlsym(IntPtr library, string name);
    [DllImport(LibSystem, EntryPoint = "dlopen")] private static extern IntPtr MacOpen(byte[]? path, int flags);
    [DllImport(LibSystem, EntryPoint = "dlsym")] private static extern IntPtr MacExport(IntPtr library, string name);
#endif
}
