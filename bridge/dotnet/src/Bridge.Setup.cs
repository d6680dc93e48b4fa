namespace Gangway;

public sealed partial class Bridge
{
    private delegate Code SetupCommand(string app, string options, out IntPtr setup);

    /// <summary>
    /// Adds the app to MCP clients' configs. Call this while the bridge is open, so that the app's tool list is saved
    /// for times when the app is closed. Await the task, and do not block the app's thread on it, since that thread may
    /// have to run <see cref="BridgeOptions.ChooseGrant"/>.
    /// </summary>
    public async Task<SetupResult> InstallAsync(SetupOptions? options = null) =>
        new((Members)await RunSetup(Abi.install, options).ConfigureAwait(false));

    /// <summary>Removes the app's entries from MCP clients' configs.</summary>
    public async Task<SetupResult> UninstallAsync(SetupOptions? options = null) =>
        new((Members)await RunSetup(Abi.uninstall, options).ConfigureAwait(false));

    /// <summary>Finds out whether each MCP client's config has an entry for the app. It changes nothing.</summary>
    public async Task<IReadOnlyList<ClientState>> GetClientStatesAsync(SetupOptions? options = null) =>
        Wire.List(await RunSetup(Abi.client_states, options).ConfigureAwait(false), it =>
            new ClientState((Members)it!));

    private async Task<object> RunSetup(SetupCommand command, SetupOptions? options)
    {
        var given = options?.ToMembers() ?? [];
        (given["childBinary"], given["home"]) = (options?.ChildBinary ?? _childBinary, options?.Home ?? _home);
        command(App, Json.Write(Wire.Given([.. given.Select(it => (it.Key, it.Value))])), out var setup).Check();
        try
        {
            while (true)
            {
                Abi.setup_result(setup, 0, out var text).Check();
                if (Native.TakeJson(text) is { } result)
                {
                    return result;
                }
                await Task.Delay(10).ConfigureAwait(false);
            }
        }
        finally
        {
            Abi.setup_free(setup);
        }
    }
}
