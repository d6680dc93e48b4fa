using Gangway;

namespace Sketch;

/// <summary>A drawing app that agents can use. Its user sees who is connected, and approves each change.</summary>
static class Program
{
    [STAThread]
    static void Main()
    {
        Application.EnableVisualStyles();
        var canvas = new Canvas { Dock = DockStyle.Fill };
        var prompt = new ApprovalPrompt();

        using var bridge = new Bridge("sketch", new BridgeOptions { Title = "Sketch", Instance = "auto", Approve = prompt.Ask });
        bridge.AddTools(new SketchTools(canvas));
        bridge.Open();

        using var window = new Form
        {
            Text = "Sketch",
            ClientSize = new Size(900, 520),
            StartPosition = FormStartPosition.Manual,
            Font = Look.Text,
            Controls = { canvas, new AgentPanel(bridge, prompt) { Dock = DockStyle.Right } },
        };
        // Tools, events and the approver all run on the window's thread, so they may use its controls.
        window.Shown += (_, _) => bridge.RunOn(SynchronizationContext.Current);
        Application.Run(window);
    }
}
