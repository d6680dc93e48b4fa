using Gangway;

namespace Sketch;

/// <summary>The switch for external access, the clients that are connected, and their latest calls.</summary>
sealed class AgentPanel : FlowLayoutPanel
{
    const int CallsShown = 5;

    readonly Bridge _bridge;
    readonly Button _switch;
    readonly Label _clients = Look.Lines(3);
    readonly Label _calls = Look.Lines(CallsShown);
    readonly List<string> _latest = [];

    public AgentPanel(Bridge bridge, ApprovalPrompt prompt)
    {
        _bridge = bridge;
        _switch = Look.Button("", Look.Width, 0, 0xffffff, () => bridge.SetExternalAccess(!IsOn));
        var setUp = Look.Button("Set up my MCP clients", Look.Width, 0xe2e8f0, 0x0f172a, SetUpClients);
        setUp.Margin = new Padding(0, 8, 0, 0);

        (Width, Padding, BackColor) = (Look.Width + 32, new Padding(16, 16, 0, 0), Look.Rgb(0xf1f5f9));
        (FlowDirection, WrapContents) = (FlowDirection.TopDown, false);
        Controls.AddRange([_switch, setUp, Look.Heading("Clients"), _clients, Look.Heading("Latest calls"), _calls, prompt]);

        bridge.Identified += (_, _) => ShowStatus();
        bridge.Disconnected += (_, _) => ShowStatus();
        bridge.ExternalAccess += (_, _) => ShowStatus();
        bridge.CallFinished += (_, call) => ShowCall($"{call.Since.ToLocalTime():T}  {call.Tool}: {call.Outcome}");
        ShowStatus();
    }

    bool IsOn => _bridge.GetStatus().External is not null;

    void ShowStatus()
    {
        _switch.Text = IsOn ? "Agent access is on" : "Agent access is off";
        _switch.BackColor = Look.Rgb(IsOn ? 0x15803d : 0x64748b);
        var clients = _bridge.GetStatus().Connections.Select(it => it.Client).OfType<ClientInfo>();
        _clients.Text = string.Join(", ", clients.Select(it => it.Name).DefaultIfEmpty("Nobody is connected."));
    }

    void ShowCall(string line)
    {
        _latest.Insert(0, line);
        _latest.RemoveRange(Math.Min(_latest.Count, CallsShown), Math.Max(_latest.Count - CallsShown, 0));
        _calls.Text = string.Join("\n", _latest);
    }

    async void SetUpClients()
    {
        try
        {
            var result = await _bridge.InstallAsync();
            var lines = result.Clients.Where(it => it.Detected).Select(it => $"{it.Title}: {it.Error ?? it.Warning ?? "set up"}");
            MessageBox.Show(this, string.Join("\n", lines.DefaultIfEmpty("No MCP client was found.")), "Sketch");
        }
        catch (GangwayException error)
        {
            MessageBox.Show(this, error.Message, "Sketch");
        }
    }
}
