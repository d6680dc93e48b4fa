//! What `doctor` says of a server's bad habits. No I/O.

use gangway_protocol::lenient::Habit;

/// The finding and its remedy.
pub(super) fn describe(habit: Habit) -> (String, &'static str) {
    let (what, remedy) = match habit {
        Habit::NothingCallable => {
            let detail =
                "clients are in observe mode, and no tool has readOnlyHint, so none can run";
            let remedy = "Change the mode in the app, or have its author mark the read-only tools.";
            return (detail.into(), remedy);
        }
        Habit::StrayText => (
            "writes other text than MCP to its output",
            "The app's author has to send its log to stderr.",
        ),
        Habit::ContentLength => (
            "puts a Content-Length header before each message",
            "The app's author has to write each message as one line, with no header.",
        ),
        Habit::ChangesIdType => (
            "changes the type of ids, as from 7 to \"7\"",
            "The app's author has to give each id back as it came.",
        ),
        Habit::AnswersNotifications => (
            "answers notifications",
            "The app's author has to leave a message without an id unanswered.",
        ),
        Habit::NullMembers => (
            "writes null or another filler for members of a message that should be absent",
            "The app's author has to leave those members out.",
        ),
        Habit::NotUtf8 => (
            "writes text that is not UTF-8, so some letters are lost",
            "The app's author has to set the encoding of its output to UTF-8.",
        ),
        Habit::Batches => (
            "writes messages in batches",
            "The app's author has to write each message on a line of its own.",
        ),
        Habit::EndlessCursor => (
            "has a nextCursor on the last page of its tools",
            "The app's author has to leave nextCursor out there; even \"\" is a cursor.",
        ),
        Habit::RepeatsListChanged => (
            "sends list_changed whenever it is asked for its tools",
            "The app's author has to send that only when the tools have changed.",
        ),
    };
    (format!("the server {what}; Gangway copes, but a client may not"), remedy)
}
