using System.Reflection;

namespace Gangway;

public sealed partial class Bridge
{
    /// <summary>Its lock is held while the library's list changes too, so that both agree.</summary>
    private readonly Dictionary<(DeclaredList, string), Handler> _handlers = [];

    /// <summary>How many declarations there have been that changed something.</summary>
    private int _declared;

    /// <summary>
    /// Runs around each tool that is not read-only, such as to make it one step for Undo. The second argument
    /// runs the tool: await it once. It throws what the tool throws.
    /// </summary>
    public Func<Call, Func<Task>, Task>? AroundWrites { get; set; }

    /// <summary>
    /// Adds each method of this object that has a <see cref="ToolAttribute"/>, a <see cref="ResourceAttribute"/>
    /// or a <see cref="PromptAttribute"/>. For a <see cref="Type"/>, it adds the static methods. One that has the
    /// name of an earlier one replaces that. Clients are told of each change.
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

    /// <summary>Removes a tool, if it is there. Its calls that still wait are refused.</summary>
    public void RemoveTool(string name) => Remove(DeclaredList.Tools, name);

    /// <summary>Removes the resource or the template with this URI, if it is there.</summary>
    public void RemoveResource(string uri) => Remove(ResourceAttribute.ListOf(uri), uri);

    /// <summary>Removes a prompt, if it is there.</summary>
    public void RemovePrompt(string name) => Remove(DeclaredList.Prompts, name);

    /// <summary>Tells the clients that have subscribed to this resource that its content has changed.</summary>
    public void ResourceUpdated(string uri) => Abi.resource_updated(_handle, uri).IfOpen();

    /// <summary>Reflection gives a base class's private methods only if that class is asked.</summary>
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

    /// <summary>Runs a request that was taken when <see cref="_declared"/> was <paramref name="declared"/>.</summary>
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
            // Another thread may have put a tool that writes in the place of the one that was judged.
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
