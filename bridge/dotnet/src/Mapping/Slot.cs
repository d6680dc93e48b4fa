using System.ComponentModel;
using System.Reflection;

namespace Gangway;

/// <summary>A parameter, a property or a field, as one member of a JSON object.</summary>
internal sealed class Slot
{
    private readonly MemberInfo? _member;
    private readonly MethodInfo? _setter;

    /// <summary>
    /// Makes the slot of a parameter. A constructor's parameter also gets the attributes of the
    /// <paramref name="property"/> that it sets.
    /// </summary>
    public Slot(ParameterInfo parameter, string name, Slot? property = null)
    {
        (Name, Type) = (name, parameter.ParameterType);
        Attributes = [.. Attribute.GetCustomAttributes(parameter), .. property?.Attributes ?? []];
        var plain = Nullable.GetUnderlyingType(Type) ?? Type;
        // Reflection gives a number for an enum's default and null for a struct's. .NET Framework throws for a
        // DateTime's.
        var given = parameter.IsOptional && Type != typeof(DateTime) && parameter.HasDefaultValue
            ? parameter.DefaultValue : null;
        Default = given is not null && plain.IsEnum ? Enum.ToObject(plain, given) : given;
        Default ??= Has(nameof(ParamArrayAttribute)) ? Array.CreateInstance(Type.GetElementType()!, 0) : null;
        IsNullable = ReadNullable(parameter.CustomAttributes, parameter.Member) ?? false;
        IsNullable |= parameter.IsOptional && Default is null && !Type.IsValueType;
        IsRequired = !parameter.IsOptional && Default is null && !IsNullable || Has("RequiredAttribute");
    }

    public Slot(MemberInfo member)
    {
        (_member, Name, Attributes) = (member, Wire.CamelCase(member.Name), Attribute.GetCustomAttributes(member));
        Type = (member as PropertyInfo)?.PropertyType ?? ((FieldInfo)member).FieldType;
        // A property that overrides only the getter keeps the setter of its base class.
        _setter = (member as PropertyInfo)?.GetGetMethod()!.GetBaseDefinition().DeclaringType!
            .GetProperty(member.Name, Record.Own)?.GetSetMethod();
        var isNullable = ReadNullable(member.CustomAttributes, member);
        (IsNullable, MayHoldNull) = (isNullable ?? false, isNullable ?? true);
        IsRequired = Has("RequiredMemberAttribute") || Has("RequiredAttribute");
    }

    public string Name { get; }

    public Type Type { get; }

    public Attribute[] Attributes { get; }

    public object? Default { get; }

    /// <summary>Whether the app has declared that the slot accepts null.</summary>
    public bool IsNullable { get; }

    /// <summary>Whether the member may be null in a result. That is assumed unless its type says otherwise.</summary>
    public bool MayHoldNull { get; }

    public bool IsRequired { get; }

    public string? Description => Attributes.OfType<DescriptionAttribute>().FirstOrDefault()?.Description;

    public bool IsProperty => _member is PropertyInfo;

    public Type? Owner => _member?.DeclaringType;

    public bool CanSet => _member is FieldInfo { IsInitOnly: false } || _setter is not null;

    /// <summary>
    /// Whether the member is left out of JSON. A member that the app hides from its own serializer may be a secret. The
    /// attributes are matched by name, since the package does not reference their libraries.
    /// </summary>
    public bool IsIgnored => Has("IgnoreDataMemberAttribute") || Has("NonSerializedAttribute") || Attributes.Any(it =>
        it.GetType().Name == "JsonIgnoreAttribute"
            && it.GetType().GetProperty("Condition")?.GetValue(it)?.ToString() is null or "Always");

    public object? Get(object owner) =>
        _member is PropertyInfo property
            ? Record.Unwrapped(() => property.GetValue(owner)) : ((FieldInfo)_member!).GetValue(owner);

    public void Set(object owner, object? value)
    {
        (_member as FieldInfo)?.SetValue(owner, value);
        Record.Unwrapped(() => _setter?.Invoke(owner, [value]));
    }

    private bool Has(string attribute) => Attributes.Any(it => it.GetType().Name == attribute);

    /// <summary>
    /// Whether the type has a <c>?</c>, or null in code without nullable annotations. The compiler notes 1 for no and
    /// 2 for yes on the declaration, or else once on what encloses it. .NET Framework has no API that reads this.
    /// </summary>
    private bool? ReadNullable(IEnumerable<CustomAttributeData> own, MemberInfo? scope)
    {
        if (Type.IsValueType)
        {
            return Nullable.GetUnderlyingType(Type) is not null;
        }
        var flag = Flag(own, "NullableAttribute");
        for (; flag is null && scope is not null; scope = scope.DeclaringType)
        {
            flag = Flag(scope.CustomAttributes, "NullableContextAttribute");
        }
        return flag is null or 0 ? null : flag == 2;
    }

    private static byte? Flag(IEnumerable<CustomAttributeData> attributes, string name) =>
        attributes.FirstOrDefault(it => it.AttributeType.Name == name)?.ConstructorArguments[0].Value switch
        {
            byte flag => flag,
            IList<CustomAttributeTypedArgument> flags => (byte?)flags[0].Value,
            _ => null,
        };
}
