using Gangway;

namespace Sketch;

/// <summary>Shows the oldest call that waits for approval. It is no dialog, so the app goes on meanwhile.</summary>
sealed class ApprovalPrompt : Panel
{
    readonly List<ApprovalRequest> _waiting = [];
    readonly Label _question = new() { Font = Look.Bold, UseMnemonic = false, Bounds = new Rectangle(12, 12, 244, 36) };
    readonly RichTextBox _arguments = new()
    {
        DetectUrls = false,
        ReadOnly = true,
        ScrollBars = RichTextBoxScrollBars.Vertical,
        BorderStyle = BorderStyle.None,
        BackColor = Color.White,
        Bounds = new Rectangle(12, 52, 244, 104),
    };

    public ApprovalPrompt()
    {
        (Size, Margin, BackColor, Visible) = (new Size(Look.Width, 210), new Padding(0, 14, 0, 0), Color.White, false);
        Button[] buttons =
        [
            Look.Button("Allow", 76, 0x0b6bcb, 0xffffff, () => Answer(Approval.Once)),
            Look.Button("Always", 76, 0xdbeafe, 0x0b4a8b, () => Answer(Approval.Always)),
            Look.Button("Deny", 76, 0xfee2e2, 0x991b1b, () => Answer(Approval.Deny)),
        ];
        for (var place = 0; place < buttons.Length; place++)
        {
            buttons[place].Location = new Point(12 + 84 * place, 168);
        }
        Controls.AddRange([_question, _arguments, .. buttons]);
    }

    /// <summary>The bridge's approver. The call waits until a button answers it.</summary>
    public void Ask(ApprovalRequest request)
    {
        _waiting.Add(request);
        // A request is withdrawn if it times out, or if its client cancels it or leaves.
        request.Withdrawn.Register(() => Remove(request), useSynchronizationContext: true);
        ShowOldest();
    }

    void Answer(Approval answer)
    {
        if (_waiting.FirstOrDefault() is { } request)
        {
            request.Answer(answer);
            Remove(request);
        }
    }

    void Remove(ApprovalRequest request)
    {
        _waiting.Remove(request);
        ShowOldest();
    }

    void ShowOldest()
    {
        if (_waiting.FirstOrDefault() is { } request)
        {
            _question.Text = $"Run {request.Tool}\nfor {request.Client?.Name ?? "a client"}?";
            var arguments = request.Arguments as Dictionary<string, object?> ?? [];
            _arguments.Lines = [.. arguments.Select(it => $"{it.Key}: {Json.Write(it.Value)}")];
        }
        Visible = _waiting.Count > 0;
    }
}
