using System.Reflection;
using System.Runtime.ExceptionServices;

namespace Gangway;

/// <summary>
/// The members of a plain class, record or struct: those that a result shows, and those that an argument sets.
/// </summary>
internal sealed class Record
{
    public Record(Type type)
    {
        const BindingFlags Own = BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly;
        var members = Lineage(type).Reverse().SelectMany(it => it.GetFields(Own).OrderBy(field => field.MetadataToken)
                .Concat<MemberInfo>(it.GetProperties(Own).Where(property => IsData(property, type))
                    .OrderBy(property => property.MetadataToken)))
            .Select(it => new Slot(it)).GroupBy(it => it.Name).Select(it => it.Last()).ToList();
        Readable = members.FindAll(it => !it.IsIgnored);

        // A struct, like a class with a constructor that takes nothing, is made empty and then filled.
        var constructors = type.IsAbstract ? [] : type.GetConstructors();
        var isFilled = type.IsValueType && members.Exists(it => it.CanSet)
            && !(constructors.Length == 1 && members.Exists(it => it.IsProperty));
        Constructor = constructors.FirstOrDefault(it => it.GetParameters().Length == 0)
            ?? (constructors.Length == 1 && !isFilled ? constructors[0] : null);
        CanBeMade = Constructor is not null || isFilled;
        Parameters = Constructor?.GetParameters().Select(it => new Slot(it, Wire.CamelCase(it.Name!),
            members.Find(member => member.Name == Wire.CamelCase(it.Name!)))).ToList() ?? [];
        Settable = Readable.FindAll(it => it.CanSet && !Parameters.Exists(parameter => parameter.Name == it.Name));
    }

    public List<Slot> Readable { get; }

    public bool CanBeMade { get; }

    public ConstructorInfo? Constructor { get; }

    public List<Slot> Parameters { get; }

    /// <summary>The members that are set after the constructor has run.</summary>
    public List<Slot> Settable { get; }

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
    /// A struct's property of its own type, such as a vector's <c>normalized</c>, is computed and has no end.
    /// </summary>
    private static bool IsData(PropertyInfo property, Type owner) =>
        property.GetGetMethod() is not null && property.GetIndexParameters().Length == 0
            && !(owner.IsValueType && property.PropertyType == owner);
}
