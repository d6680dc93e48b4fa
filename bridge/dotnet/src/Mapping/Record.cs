using System.Reflection;
using System.Runtime.ExceptionServices;

namespace Gangway;

/// <summary>
/// The members of a plain class, record or struct: those that a result shows, and those that an argument sets.
/// </summary>
internal sealed class Record
{
    public const BindingFlags Own = BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly;

    public Record(Type type)
    {
        var members = Lineage(type).Reverse().SelectMany(it => it.GetFields(Own).OrderBy(field => field.MetadataToken)
                .Concat<MemberInfo>(it.GetProperties(Own).Where(property => IsData(property, type))
                    .OrderBy(property => property.MetadataToken)))
            .Select(it => new Slot(it)).GroupBy(it => it.Name).Select(it => it.Last()).ToList();
        Readable = members.FindAll(it => !it.IsIgnored);

        // Unless members need a constructor, a struct is made empty and then filled. So is a class with a
        // constructor that takes nothing.
        var constructors = type.IsAbstract ? [] : type.GetConstructors();
        var isFilled = type.IsValueType && members.Exists(it => it.CanSet)
            && !(constructors.Length == 1 && members.Exists(it => it.IsProperty));
        Constructor = constructors.Where(it => NeededBy(it) > 0)
                .OrderByDescending(NeededBy).ThenBy(it => it.GetParameters().Length).FirstOrDefault()
            ?? constructors.FirstOrDefault(it => it.GetParameters().Length == 0)
            ?? (constructors.Length == 1 && !isFilled ? constructors[0] : null);
        Parameters = Constructor?.GetParameters().Select(it =>
            new Slot(it, NameOf(it), members.Find(member => member.Name == NameOf(it)))).ToList() ?? [];
        var others = Readable.FindAll(it => !Parameters.Exists(parameter => parameter.Name == it.Name));
        (Settable, ReadOnly) = (others.FindAll(it => it.CanSet), others.FindAll(it => !it.CanSet));
        CanBeMade = Constructor is not null || isFilled;
    }

    public List<Slot> Readable { get; }

    public bool CanBeMade { get; }

    public ConstructorInfo? Constructor { get; }

    public List<Slot> Parameters { get; }

    /// <summary>The members that are set after the constructor has run.</summary>
    public List<Slot> Settable { get; }

    /// <summary>The members that an argument cannot set, such as a vector's <c>magnitude</c>.</summary>
    public List<Slot> ReadOnly { get; }

    /// <summary>A type and then its base classes.</summary>
    public static IEnumerable<Type> Lineage(Type? type)
    {
        for (; type is not null; type = type.BaseType)
        {
            yield return type;
        }
    }

    /// <summary>
    /// Calls the app's code by reflection, and throws the app's own exception in place of its wrapper.
    /// </summary>
    public static object? Unwrapped(Func<object?> invoke)
    {
        try
        {
            return invoke();
        }
        catch (TargetInvocationException wrapper) when (wrapper.InnerException is { } cause)
        {
            ExceptionDispatchInfo.Capture(cause).Throw();
            throw;
        }
    }

    /// <summary>
    /// A parameter's name in JSON. The name may be empty, since a parameter in generated or obfuscated code may have
    /// none.
    /// </summary>
    private static string NameOf(ParameterInfo parameter) => Wire.CamelCase(parameter.Name ?? "");

    /// <summary>
    /// How many members without a setter a constructor sets. The count is 0 if any of the constructor's parameters
    /// matches no member.
    /// </summary>
    private int NeededBy(ConstructorInfo constructor)
    {
        var members = constructor.GetParameters()
            .Select(it => Readable.Find(member => member.Name == NameOf(it))).ToList();
        return members.Exists(it => it is null) ? 0 : members.Count(it => !it!.CanSet);
    }

    /// <summary>
    /// Whether a property belongs in JSON. A struct's property of its own type, such as a vector's <c>normalized</c>,
    /// is left out, since writing it would never end.
    /// </summary>
    private static bool IsData(PropertyInfo property, Type owner) =>
        property.GetGetMethod() is not null && property.GetIndexParameters().Length == 0
            && !(owner.IsValueType && property.PropertyType == owner);
}
