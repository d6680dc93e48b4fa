//! What a running request asks of its client, and what the app is told of the client's response.
//!
//! A question stays the app's own text on its way out, so the fields of a form keep their order.

#![expect(
    deprecated,
    reason = "MCP has deprecated sampling and roots, and clients still have them"
)]

use std::sync::Arc;

use gangway_protocol::wire::{envelope, text};
use rmcp::model::{CreateMessageResult, ElicitResult, InputRequest, ListRootsResult};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::schema::Schema;

/// How many questions of one request may be open.
pub(crate) const MAX_QUESTIONS: usize = 64;

/// How many bytes a question's key may have.
const MAX_KEY: usize = 256;

/// One request that the app makes of the client: an elicitation, sampling or a list of roots.
#[derive(Clone)]
pub(crate) struct Question {
    /// The app's name for the question, under which its response comes back.
    pub(crate) key: String,
    pub(crate) method: String,
    /// The request's parameters, as the text of a JSON object.
    pub(crate) params: String,
    need: Need,
}

/// What a client has to be able to do.
#[derive(Clone)]
enum Need {
    /// Show a form with this schema.
    Form(Arc<Schema>),
    Url,
    Sampling,
    SamplingWithTools,
    Roots,
}

/// The client's result, or a sentence on why there is none.
pub(crate) type Response = Result<Value, String>;

impl Question {
    /// Reads an object with a request under each key, as MCP's `inputRequests`. The error is a clause.
    pub(crate) fn read_all(json: &str) -> Result<Vec<Self>, String> {
        let all: serde_json::Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| format!("the questions are not a JSON object: {error}"))?;
        if let Some(hazard) = text::hazard(json) {
            return Err(hazard.to_string());
        } else if all.is_empty() {
            return Err("there is no question".into());
        }
        // Outside its strings, a line break is only white space to JSON, and would end the message.
        let json = json.trim_ascii().replace(['\n', '\r'], " ");
        let read = |(key, request): (&String, &Value)| {
            let params = envelope::member(&json, key).and_then(|it| envelope::member(it, "params"));
            Self::read(key, request, params.filter(|it| it.starts_with('{')).unwrap_or("{}"))
        };
        all.iter().map(read).collect()
    }

    fn read(key: &str, request: &Value, params: &str) -> Result<Self, String> {
        if key.len() > MAX_KEY {
            return Err(format!("a key has more than {MAX_KEY} bytes"));
        }
        let given = &request["params"];
        let need = match InputRequest::deserialize(request) {
            Ok(InputRequest::Elicitation(_)) if given["mode"] == "url" => Need::Url,
            Ok(InputRequest::Elicitation(_)) => Need::Form(Arc::new(
                Schema::new(&given["requestedSchema"])
                    .map_err(|why| format!("the form's schema is not valid: {why}"))?,
            )),
            Ok(InputRequest::CreateMessage(_)) if given["tools"].is_null() => Need::Sampling,
            Ok(InputRequest::CreateMessage(_)) => Need::SamplingWithTools,
            Ok(InputRequest::ListRoots(_)) => Need::Roots,
            _ => return Err(what_it_needs(&request["method"]).into()),
        };
        let method = request["method"].as_str().unwrap_or_default().into();
        Ok(Self { key: key.into(), method, params: params.into(), need })
    }

    /// The capability that this question needs and the client lacks, with a sentence on that.
    pub(crate) fn lack(&self, client: &Value) -> Option<(Value, String)> {
        let (elicitation, sampling) = (&client["elicitation"], &client["sampling"]);
        let (has, needed, what) = match self.need {
            // A client that names neither mode has forms.
            Need::Form(_) => (
                elicitation["form"].is_object()
                    || elicitation.is_object() && elicitation["url"].is_null(),
                json!({"elicitation": {}}),
                "show the user a form (elicitation)",
            ),
            Need::Url => (
                elicitation["url"].is_object(),
                json!({"elicitation": {"url": {}}}),
                "send the user to a URL (elicitation)",
            ),
            Need::Sampling => {
                (sampling.is_object(), json!({"sampling": {}}), "ask its model (sampling)")
            }
            Need::SamplingWithTools => (
                sampling["tools"].is_object(),
                json!({"sampling": {"tools": {}}}),
                "give its model tools (sampling)",
            ),
            Need::Roots => (client["roots"].is_object(), json!({"roots": {}}), "list its roots"),
        };
        (!has).then(|| (needed, format!("This client cannot {what}.")))
    }

    /// Checks the client's result, so that the app gets only what it has asked for.
    pub(crate) fn check(&self, mut result: Value) -> Response {
        let read = match self.need {
            Need::Form(_) | Need::Url => ElicitResult::deserialize(&result).map(drop),
            Need::Roots => ListRootsResult::deserialize(&result).map(drop),
            _ => CreateMessageResult::deserialize(&result).map(drop),
        };
        read.map_err(|error| format!("The client's answer cannot be read: {error}."))?;
        if let Need::Form(schema) = &self.need
            && result["action"] == "accept"
        {
            if result["content"].is_null() {
                result["content"] = json!({});
            }
            let misfit = |faults| format!("The user's answer does not fit the form: {faults}.");
            schema.check(&result["content"]).map_err(misfit)?;
        }
        Ok(result)
    }
}

/// The text of MCP's `inputRequests`.
pub(crate) fn to_json(questions: &[Question]) -> String {
    let member = |Question { key, method, params, .. }: &Question| {
        format!(r#"{}:{{"method":"{method}","params":{params}}}"#, json!(key))
    };
    format!("{{{}}}", questions.iter().map(member).collect::<Vec<_>>().join(","))
}

/// The text for the app: under each key, an object with `result` or `error`.
pub(crate) fn responses_to_json(responses: Vec<(String, Response)>) -> String {
    let member = |(key, response)| match response {
        Ok::<Value, String>(result) => (key, json!({"result": result})),
        Err(words) => (key, json!({"error": words})),
    };
    Value::Object(responses.into_iter().map(member).collect()).to_string()
}

fn what_it_needs(method: &Value) -> &'static str {
    match method.as_str() {
        Some("elicitation/create") => {
            "an elicitation needs a message, and a URL or a form whose fields are strings, numbers, \
             booleans, choices of strings or lists of such choices"
        }
        Some("sampling/createMessage") => "sampling needs MCP's messages and maxTokens",
        _ => "the method must be elicitation/create, sampling/createMessage or roots/list",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = r#"{"k": {"method": "elicitation/create", "params": {"message": "?",
        "requestedSchema": {"type": "object", "required": ["z"],
        "properties": {"z": {"type": "integer", "minimum": 1}, "a": {"type": "string"}}}}}}"#;

    fn form() -> Question {
        Question::read_all(FORM).unwrap().remove(0)
    }

    #[test]
    fn a_question_goes_out_as_one_line_with_its_fields_in_order() {
        let text = to_json(&[form()]);
        assert!(!text.contains('\n') && text.find(r#""z":"#) < text.find(r#""a":"#), "{text}");
        let parse = |text| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(parse(&text), parse(FORM));
    }

    #[test]
    fn a_bad_question_is_refused_with_its_cause() {
        let nested = FORM.replace(r#""string""#, r#""object""#);
        let rows = [
            ("[]", "not a JSON object"),
            ("{}", "no question"),
            (r#"{"k": {"method": "ping"}}"#, "the method must be"),
            (r#"{"k": {"method": "sampling/createMessage"}}"#, "maxTokens"),
            (&nested, "whose fields are"),
        ];
        for (json, cause) in rows {
            let why = Question::read_all(json).err().unwrap();
            assert!(why.contains(cause), "{json}: {why}");
        }
    }

    #[test]
    fn a_form_needs_a_client_that_has_forms() {
        let lacks = |it: Value| form().lack(&json!({"elicitation": it})).is_some();
        assert!(!lacks(json!({})) && !lacks(json!({"form": {}, "url": {}})));
        assert!(lacks(Value::Null) && lacks(json!({"url": {}})));
    }

    #[test]
    fn only_an_accepted_answer_has_to_fit_the_form() {
        assert!(form().check(json!({"action": "decline"})).is_ok());
        assert!(form().check(json!({"action": "accept", "content": {"z": 1}})).is_ok());
        for content in [json!({"z": 0}), Value::Null] {
            let why = form().check(json!({"action": "accept", "content": content})).unwrap_err();
            assert!(why.contains("does not fit the form"), "{why}");
        }
        assert!(form().check(json!({"action": "maybe"})).is_err());
    }
}
