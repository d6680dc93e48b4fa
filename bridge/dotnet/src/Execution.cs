namespace Gangway;

/// <summary>
/// One run of a handler, from its arguments to its reply. Whatever the app's code throws fails only this call. Only the
/// task that the tool awaits refers to this object. So if the app drops that task, the object is collected, and its
/// finalizer fails the call.
/// </summary>
internal sealed class Execution(Handler handler, Call call, Request request, Listeners listeners)
{
    private Task<Reply>? _run;

    ~Execution()
    {
        request.End(Reply.Error($"{call.Name} began, but the app dropped the task that was to finish it."));
    }

    public async Task RunAsync(Members arguments, Func<Call, Func<Task>, Task>? around)
    {
        Reply reply;
        try
        {
            var bound = handler.Bind(call, arguments);
            if (handler.Writes && around is not null)
            {
                await around(call, () => _run ??= RunUnlessCancelled(bound));
                reply = await (_run
                    ?? throw new ToolException($"{call.Name} did not run, since AroundWrites did not start it."));
            }
            else
            {
                reply = await Run(bound);
            }
        }
        catch (UnmappableException cause)
        {
            reply = Reply.Error($"{call.Name} did not run: {cause.Message}.");
        }
        catch (OperationCanceledException) when (request.IsCancelled)
        {
            reply = Reply.Error("The call was cancelled.");
        }
        catch (Exception cause)
        {
            reply = Reply.Error(GangwayException.Describe(cause));
            listeners.Report("GANGWAY_TOOL_FAILED", $"{call.Name} failed", cause, clientKnows: true);
        }
        request.End(reply);
        GC.SuppressFinalize(this);
    }

    /// <summary>Runs the tool for AroundWrites, unless the call was cancelled while that hook was waiting.</summary>
    private Task<Reply> RunUnlessCancelled(object?[] bound) =>
        request.IsCancelled ? Task.FromException<Reply>(new OperationCanceledException()) : Run(bound);

    /// <summary>
    /// Calls the method, and turns its result into a reply. Both steps happen inside AroundWrites, since a lazy
    /// sequence does the tool's work only when it is written.
    /// </summary>
    private async Task<Reply> Run(object?[] bound)
    {
        var result = await handler.InvokeAsync(bound);
        try
        {
            return Reply.Of(handler.List, result);
        }
        catch (UnmappableException cause)
        {
            if (cause.InnerException is { } thrown)
            {
                listeners.Report("GANGWAY_TOOL_FAILED", $"{call.Name} failed", thrown, clientKnows: true);
            }
            return Reply.Error($"{call.Name} ran, but its result cannot be sent: {cause.Message}.");
        }
    }
}
