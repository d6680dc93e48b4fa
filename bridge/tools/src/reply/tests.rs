//! What each kind of reply becomes, for each kind of request.

use super::*;
use crate::structure;

fn answer(
    list: List,
    kind: ReplyKind,
    data: &[u8],
    mime_type: Option<&str>,
) -> Result<Answer, String> {
    let item = match list {
        List::Resources => r#"{"name": "a", "uri": "a:a"}"#,
        _ => r#"{"name": "a"}"#,
    };
    Reply { kind, data, mime_type }.answer(&Offer::read(list, item).unwrap())
}

/// A tool's content blocks, and the text of its structured content.
fn tool(kind: ReplyKind, data: &str, mime_type: Option<&str>) -> (Value, Option<String>) {
    let Ok(Answer::Tool(mut result)) = answer(List::Tools, kind, data.as_bytes(), mime_type) else {
        panic!("{data} gave no result");
    };
    (json!(result.content), structure::take(&mut result))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[test]
fn a_tool_gives_text_an_image_or_nothing() {
    assert_eq!(tool(ReplyKind::Text, "[1]", None), (json!([text("[1]")]), None));
    assert_eq!(tool(ReplyKind::Json, " null ", None), (json!([]), None));
    let image = json!([{"type": "image", "data": "YWJj", "mimeType": "image/png"}]);
    assert_eq!(tool(ReplyKind::Bytes, "abc", Some("image/png")), (image, None));
}

#[test]
fn structured_content_keeps_its_order_and_digits_on_one_line() {
    let given = "{\"z\":1180591620717411303425,\r\n\"a\":1.50}";
    let kept = Some(r#"{"z":1180591620717411303425,  "a":1.50}"#.to_owned());
    assert_eq!(tool(ReplyKind::Json, given, None), (json!([text(given)]), kept.clone()));
    let whole = format!(r#"{{"structuredContent": {given}, "content": [{}]}}"#, text("Done."));
    assert_eq!(tool(ReplyKind::Result, &whole, None), (json!([text("Done.")]), kept));
}

#[test]
fn a_resource_has_the_type_of_its_reply_or_else_of_its_declaration_or_else_of_its_kind() {
    let contents = |declared: Option<&str>, kind, mime_type| {
        let item = json!({"name": "a", "uri": "a:a", "mimeType": declared});
        let offer = Offer::read(List::Resources, &item.to_string()).unwrap();
        match (Reply { kind, data: b"123", mime_type }).answer(&offer) {
            Ok(Answer::Resource(result)) => json!(result.contents[0]),
            _ => panic!("{kind:?} gave no contents"),
        }
    };
    let blob = json!({"uri": "a:a", "blob": "MTIz", "mimeType": "application/octet-stream"});
    assert_eq!(contents(None, ReplyKind::Bytes, None), blob);
    let plain = json!({"uri": "a:a", "text": "123", "mimeType": "text/plain"});
    assert_eq!(contents(None, ReplyKind::Text, None), plain);
    assert_eq!(contents(None, ReplyKind::Json, None)["mimeType"], "application/json");
    assert_eq!(contents(Some("a/b"), ReplyKind::Text, None)["mimeType"], "a/b");
    assert_eq!(contents(Some("a/b"), ReplyKind::Text, Some("c/d"))["mimeType"], "c/d");
}

#[test]
fn a_prompt_is_one_message_of_the_user_unless_it_is_an_array() {
    let messages = |kind, data: &str| match answer(List::Prompts, kind, data.as_bytes(), None) {
        Ok(Answer::Prompt(result)) => json!(result.messages),
        _ => panic!("{data} gave no messages"),
    };
    assert_eq!(messages(ReplyKind::Text, "Hi"), json!([{"role": "user", "content": text("Hi")}]));
    let given = json!([{"role": "assistant", "content": text("Hello")}]);
    assert_eq!(messages(ReplyKind::Json, &given.to_string()), given);
}

#[test]
fn a_failure_keeps_its_words_for_every_kind_of_request() {
    for list in [List::Tools, List::Resources, List::Prompts] {
        let error = answer(list, ReplyKind::Error, b"No scene.", None).unwrap().into_error();
        assert_eq!((&*error.message, error.data), ("No scene.", None));
    }
}

#[test]
fn a_reply_that_no_client_could_use_is_refused_with_its_cause() {
    let rows: [(_, _, &[u8], _); 7] = [
        (List::Tools, ReplyKind::Text, b"\xff", "it is not UTF-8"),
        (List::Tools, ReplyKind::Json, b"NaN", "it is not JSON"),
        (List::Tools, ReplyKind::Json, b"[1e999]", "a number is out of range"),
        (List::Tools, ReplyKind::Json, br#""\ud83d""#, "half of a surrogate pair"),
        (List::Tools, ReplyKind::Bytes, b"abc", "the MIME type of an image or a sound"),
        (List::Resources, ReplyKind::Result, b"{}", "it is not the result of a resource"),
        (List::Prompts, ReplyKind::Json, b"[1]", "it is not the result of a prompt"),
    ];
    for (list, kind, data, cause) in rows {
        let why = answer(list, kind, data, None).err().unwrap();
        assert!(why.contains(cause), "{why}");
    }
}

/// The result of a tool whose output has a `result` of this schema, with its structured content.
fn typed(schema: Value, kind: ReplyKind, data: &str) -> Result<(Value, Option<String>), String> {
    let output =
        json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
    let offer =
        Offer::read(List::Tools, &json!({"name": "a", "outputSchema": output}).to_string())?;
    match (Reply { kind, data: data.as_bytes(), mime_type: Some("image/png") }).answer(&offer)? {
        Answer::Tool(mut result) => Ok((json!(result.content), structure::take(&mut result))),
        _ => panic!("{data} gave no result"),
    }
}

#[test]
fn a_result_has_to_fit_the_output_schema_unless_it_is_an_error() {
    let string = |kind, data| typed(json!({"type": "string"}), kind, data);
    let fitting = Some(r#"{"result":"a"}"#.to_owned());
    assert_eq!(string(ReplyKind::Text, "a"), Ok((json!([text("a")]), fitting.clone())));
    assert_eq!(string(ReplyKind::Json, r#""a""#).unwrap().1, fitting);
    assert_eq!(string(ReplyKind::Result, r#"{"content": [], "isError": true}"#).unwrap().1, None);
    let rows = [
        (ReplyKind::Json, "1", r#""result" must be a string"#),
        (ReplyKind::Json, "null", r#""result" must be a string"#),
        (ReplyKind::Json, "{}", r#""result" is a required property"#),
        (ReplyKind::Result, r#"{"structuredContent": {"result": 1}}"#, "must be a string"),
        (ReplyKind::Result, r#"{"content": []}"#, "no structured content"),
        (ReplyKind::Bytes, "abc", "no structured content"),
    ];
    for (kind, data, cause) in rows {
        let why = string(kind, data).unwrap_err();
        assert!(why.contains(cause), "{data}: {why}");
    }
}

#[test]
fn a_whole_result_may_be_only_its_content_or_only_its_structure() {
    let blocks = json!([text("Front"), {"type": "image", "data": "YWJj", "mimeType": "image/png"}]);
    assert_eq!(tool(ReplyKind::Result, &blocks.to_string(), None), (blocks, None));
    let structured = tool(ReplyKind::Result, r#"{"structuredContent": {"a":1}}"#, None);
    assert_eq!(structured, (json!([text(r#"{"a":1}"#)]), Some(r#"{"a":1}"#.into())));
}

#[test]
fn a_large_value_is_sent_once() {
    let large = json!(["x".repeat(5_300_000)]).to_string();
    assert!(tool(ReplyKind::Json, &large, None) == (json!([text(&large)]), None));
    let (content, structure) = typed(json!({}), ReplyKind::Json, &large).unwrap();
    assert!(content.to_string().len() < 200);
    assert!(structure == Some(format!(r#"{{"result":{large}}}"#)));
}
