namespace Gangway;

/// <summary>
/// A client's request to a tool, a resource or a prompt. To get this object, give your method a parameter of this type.
/// Any thread may use the object.
/// </summary>
public sealed class Call
{
    private readonly Request _request;
    private readonly object? _connection;

    internal Call(Request request, Members data)
    {
        (_request, _connection) = (request, data["connection"]);
        (Name, Id) = ((string)data["name"]!, (long?)Json.Plain(data["call"]));
    }

    /// <summary>The name of the tool or the prompt, or the URI or the template of the resource.</summary>
    public string Name { get; }

    /// <summary>The id that a tool's call has in events and in the history.</summary>
    public long? Id { get; }

    /// <summary>The connection that the request came on, with its grant.</summary>
    public ConnectionInfo Connection => new((Members)Json.Plain(_connection)!);

    /// <summary>The name and version that the client has given for itself. Nothing verifies them.</summary>
    public ClientInfo? Client => Connection.Client;

    /// <summary>
    /// The value that the app has attached to the caller's grant as its context, in the form that
    /// <see cref="Json.Parse"/> returns.
    /// </summary>
    public object? Context => Connection.Grant.Context;

    /// <summary>
    /// A token that is cancelled once nobody waits for the result. That happens even while the tool blocks the app's
    /// thread, so the token's callbacks may run on another thread.
    /// </summary>
    public CancellationToken Cancelled => _request.Token();

    /// <summary>Tells the client how far the call has come. A total of 0 means that the total is not known.</summary>
    public void Progress(double done, double total = 0, string? message = null) =>
        Abi.progress(_request.Handle, _request.Id, done, total, message).IfOpen();

    /// <summary>
    /// Sends a log message to the client, if the client wants messages of this level. The level is one of MCP's, such
    /// as <c>info</c> or <c>warning</c>.
    /// </summary>
    public void Log(string level, object? data, string? logger = null) =>
        Abi.log(_request.Handle, _request.Id, level, logger, Json.Write(data)).IfOpen();

    /// <summary>
    /// Shows the client's user a form, and returns the answer. <typeparamref name="T"/> is a string, a number, a bool,
    /// an enum, or a class whose members have those types.
    /// </summary>
    /// <exception cref="GangwayException">The client cannot show forms, or gave no answer.</exception>
    public async Task<Elicited<T>> ElicitAsync<T>(string message)
    {
        var schema = GangwayException.IfUnmappable("there is no form for that type", () =>
            new Schemas(SchemaUse.Form).OfWhole(typeof(T), "value"));
        var result =
            await AskAsync("elicitation/create", Wire.Given(("message", message), ("requestedSchema", schema)));
        var action = Wire.Choice<ElicitAction>(result["action"]);
        if (action != ElicitAction.Accept)
        {
            return new Elicited<T>(action, default);
        }
        var content = (Members)result["content"]!;
        var value = Schemas.IsWrapped(typeof(T)) ? content["value"] : content;
        return new Elicited<T>(action,
            GangwayException.IfUnmappable("the answer cannot be read", () => (T?)Values.Read(typeof(T), value)));
    }

    /// <summary>Asks the client's model, and returns the text of its answer.</summary>
    /// <exception cref="GangwayException">The client does not support sampling, or gave no answer.</exception>
    public async Task<string> SampleAsync(string prompt, int maxTokens = 1000, string? systemPrompt = null)
    {
        Members[] messages = [new() { ["role"] = "user", ["content"] = Content.Text(prompt).Block() }];
        var result = await AskAsync("sampling/createMessage",
            Wire.Given(("messages", messages), ("maxTokens", maxTokens), ("systemPrompt", systemPrompt)));
        var blocks = result["content"] as List<object?> ?? [result["content"]];
        return string.Concat(blocks.Cast<Members>().Where(it => it["type"] is "text").Select(it => it["text"]));
    }

    /// <summary>Asks the client for its roots, which are the URIs of the folders that it works in.</summary>
    /// <exception cref="GangwayException">The client has no roots, or gave no answer.</exception>
    public async Task<IReadOnlyList<string>> ListRootsAsync() =>
        Wire.List((await AskAsync("roots/list"))["roots"], it => (string)((Members)it!)["uri"]!);

    /// <summary>
    /// Sends the client a request with MCP's own method name and parameters, and returns the client's result. Use this
    /// for a question that has no method here, such as an elicitation by URL.
    /// </summary>
    public async Task<IReadOnlyDictionary<string, object?>> AskAsync(string method, object? parameters = null) =>
        await _request.Ask(method, parameters);
}

/// <summary>What the user did with a form.</summary>
public enum ElicitAction
{
    /// <summary>The user filled the form in.</summary>
    Accept,

    /// <summary>The user said no.</summary>
    Decline,

    /// <summary>The user closed the form without a choice.</summary>
    Cancel,
}

/// <summary>The user's answer to a form.</summary>
public sealed class Elicited<T>
{
    internal Elicited(ElicitAction action, T? value) => (Action, Value) = (action, value);

    /// <summary>What the user did.</summary>
    public ElicitAction Action { get; }

    /// <summary>Whether the user filled the form in.</summary>
    public bool IsAccepted => Action == ElicitAction.Accept;

    /// <summary>What the user filled in, or the type's default if the user did not accept the form.</summary>
    public T? Value { get; }
}

/// <summary>How far a call has come, for a parameter of type <see cref="IProgress{T}"/>.</summary>
public readonly struct ProgressReport(double done, double total = 0, string? message = null)
{
    /// <summary>How much is done. The value should rise with each report.</summary>
    public double Done { get; } = done;

    /// <summary>How much there is in all, or 0 if that is not known.</summary>
    public double Total { get; } = total;

    /// <summary>What the tool is doing.</summary>
    public string? Message { get; } = message;
}
