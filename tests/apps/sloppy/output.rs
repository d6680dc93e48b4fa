//! How the server writes a message.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::habit::Habit;

/// The letter at the end of each text, which some habits replace.
pub(crate) const LAST_LETTER: &str = "é";

/// A number in each call's result, which a habit may replace with NaN.
pub(crate) const MEASURE: f64 = 0.125;

pub(crate) fn print(bytes: impl AsRef<[u8]>) {
    let mut out = io::stdout().lock();
    if out.write_all(bytes.as_ref()).and_then(|()| out.flush()).is_err() {
        std::process::exit(0);
    }
}

pub(crate) fn begin(habit: Habit) {
    match habit {
        Habit::Banner => print("Sloppy 1.0 is ready.\n\n\n"),
        Habit::Bom => print("\u{feff}"),
        _ => {}
    }
}

/// Logs a line that the server has read, if that is its habit.
pub(crate) fn input(habit: Habit, line: &str, message: &Value) {
    let spaced = |value: &Value| value.to_string().replace("\":", "\": ");
    let is_answer = message["method"].is_null();
    match habit {
        Habit::LogsInput => print(format!("received: {}\n", spaced(message))),
        Habit::EchoesInput => print(format!("{line}\n")),
        Habit::EchoesAnswers if is_answer => print(format!("{line}\n")),
        Habit::RespellsAnswers if is_answer => {
            let (key, absent) = match message.get("result") {
                Some(_) => ("result", "_meta"),
                None => ("error", "data"),
            };
            let mut body = message[key].clone();
            body[absent] = Value::Null;
            let (body, id) = (spaced(&body), &message["id"]);
            print(format!("{{ \"{key}\": {body}, \"jsonrpc\": \"2.0\", \"id\": {id} }}\n"));
        }
        _ => {}
    }
}

/// An id of the client's, as the server gives it back.
pub(crate) fn id(habit: Habit, id: &Value) -> Value {
    match (habit, id.as_i64()) {
        (Habit::QuotesIds, Some(number)) => number.to_string().into(),
        (Habit::FloatIds, Some(number)) => (number as f64).into(),
        _ => id.clone(),
    }
}

pub(crate) fn result(habit: Habit, request: &Value, result: Value) {
    let mut reply = json!({"jsonrpc": "2.0", "id": id(habit, &request["id"]), "result": result});
    match habit {
        Habit::NullError => reply["error"] = Value::Null,
        Habit::NullMeta if reply["result"]["_meta"].is_null() => {
            reply["result"]["_meta"] = Value::Null;
        }
        Habit::ExtraMember => reply["elapsed"] = 1.into(),
        Habit::Batches => reply = json!([reply]),
        Habit::AnswersTwice => message(habit, &reply),
        _ => {}
    }
    message(habit, &reply);
}

pub(crate) fn error(habit: Habit, request: &Value, code: i64, text: &str) {
    let error = json!({"code": code, "message": text});
    message(habit, &json!({"jsonrpc": "2.0", "id": id(habit, &request["id"]), "error": error}));
}

pub(crate) fn message(habit: Habit, message: &Value) {
    let line = format!("{message}\n");
    match habit {
        Habit::CutText => print(line.replace(LAST_LETTER, r"\ud83d")),
        Habit::Latin1 => print(line.chars().map(|letter| letter as u8).collect::<Vec<_>>()),
        Habit::NotANumber => print(line.replace(&MEASURE.to_string(), "NaN")),
        Habit::Crlf => print(format!("{message}\r\n")),
        Habit::LogsOutput => print(format!("sending: {line}{line}")),
        Habit::LogsSent => print(format!("{line}sent: {line}")),
        Habit::JsonLog => print(format!("{}\n{line}", json!({"level": 30, "id": message["id"]}))),
        Habit::ContentLength => {
            print(format!("Content-Length: {}\r\n\r\n{message}", line.len() - 1));
        }
        Habit::Pretty => print(format!("{message:#}\n")),
        _ => print(line),
    }
}
