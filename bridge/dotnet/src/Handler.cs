using System.ComponentModel;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Gangway;

/// <summary>
/// One of the app's methods as a tool, a resource or a prompt: how it is listed, and how it is called.
/// </summary>
internal sealed class Handler
{
    private readonly MethodInfo _method;
    private readonly object? _target;
    private readonly Func<Call, Members, object?>[] _parameters;

    /// <summary>
    /// The return type's <c>GetAwaiter</c>, which covers the tasks of .NET and the awaitables of hosts alike.
    /// </summary>
    private readonly MethodInfo? _getAwaiter;

    public Handler(OfferAttribute offer, MethodInfo method, object? target, string? description = null)
    {
        (_method, _target, _getAwaiter) = (method, target, method.ReturnType.GetMethod("GetAwaiter", Type.EmptyTypes));
        var own = method.Name.EndsWith("Async", StringComparison.Ordinal)
            ? method.Name.Remove(method.Name.Length - 5) : method.Name;
        Key = offer.Name ?? Wire.SnakeCase(own);
        description ??= method.GetCustomAttribute<DescriptionAttribute>()?.Description;
        var item = Wire.Given(("name", Key), ("title", offer.Title), ("description", description));
        try
        {
            if (method.ReturnType == typeof(void) && method.IsDefined(typeof(AsyncStateMachineAttribute)))
            {
                throw new UnmappableException("an async void method cannot be awaited; return a Task");
            }
            if (method.ContainsGenericParameters)
            {
                throw new UnmappableException("it is generic; add a method that names the types");
            }
            // The delegate of an extension method has its first argument as its target.
            var (slots, isExtension) = (new List<Slot>(), method.IsStatic && target is not null);
            _parameters = method.GetParameters().Select(it =>
                it.Position == 0 && isExtension ? (_, _) => target : Source(it, slots)).ToArray();
            var schema = new Schemas(SchemaUse.Input).OfParameters(slots);
            (List, Key) = offer switch
            {
                ToolAttribute tool => ListTool(item, tool, schema),
                ResourceAttribute resource => ListResource(item, resource, schema, slots),
                _ => ListPrompt(item, slots),
            };
            Reply.Check(List, ResultType);
        }
        catch (UnmappableException cause)
        {
            throw GangwayException.Invalid($"{Key} cannot be added: {cause.Message}");
        }
        (Declaration, Writes) = (Json.Write(item), offer is ToolAttribute { ReadOnly: false });
    }

    public DeclaredList List { get; }

    /// <summary>The name or URI under which the item is declared to the native library.</summary>
    public string Key { get; }

    public string Declaration { get; }

    public bool Writes { get; }

    /// <summary>
    /// The bridge's count of declarations when this item was added or last changed. A request that was taken before
    /// then must not run this handler.
    /// </summary>
    public int Since { get; set; }

    private Type ResultType => _getAwaiter?.ReturnType.GetMethod("GetResult")!.ReturnType ?? _method.ReturnType;

    public object?[] Bind(Call call, Members arguments) => Array.ConvertAll(_parameters, it => it(call, arguments));

    /// <summary>
    /// Calls the method, and awaits its result. If the method finishes without waiting, the returned task is already
    /// complete.
    /// </summary>
    public async Task<object?> InvokeAsync(object?[] arguments)
    {
        var result = Record.Unwrapped(() => _method.Invoke(_target, arguments));
        if (_getAwaiter is null)
        {
            return result;
        }
        if (result is null or Task { Status: TaskStatus.Created })
        {
            throw new ToolException($"{Key} returned a task that is null or was never started.");
        }
        return await new Awaiter(_getAwaiter.Invoke(result, null)!, _getAwaiter.ReturnType);
    }

    private static Func<Call, Members, object?> Source(ParameterInfo parameter, List<Slot> slots)
    {
        var type = parameter.ParameterType;
        if (type == typeof(Call))
        {
            return (call, _) => call;
        }
        if (type == typeof(CancellationToken))
        {
            return (call, _) => call.Cancelled;
        }
        if (type.IsGenericType && type.GetGenericTypeDefinition() == typeof(IProgress<>))
        {
            return type.IsAssignableFrom(typeof(Reporter))
                ? (call, _) => new Reporter(call)
                : throw new UnmappableException($"the parameter {parameter.Name} must be an IProgress of int, float, "
                    + "double, string or ProgressReport");
        }
        var slot = new Slot(parameter, parameter.Name!);
        slots.Add(slot);
        return (_, arguments) => Values.Read(slot, arguments);
    }

    private (DeclaredList, string) ListTool(Members item, ToolAttribute tool, Members schema)
    {
        (item["inputSchema"], item["annotations"]) = (schema, tool.Hints());
        if (tool.StructuredOutput)
        {
            item["outputSchema"] = new Schemas(SchemaUse.Output).OfWhole(ResultType, "result");
        }
        return (DeclaredList.Tools, Key);
    }

    private static (DeclaredList, string) ListResource(Members item, ResourceAttribute resource, Members schema,
        List<Slot> slots)
    {
        var list = ResourceAttribute.ListOf(resource.Uri);
        item["mimeType"] = resource.MimeType;
        if (list == DeclaredList.Templates)
        {
            (item["uriTemplate"], item["inputSchema"]) = (resource.Uri, schema);
        }
        else
        {
            item["uri"] = slots.Find(it => it.IsRequired) is not { } slot ? resource.Uri
                : throw new UnmappableException($"{resource.Uri} has no variable for the parameter {slot.Name}");
        }
        return (list, resource.Uri);
    }

    private (DeclaredList, string) ListPrompt(Members item, List<Slot> slots)
    {
        item["arguments"] = slots.ConvertAll(it => it.Type == typeof(string)
            ? Wire.Given(("name", it.Name), ("description", it.Description), ("required", it.IsRequired))
            : throw new UnmappableException($"the parameter {it.Name} must be a string, as all those of a prompt"));
        return (DeclaredList.Prompts, Key);
    }

    /// <summary>Wraps an awaiter of any type, and calls it through reflection.</summary>
    private sealed class Awaiter(object inner, Type type) : INotifyCompletion
    {
        public bool IsCompleted => (bool)type.GetProperty("IsCompleted")!.GetValue(inner)!;

        public Awaiter GetAwaiter() => this;

        public void OnCompleted(Action continuation) => ((INotifyCompletion)inner).OnCompleted(continuation);

        public object? GetResult() => Record.Unwrapped(() => type.GetMethod("GetResult")!.Invoke(inner, null));
    }

    private sealed class Reporter(Call call)
        : IProgress<int>, IProgress<float>, IProgress<double>, IProgress<string>, IProgress<ProgressReport>
    {
        private int _messages;

        public void Report(int value) => call.Progress(value);

        public void Report(float value) => call.Progress(value);

        public void Report(double value) => call.Progress(value);

        public void Report(string value) => call.Progress(Interlocked.Increment(ref _messages), 0, value);

        public void Report(ProgressReport value) => call.Progress(value.Done, value.Total, value.Message);
    }
}
