//! A resource template, and the arguments that it finds in a URI.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

/// The key in a template's `_meta` for the variables that may be any path.
const ANY_PATH: &str = "gangway/anyPath";

/// The forms of RFC 6570 that can be read back from a URI.
const FORMS: &str = "{name}, {+name}, {name*}, {/name}, {/name*}, {.name} and a last {?a,b}";

pub(crate) struct Template {
    /// The pattern of the template's URIs. It has one group for each name of `in_path`, and then
    /// one for the query if `in_query` has any names.
    pattern: Regex,
    in_path: Vec<String>,
    in_query: Vec<String>,
    any_path: Value,
    /// The schema of each variable, if the app has given any.
    properties: Value,
}

impl Template {
    /// Reads a URI template, with its item's `_meta` and the schema of its variables. The error is
    /// a clause.
    pub(crate) fn read(text: &str, meta: &Value, schema: &Value) -> Result<Self, String> {
        let unreadable = || format!("a URI template may have only {FORMS}, unlike {text:?}");
        let (mut pattern, mut in_path, mut in_query) = (String::new(), Vec::new(), Vec::new());
        let mut rest = text;
        while let Some((literal, after)) = rest.split_once('{') {
            let (expression, after) = after.split_once('}').ok_or_else(unreadable)?;
            pattern += &regex::escape(literal);
            rest = after;
            if let Some(names) = expression.strip_prefix('?').filter(|_| rest.is_empty()) {
                in_query = names.split(',').map(String::from).collect();
                pattern += r"(?:\?([^#]*))?";
                continue;
            }
            let is_long = expression.starts_with('+') || expression.ends_with('*');
            let name = expression.strip_suffix('*').unwrap_or(expression);
            let bare = name.strip_prefix(['+', '/', '.']).unwrap_or(name);
            pattern += &regex::escape(name[..name.len() - bare.len()].trim_matches('+'));
            pattern += if is_long { "(.+?)" } else { "([^/?#]+)" };
            in_path.push(bare.to_owned());
        }
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        let names: std::collections::BTreeSet<_> = in_path.iter().chain(&in_query).collect();
        if rest.contains('}') || !names.iter().copied().all(is_name) {
            return Err(unreadable());
        } else if names.len() < in_path.len() + in_query.len() {
            return Err(format!("{text:?} has a variable twice"));
        }
        check_parameters(text, &in_path, &in_query, schema)?;
        let pattern = format!("^{pattern}{}$", regex::escape(rest));
        let pattern = Regex::new(&pattern).map_err(|error| error.to_string())?;
        let (any_path, properties) = (meta[ANY_PATH].clone(), schema["properties"].clone());
        Ok(Self { pattern, in_path, in_query, any_path, properties })
    }

    /// The arguments in the URI, if it has this template's form. The error is a clause.
    pub(crate) fn arguments(&self, uri: &str) -> Option<Result<Map<String, Value>, String>> {
        let groups = self.pattern.captures(uri)?;
        let mut texts = groups.iter().skip(1).map(|group| group.map_or("", |it| it.as_str()));
        let in_path: Vec<_> = self.in_path.iter().map(String::as_str).zip(&mut texts).collect();
        let pairs = texts.flat_map(|query| query.split('&')).filter_map(|it| it.split_once('='));
        let in_query = pairs.filter(|(name, _)| self.in_query.iter().any(|it| it == name));
        let read = |(name, text): (&str, &str)| Ok((name.into(), self.value(name, text)?));
        Some(in_path.into_iter().chain(in_query).map(read).collect())
    }

    fn value(&self, name: &str, text: &str) -> Result<Value, String> {
        let text = percent_decode_str(text).decode_utf8();
        let text = text.map_err(|_| format!("{name:?} is not UTF-8"))?;
        let may_be_any = self.any_path.as_array().is_some_and(|all| all.contains(&name.into()));
        if leaves_its_folder(&text) && !may_be_any {
            return Err(format!("{name:?} must not be an absolute path, or have a .. or a NUL"));
        }
        let is_text = takes_text(&self.properties[name]);
        let scalar = |it: &Value| it.is_number() || it.is_boolean();
        let read = (!is_text).then(|| serde_json::from_str(&text).ok().filter(scalar));
        Ok(read.flatten().unwrap_or_else(|| text.into()))
    }
}

/// Refuses a schema that some URI of the template could never fit. The error is a clause.
fn check_parameters(
    text: &str,
    in_path: &[String],
    in_query: &[String],
    schema: &Value,
) -> Result<(), String> {
    let is_refused = |name: &&String| {
        schema["additionalProperties"] == false && schema["properties"].get(name).is_none()
    };
    if let Some(name) = in_path.iter().chain(in_query).find(is_refused) {
        return Err(format!("{text} has the variable '{name}'; give the function that parameter"));
    }
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !in_path.iter().any(|it| it == name)) {
        Some(name) if in_query.iter().any(|it| it == name) => {
            Err(format!("a URI may leave out its query; give the parameter '{name}' a default"))
        }
        Some(name) => {
            Err(format!("{text} has no variable '{name}'; add it, or remove that parameter"))
        }
        None => Ok(()),
    }
}

/// Whether an app that joins this text to a folder could get a file outside of it.
fn leaves_its_folder(text: &str) -> bool {
    let has_drive = matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    has_drive
        || text.starts_with(['/', '\\'])
        || text.contains('\0')
        || text.split(['/', '\\']).any(|part| part == "..")
}

/// Whether a schema's type lets a value stay a string.
fn takes_text(schema: &Value) -> bool {
    match (&schema["type"], &schema["anyOf"]) {
        (Value::String(kind), _) => kind == "string",
        (Value::Array(kinds), _) => kinds.contains(&"string".into()),
        (_, Value::Array(options)) => options.iter().any(takes_text),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn find(template: &str, uri: &str) -> Option<Result<Value, String>> {
        let number = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
        let schema = json!({"properties": {"n": number}});
        let template = Template::read(template, &json!({ANY_PATH: ["free"]}), &schema).unwrap();
        template.arguments(uri).map(|found| found.map(Value::Object))
    }

    #[test]
    fn a_uri_gives_its_arguments_decoded_and_typed() {
        let rows = [
            ("a://{x}/{n}", "a://1/2", json!({"x": "1", "n": 2})),
            ("a://{x}.txt", "a://caf%C3%A9%2Fb.c.txt", json!({"x": "café/b.c"})),
            ("a://{+x}", "a://b/c", json!({"x": "b/c"})),
            ("a://{x*}{?n,y}", "a://b/c?other=1&n=3", json!({"x": "b/c", "n": 3})),
            ("a://b{/x}{?n}", "a://b/c", json!({"x": "c"})),
            ("a://{+free}", "a:///b/../c", json!({"free": "/b/../c"})),
        ];
        for (template, uri, arguments) in rows {
            assert_eq!(find(template, uri), Some(Ok(arguments)), "{uri}");
        }
        for uri in ["a://", "a://b/c.txt", "a://bxtxt", "xa://b.txt"] {
            assert_eq!(find("a://{x}.txt", uri), None, "{uri}");
        }
    }

    #[test]
    fn a_value_that_could_leave_a_folder_is_refused() {
        for value in ["..", "%2E%2E%2Fb", "b/../../c", "/etc", "%5Cb", "C:b", "b%00", "%FF"] {
            assert!(find("a://{+x}", &format!("a://{value}")).unwrap().is_err(), "{value}");
        }
        assert!(find("a://{x}", "a://v1..v2").unwrap().is_ok());
    }

    #[test]
    fn a_template_that_cannot_be_read_back_is_refused() {
        for text in ["a://{", "a://}", "a://{}", "a://{x:3}", "a://{?x}/b", "a://{x}/{x}"] {
            assert!(Template::read(text, &Value::Null, &Value::Null).is_err(), "{text}");
        }
    }
}
