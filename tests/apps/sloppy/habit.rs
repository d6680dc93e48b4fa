//! The habits that the server can have. Each is taken from a report against a real server.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Habit {
    /// Has no habit
    Tidy,

    /// Ignores a request whose id is a string
    IntegerIds,
    /// Gives the id 7 back as "7", also as a progress token and a subscription id
    QuotesIds,
    /// Gives the id 7 back as 7.0
    FloatIds,
    /// Writes each reply twice
    AnswersTwice,
    /// Answers a notification with an empty result and a null id
    AnswersNotifications,
    /// Answers a notification with an error and a null id
    RefusesNotifications,
    /// Answers a notification with a result and no id
    AnswersWithoutId,
    /// Answers a notification with an error that is only a string
    ScoldsNotifications,

    /// Writes a null `error` beside each result
    NullError,
    /// Writes a null `_meta` and a null `nextCursor`
    NullMeta,
    /// Writes a member of its own beside each result
    ExtraMember,
    /// Writes each reply as a batch of one
    Batches,

    /// Lists one tool to a page, and the first cursor is ""
    RealEmptyCursor,
    /// Ends its list with the cursor "", and starts over when it gets that
    EmptyCursor,
    /// Ends its list with the cursor "", and refuses that
    RefusedCursor,
    /// Ends its list with a cursor, and has null for the tools there
    NullLastPage,
    /// Shuffles its tools, and reports a change twice after each list
    RepeatsListChanged,
    /// Lists no tools
    NoTools,
    /// Lists 12 MB of tools, on 12 pages
    ManyTools,
    /// Marks no tool as read-only
    NoHints,
    /// Has a member `tools` in the result of each call
    ToolsInResults,

    /// Speaks only 2024-11-05
    Oldest,
    /// Leaves `server/discover` and every other method that it lacks unanswered
    IgnoresUnknown,
    /// Declares prompts and resources, and leaves their lists unanswered
    SilentLists,
    /// Logs and pings before it answers `initialize`
    TalksEarly,

    /// Ends its texts with half a surrogate pair
    CutText,
    /// Writes its texts in Latin-1
    Latin1,
    /// Writes NaN in the result of each call
    NotANumber,

    /// Prints a banner and blank lines
    Banner,
    /// Ends its lines with CRLF
    Crlf,
    /// Begins its output with a byte order mark
    Bom,
    /// Prints each message that it reads, serialised again
    LogsInput,
    /// Prints each line that it reads, unchanged and with no label
    EchoesInput,
    /// Prints each of the client's answers, unchanged and with no label
    EchoesAnswers,
    /// Prints each of the client's answers with no label, other spacing, another order and nulls
    RespellsAnswers,
    /// Prints a draft of a call's reply behind a label, `delay` milliseconds before the true one
    LogsDrafts,
    /// Prints each message before it writes it
    LogsOutput,
    /// Prints each message after it has written it
    LogsSent,
    /// Prints the reply of another server, with the call's id, before its own
    LogsUpstream,
    /// Prints a log in JSON
    JsonLog,
    /// Frames its messages with `Content-Length` headers
    ContentLength,
    /// Pretty-prints its messages
    Pretty,
}
