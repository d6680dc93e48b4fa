using System.Reflection;

namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>
    /// The handler of each declared item, by its list and its name or URI. The dictionary's lock is also held while the
    /// native library's list changes, so that the two always agree.
    /// </summary>
    private readonly Dictionary<(DeclaredList, string), Handler> _handlers = [];

    /// <summary>The number of declarations so far that have added or changed an item.</summary>
    private int _declared;

    /// <summary>
    /// A function that wraps each call of a tool that is not read-only, for example to make the call one step for Undo.
    /// The function's second argument runs the tool, and throws whatever the tool throws. Await it once.
    /// </summary>
    public Func<Call, Func<Task>, Task>? AroundWrites { get; set; }

    /// <summary>
    /// Adds each method of this object that has a <see cref="ToolAttribute"/>, a <see cref="ResourceAttribute"/> or a
    /// <see cref="PromptAttribute"/>. Pass a <see cref="Type"/> to add that type's static methods. A new item replaces
    /// an earlier one with the same name or URI. Clients are told of each change.
    /// </summary>
    public void AddTools(object target)
    {
        var type = target as Type ?? target.GetType();
        var handlers = new List<Handler>();
        foreach (var method in Methods(type))
        {
            foreach (var offer in method.GetCustomAttributes<OfferAttribute>(inherit: true))
            {
                handlers.Add(method.IsStatic || target is not Type
                    ? new Handler(offer, method, method.IsStatic ? null : target)
                    : throw GangwayException.Invalid(
                        $"{method.Name} is not static; give AddTools an instance of {type.Name}"));
            }
        }
        if (handlers.Count == 0)
        {
            throw GangwayException.Invalid($"{type.Name} has no method with [Tool], [Resource] or [Prompt]");
        }
        if (handlers.GroupBy(it => (it.List, it.Key)).FirstOrDefault(it => it.Count() > 1) is { } twice)
        {
            throw GangwayException.Invalid(
                $"{type.Name} has two methods for {twice.Key.Key}; give one of them another Name");
        }
        handlers.ForEach(Declare);
    }

    /// <summary>Adds one function as a tool, or replaces the tool of that name.</summary>
    public void AddTool(string name, Delegate function, string? description = null, bool readOnly = false) =>
        Declare(new Handler(new ToolAttribute { Name = name, ReadOnly = readOnly }, function.Method, function.Target,
            description));

    /// <summary>Removes a tool, if it is there. Calls of the tool that are still waiting are refused.</summary>
    public void RemoveTool(string name) => Remove(DeclaredList.Tools, name);

    /// <summary>Removes the resource or the template with this URI, if it is there.</summary>
    public void RemoveResource(string uri) => Remove(ResourceAttribute.ListOf(uri), uri);

    /// <summary>Removes a prompt, if it is there.</summary>
    public void RemovePrompt(string name) => Remove(DeclaredList.Prompts, name);

    /// <summary>Tells the clients that have subscribed to this resource that its content has changed.</summary>
    public void ResourceUpdated(string uri) => Abi.resource_updated(_handle, uri).IfOpen();

    /// <summary>
    /// The methods of a type and of its base classes, with an overridden method listed only once. Each class is asked
    /// separately, since reflection leaves out the private methods of base classes.
    /// </summary>
    private static IEnumerable<MethodInfo> Methods(Type type)
    {
        const BindingFlags Own = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
            | BindingFlags.Static | BindingFlags.DeclaredOnly;
        var seen = new HashSet<RuntimeMethodHandle>();
        return Record.Lineage(type).SelectMany(it => it.GetMethods(Own).OrderBy(method => method.MetadataToken))
            .Where(it => seen.Add(it.GetBaseDefinition().MethodHandle));
    }

    private void Declare(Handler handler)
    {
        lock (_handlers)
        {
            Abi.declare(_handle, (int)handler.List, handler.Declaration).Check();
            var key = (handler.List, handler.Key);
            var isSame = _handlers.TryGetValue(key, out var earlier) && earlier.Declaration == handler.Declaration;
            handler.Since = isSame ? earlier!.Since : ++_declared;
            _handlers[key] = handler;
        }
    }

    private int Declared()
    {
        lock (_handlers)
        {
            return _declared;
        }
    }

    private void Remove(DeclaredList list, string key)
    {
        lock (_handlers)
        {
            Abi.remove(_handle, (int)list, key).Check();
            _handlers.Remove((list, key));
        }
    }

    /// <summary>
    /// Starts the handler of a request. <paramref name="declared"/> is the value that <see cref="_declared"/> had just
    /// before the request was taken.
    /// </summary>
    private void Start(NoticeKind kind, long id, string text, int declared)
    {
        var request = _requests.Begin(id);
        try
        {
            var data = (Members)Json.ParseExactly(text)!;
            var call = new Call(request, data);
            var list = kind == NoticeKind.Call ? DeclaredList.Tools
                : kind == NoticeKind.Prompt ? DeclaredList.Prompts : ResourceAttribute.ListOf(call.Name);
            Handler? handler;
            lock (_handlers)
            {
                _handlers.TryGetValue((list, call.Name), out handler);
            }
            // Since the call's permission was checked, another thread may have replaced a read-only tool with one that
            // writes.
            if (handler is null || handler.Since > declared)
            {
                throw new ToolException($"{call.Name} was removed or replaced before it ran.");
            }
            _ = new Execution(handler, call, request, _listeners).RunAsync((Members)data["arguments"]!, AroundWrites);
        }
        catch (Exception cause)
        {
            request.End(Reply.Error(GangwayException.Describe(cause)));
        }
    }
}
