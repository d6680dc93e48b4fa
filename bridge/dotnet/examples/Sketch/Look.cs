namespace Sketch;

/// <summary>The fonts, the colors and the plain controls that the side panel is made of.</summary>
static class Look
{
    /// <summary>The width of everything in the panel.</summary>
    public const int Width = 268;

    public static readonly Font Text = new(SystemFonts.MessageBoxFont.FontFamily, 9);
    public static readonly Font Bold = new(Text, FontStyle.Bold);

    public static Color Rgb(int value) => Color.FromArgb(255, Color.FromArgb(value));

    public static Label Heading(string text) =>
        new() { Text = text, Font = Bold, ForeColor = Rgb(0x0f172a), Size = new Size(Width, 20), Margin = new Padding(0, 14, 0, 0) };

    public static Label Lines(int count) =>
        new() { ForeColor = Rgb(0x475569), Size = new Size(Width, count * Text.Height + 8), Margin = Padding.Empty, UseMnemonic = false };

    public static Button Button(string text, int width, int back, int fore, Action press)
    {
        var button = new Button
        {
            Text = text,
            Size = new Size(width, 30),
            Margin = Padding.Empty,
            FlatStyle = FlatStyle.Flat,
            FlatAppearance = { BorderSize = 0 },
            BackColor = Rgb(back),
            ForeColor = Rgb(fore),
        };
        button.Click += (_, _) => press();
        return button;
    }
}
