using System.Globalization;
using System.Text;

namespace Gangway;

/// <summary>
/// Reads and writes JSON. The package has its own code for this, since versions of the usual JSON libraries clash
/// inside hosts such as Revit and Unity.
/// </summary>
public static class Json
{
    /// <summary>Writes a value as a tool's result would be written.</summary>
    /// <exception cref="GangwayException">
    /// The value cannot be written as JSON, for example because it is NaN or has a cycle.
    /// </exception>
    public static string Write(object? value) =>
        GangwayException.IfUnmappable("the value cannot be written as JSON", () => JsonWriter.Write(value));

    /// <summary>
    /// Reads JSON as null, <c>bool</c>, <c>long</c>, <c>double</c>, <c>string</c>, <c>List&lt;object?&gt;</c>
    /// and <c>Dictionary&lt;string, object?&gt;</c>.
    /// </summary>
    /// <exception cref="FormatException">The text is not JSON.</exception>
    public static object? Parse(string text) => Plain(ParseExactly(text));

    /// <summary>Reads JSON like <c>Parse</c>, but keeps each number as a <see cref="Number"/>.</summary>
    internal static object? ParseExactly(string text) => new Parser(text).Whole();

    internal static object? Plain(object? value) => value switch
    {
        Number number =>
            long.TryParse(number.Text, NumberStyles.AllowLeadingSign, CultureInfo.InvariantCulture, out var whole)
            ? whole : (object)number.ToDouble(),
        List<object?> items => items.ConvertAll(Plain),
        Members members => Wire.Map(members, Plain),
        _ => value,
    };

    /// <summary>
    /// A number as it was written, so that a <c>decimal</c> or a <c>ulong</c> gets all of its digits.
    /// </summary>
    internal sealed class Number(string text)
    {
        public string Text => text;

        public double ToDouble() =>
            double.TryParse(text, NumberStyles.Float, CultureInfo.InvariantCulture, out var value)
            ? value : throw new FormatException($"{text} is not a number that a double holds.");
    }

    private sealed class Parser(string text)
    {
        /// <summary>
        /// The deepest nesting that is parsed. It is twice what the native library lets through, and far too little to
        /// overflow a stack.
        /// </summary>
        private const int MaxDepth = 256;

        private int _at;

        public object? Whole()
        {
            var value = Value(0);
            return Peek() == '\0' && _at == text.Length ? value : throw Fault();
        }

        private object? Value(int depth) => (depth > MaxDepth ? throw Fault() : Peek()) switch
        {
            '{' => Object(depth),
            '[' => Array(depth),
            '"' => String(),
            't' => Word("true", true),
            'f' => Word("false", false),
            'n' => Word("null", null),
            '-' or (>= '0' and <= '9') => Digits(),
            _ => throw Fault(),
        };

        private Members Object(int depth)
        {
            var members = new Members();
            for (_at++; HasMore('}', members.Count == 0);)
            {
                var name = Peek() == '"' ? String() : throw Fault();
                members[name] = Takes(':') ? Value(depth + 1) : throw Fault();
            }
            return members;
        }

        private List<object?> Array(int depth)
        {
            var items = new List<object?>();
            for (_at++; HasMore(']', items.Count == 0);)
            {
                items.Add(Value(depth + 1));
            }
            return items;
        }

        private string String()
        {
            StringBuilder? unescaped = null;
            for (var start = ++_at; _at < text.Length;)
            {
                var next = text[_at++];
                if (next == '"')
                {
                    return unescaped?.Append(text, start, _at - 1 - start).ToString()
                        ?? text.Substring(start, _at - 1 - start);
                }
                if (next == '\\' && _at < text.Length)
                {
                    (unescaped ??= new()).Append(text, start, _at - 1 - start).Append(Escaped());
                    start = _at;
                }
            }
            throw Fault();
        }

        private char Escaped()
        {
            if (text[_at++] == 'u' && (_at += 4) <= text.Length)
            {
                return (char)ushort.Parse(text.Substring(_at - 4, 4), NumberStyles.AllowHexSpecifier,
                    CultureInfo.InvariantCulture);
            }
            return _at <= text.Length && "\"\\/bfnrt".IndexOf(text[_at - 1]) is >= 0 and var it
                ? "\"\\/\b\f\n\r\t"[it] : throw Fault();
        }

        private Number Digits()
        {
            var start = _at;
            while (_at < text.Length && text[_at] is (>= '0' and <= '9') or '-' or '+' or '.' or 'e' or 'E')
            {
                _at++;
            }
            return new Number(text.Substring(start, _at - start));
        }

        private object? Word(string word, object? value)
        {
            _at += string.CompareOrdinal(text, _at, word, 0, word.Length) == 0 ? word.Length : throw Fault();
            return value;
        }

        private bool HasMore(char end, bool isFirst) => !Takes(end) && (isFirst || Takes(',') ? true : throw Fault());

        private bool Takes(char wanted)
        {
            var isThere = Peek() == wanted;
            _at += isThere ? 1 : 0;
            return isThere;
        }

        private char Peek()
        {
            while (_at < text.Length && text[_at] is ' ' or '\t' or '\r' or '\n')
            {
                _at++;
            }
            return _at < text.Length ? text[_at] : '\0';
        }

        private FormatException Fault() => new($"The text is not JSON at character {_at + 1}.");
    }
}
