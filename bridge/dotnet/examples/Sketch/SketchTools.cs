using System.ComponentModel;
using System.Text.RegularExpressions;
using Gangway;

namespace Sketch;

/// <summary>What agents can do. Each method is a tool, and its signature is the tool's schema.</summary>
sealed class SketchTools(Canvas canvas)
{
    [Tool(ReadOnly = true), Description("Lists the shapes from back to front, and the size of the canvas in pixels.")]
    public Drawing ListShapes() => new() { Width = canvas.Width, Height = canvas.Height, Shapes = canvas.Shapes };

    [Tool, Description("Adds a shape in front of the others. x and y are its top left corner.")]
    public Shape AddShape(
        string name, ShapeKind kind, [Description("A color such as #ff8800.")] string color, int x, int y, int width, int height)
    {
        if (!Regex.IsMatch(color, @"\A#[0-9a-fA-F]{6}\z"))
        {
            throw new ArgumentException("Give the color as #rrggbb.");
        }
        if (canvas.Shapes.Any(other => other.Name == name))
        {
            throw new ArgumentException($"There is a shape \"{name}\" already. Choose another name.");
        }
        var shape = new Shape { Name = name, Kind = kind, Color = color, X = x, Y = y, Width = width, Height = height };
        canvas.Shapes.Add(shape);
        canvas.Invalidate();
        return shape;
    }

    [Tool, Description("Moves a shape's top left corner to x and y.")]
    public Shape MoveShape(string name, int x, int y)
    {
        var shape = Find(name);
        (shape.X, shape.Y) = (x, y);
        canvas.Invalidate();
        return shape;
    }

    [Tool, Description("Removes a shape.")]
    public void RemoveShape(string name)
    {
        canvas.Shapes.Remove(Find(name));
        canvas.Invalidate();
    }

    [Tool(ReadOnly = true), Description("Shows the canvas as it is now.")]
    public Content Look() => Content.Image(canvas.ToPng(), "image/png");

    Shape Find(string name) =>
        canvas.Shapes.Find(shape => shape.Name == name)
        ?? throw new ArgumentException($"There is no shape \"{name}\". Call list_shapes to see the names.");
}

sealed class Drawing
{
    public int Width { get; set; }
    public int Height { get; set; }
    public List<Shape> Shapes { get; set; } = [];
}
