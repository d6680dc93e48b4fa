using Gangway;
using static Output;

/// <summary>Ends bridges by Dispose and by the finalizer, in each order and while other threads use them.</summary>
static class Lifetime
{
    /// <summary>How many descriptors may stay. A collector may keep the last few of the 80 bridges.</summary>
    private const int Spare = 8;

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    public static void Run()
    {
        Round();
        var before = Descriptors();
        for (var round = 0; round < 20; round++)
        {
            Round();
        }
        // A closed bridge lets go of its descriptors on threads of its own, a moment later.
        var left = 0;
        SpinWait.SpinUntil(() =>
        {
            Collect();
            return (left = Descriptors() - before) <= Spare;
        }, TimeSpan.FromSeconds(10));

        OnAnotherThread(() => new Bridge("notes", new BridgeOptions { Instance = "kept" }).Open());
        Collect();
        var bridge = new Bridge("notes");
        bridge.Open();
        var grant = bridge.CreateGrant();
        bridge.Dispose();
        grant.Revoke();
        Say("ready", new
        {
            Leaked = left > Spare ? left : 0,
            Poll = bridge.Poll(Timeout.InfiniteTimeSpan),
            bridge.IsOpen,
            grant.IsRevoked,
            bridge.GetStatus().Connections,
            Open = Failure(bridge.Open),
        });
        Console.ReadLine();
    }

    private static int Descriptors() => Directory.GetFileSystemEntries("/dev/fd").Length;

    private static void Round()
    {
        OnAnotherThread(() =>
        {
            _ = new Bridge("notes");
            var closed = new Bridge("notes");
            closed.Open();
            closed.Close();
            _ = new Owner(new Bridge("notes"));
            DisposeWhileInUse();
        });
        Collect();
    }

    private static void DisposeWhileInUse()
    {
        var bridge = new Bridge("notes");
        bridge.Open();
        bridge.RunOn(new SynchronizationContext());
        Action[] uses = [() => bridge.Poll(Timeout.InfiniteTimeSpan), () => bridge.GetStatus(), bridge.Dispose, bridge.Dispose];
        var threads = uses.Select(it => new Thread(() => it())).ToList();
        threads.ForEach(it => it.Start());
        threads.ForEach(it => it.Join());
    }

    /// <summary>
    /// Runs an action on a thread that then ends. Mono keeps alive whatever a stack seems to point to, so garbage has
    /// to be made on a stack that goes away.
    /// </summary>
    private static void OnAnotherThread(Action action)
    {
        var thread = new Thread(() => action());
        thread.Start();
        thread.Join();
    }

    /// <summary>An object that disposes its bridge only after the bridge's own finalizer has run.</summary>
    private sealed class Owner(Bridge bridge)
    {
        private bool _hasWaited;

        ~Owner()
        {
            if (_hasWaited)
            {
                bridge.Dispose();
            }
            else
            {
                _hasWaited = true;
                GC.ReRegisterForFinalize(this);
            }
        }
    }
}
