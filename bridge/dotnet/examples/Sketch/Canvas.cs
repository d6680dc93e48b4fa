using System.Drawing.Drawing2D;
using System.Drawing.Imaging;

namespace Sketch;

enum ShapeKind { Rectangle, Ellipse, Triangle }

sealed class Shape
{
    public string Name { get; set; } = "";
    public ShapeKind Kind { get; set; }
    public string Color { get; set; } = "";
    public int X { get; set; }
    public int Y { get; set; }
    public int Width { get; set; }
    public int Height { get; set; }
}

/// <summary>The drawing. It knows nothing of agents.</summary>
sealed class Canvas : Control
{
    public Canvas() => DoubleBuffered = true;

    public List<Shape> Shapes { get; } = [];

    public byte[] ToPng()
    {
        using var picture = new Bitmap(Math.Max(Width, 1), Math.Max(Height, 1));
        using var graphics = Graphics.FromImage(picture);
        using var file = new MemoryStream();
        Draw(graphics);
        picture.Save(file, ImageFormat.Png);
        return file.ToArray();
    }

    protected override void OnPaint(PaintEventArgs e) => Draw(e.Graphics);

    void Draw(Graphics graphics)
    {
        graphics.Clear(Color.White);
        graphics.SmoothingMode = SmoothingMode.AntiAlias;
        graphics.PixelOffsetMode = PixelOffsetMode.Half;
        foreach (var shape in Shapes)
        {
            using var brush = new SolidBrush(ColorTranslator.FromHtml(shape.Color));
            var box = new Rectangle(shape.X, shape.Y, shape.Width, shape.Height);
            switch (shape.Kind)
            {
                case ShapeKind.Rectangle:
                    graphics.FillRectangle(brush, box);
                    break;
                case ShapeKind.Ellipse:
                    graphics.FillEllipse(brush, box);
                    break;
                case ShapeKind.Triangle:
                    Point[] corners = [new(box.Left + box.Width / 2, box.Top), new(box.Right, box.Bottom), new(box.Left, box.Bottom)];
                    graphics.FillPolygon(brush, corners);
                    break;
            }
        }
    }
}
