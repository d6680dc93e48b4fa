namespace Gangway;

/// <summary>What a schema describes: arguments, a result, or one of MCP's forms, which have no null.</summary>
internal enum SchemaUse { Input, Output, Form }

/// <summary>
/// Makes one JSON schema from types. A class is written out where it is used, unless it contains itself.
/// </summary>
internal sealed class Schemas(SchemaUse use)
{
    /// <summary>
    /// The deepest nesting of classes in a schema. It needs a limit, since a generic class can contain ever larger
    /// forms of itself.
    /// </summary>
    private const int MaxDepth = 32;

    private readonly HashSet<Type> _open = [];
    private readonly Dictionary<Type, string> _recursive = [];
    private readonly Members _definitions = [];

    /// <summary>
    /// Whether a value of this type is not a JSON object, and so has to be wrapped in one where MCP demands an object.
    /// </summary>
    public static bool IsWrapped(Type type) => Shape.Of(type).Form is not (Form.Record or Form.Map);

    public Members OfParameters(List<Slot> parameters) => WithDefinitions(Object(parameters, "parameter"));

    /// <summary>
    /// The schema of a whole result or form, which has to be an object. A value of any other type is wrapped in an
    /// object, under the name <paramref name="member"/>.
    /// </summary>
    public Members OfWhole(Type type, string member)
    {
        if (type == typeof(object))
        {
            throw Unmappable(type, "the type that the value really has");
        }
        var schema = IsWrapped(type)
            ? new() { ["properties"] = new Members { [member] = OfItem(type) }, ["required"] = new[] { member } }
            : Of(type);
        schema["type"] = "object";
        return WithDefinitions(schema);
    }

    private static Members Typed(string type, params (string, object?)[] keywords) =>
        Wire.Given([("type", type), .. keywords]);

    private Members WithDefinitions(Members schema)
    {
        if (_definitions.Count > 0)
        {
            schema["$defs"] = _definitions;
        }
        return schema;
    }

    private Members OrNull(Members schema) =>
        use == SchemaUse.Form || schema.Count == 0 ? schema : new() { ["anyOf"] = new[] { schema, Typed("null") } };

    private Members Of(Type type)
    {
        var shape = Shape.Of(type);
        var isMade = use != SchemaUse.Output;
        return shape.Form switch
        {
            Form.Any => [],
            Form.Boolean => Typed("boolean"),
            Form.Integer => Typed("integer"),
            Form.Number => Typed("number"),
            // An output schema names no format, since a result would then have to fit it. The formats allow no local
            // time, no fraction of a second in a duration, and no space in a URI.
            Form.Text => Typed("string", ("format", isMade ? shape.Format : null),
                ("contentEncoding", type == typeof(byte[]) ? "base64" : null)),
            Form.Choice when shape.IsFlags =>
                Typed("array", ("items", Typed("string", ("enum", isMade ? Enum.GetNames(shape.Type) : null)))),
            Form.Choice => Typed("string", ("enum", Enum.GetNames(shape.Type))),
            Form.List or Form.Map when isMade && shape.Collection is null =>
                throw Unmappable(type, "an array, a List, a HashSet or a Dictionary"),
            Form.List => Typed("array", ("items", OfItem(shape.Item))),
            Form.Map when Shape.Of(shape.Key).IsKey =>
                Typed("object", ("additionalProperties", OfItem(shape.Item))),
            Form.Record when isMade && !shape.Record.CanBeMade =>
                throw Unmappable(type, "a class with one public constructor, or with one that takes nothing"),
            Form.Record when isMade && Unsettable(shape.Record) is { } member => throw new UnmappableException(
                $"the member {member.Name} of {type.Name} cannot be set; give it a public setter, or a parameter in "
                + "the constructor"),
            Form.Record when _open.Count < MaxDepth => OfRecord(shape),
            _ => throw Unmappable(type, "a number, a string, an enum, a list, a dictionary or a plain class"),
        };
    }

    /// <summary>
    /// Finds a read-only member that the app seems to mean as input. That is a collection which could be filled, or any
    /// member of a class in which nothing can be set.
    /// </summary>
    private static Slot? Unsettable(Record record) => record.ReadOnly.Find(it =>
        record.Parameters.Count + record.Settable.Count == 0 || Shape.Of(it.Type).CanBeFilled);

    private Members OfItem(Type type) =>
        Nullable.GetUnderlyingType(type) is not null || use == SchemaUse.Output && !type.IsValueType
            ? OrNull(Of(type)) : Of(type);

    private Members OfRecord(Shape shape)
    {
        if (_open.Add(shape.Type))
        {
            var schema = Object(use == SchemaUse.Output
                ? shape.Record.Readable : [.. shape.Record.Parameters, .. shape.Record.Settable], "member");
            // A client may pass back an object that it got as a result.
            foreach (var slot in use == SchemaUse.Input ? shape.Record.ReadOnly : [])
            {
                ((Members)schema["properties"]!)[slot.Name] = new Members { ["readOnly"] = true };
            }
            _open.Remove(shape.Type);
            if (!_recursive.TryGetValue(shape.Type, out var name))
            {
                return schema;
            }
            _definitions[name] = schema;
        }
        else if (!_recursive.ContainsKey(shape.Type))
        {
            var name = shape.Type.Name.Split('`')[0];
            _recursive[shape.Type] = _recursive.ContainsValue(name) ? $"{name}{_recursive.Count}" : name;
        }
        return new() { ["$ref"] = $"#/$defs/{Uri.EscapeDataString(_recursive[shape.Type])}" };
    }

    private Members Object(List<Slot> slots, string noun)
    {
        var properties = new Members();
        foreach (var slot in slots)
        {
            try
            {
                properties[slot.Name] = Of(slot);
            }
            catch (UnmappableException cause)
            {
                throw new UnmappableException($"in the {noun} {slot.Name}, {cause.Message}");
            }
        }
        var required = slots.Where(it => it.IsRequired || use == SchemaUse.Output).Select(it => it.Name).ToList();
        // An argument that the method does not have may be a misspelling, so it is refused.
        return Typed("object", ("properties", properties), ("required", required.Count > 0 ? required : null),
            ("additionalProperties", use == SchemaUse.Input ? false : null));
    }

    private Members Of(Slot slot)
    {
        var schema = Of(slot.Type);
        foreach (var keyword in slot.Attributes.SelectMany(Keywords))
        {
            schema[keyword.Key] = keyword.Value;
        }
        schema = (use == SchemaUse.Output ? slot.MayHoldNull : slot.IsNullable) ? OrNull(schema) : schema;
        var shown = slot.Default is double or float && Convert.ToDouble(slot.Default) * 0 != 0 ? null : slot.Default;
        foreach (var note in Wire.Given(("description", slot.Description), ("default", shown)))
        {
            schema[note.Key] = note.Value;
        }
        return schema;
    }

    /// <summary>
    /// The schema keywords that an attribute adds. A validation attribute other than <c>[Required]</c> is refused,
    /// since its check would otherwise be dropped in silence.
    /// </summary>
    private static Members Keywords(Attribute attribute)
    {
        var type = attribute.GetType();
        if (attribute is SchemaAttribute given)
        {
            try
            {
                return Json.Parse(given.Json) as Members ?? throw new FormatException("It is another value.");
            }
            catch (FormatException cause)
            {
                throw new UnmappableException($"[Schema] needs a JSON object. {cause.Message}");
            }
        }
        return type.Name != "RequiredAttribute" && Record.Lineage(type).Any(it => it.Name == "ValidationAttribute")
            ? throw new UnmappableException(
                $"{type.Name} would not be checked; write it as JSON, as in [Schema(\"{{\\\"minimum\\\": 1}}\")]")
            : [];
    }

    private static UnmappableException Unmappable(Type type, string wanted) =>
        new($"the type {type.Name} has no schema; use {wanted}");
}
