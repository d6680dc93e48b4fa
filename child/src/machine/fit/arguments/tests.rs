use proptest::prelude::*;
use serde_json::{Map, json};

use super::*;

/// What the app gets as the argument `a`, which has this schema, if the client sends `sent`.
fn repaired(schema: Value, sent: &str) -> String {
    let schema = json!({"type": "object", "properties": {"a": schema}});
    let arguments = format!(r#"{{"a":{sent}}}"#);
    let all = repair(&schema, &arguments, &[]).unwrap_or(arguments);
    envelope::member(&all, "a").unwrap_or("absent").to_owned()
}

#[test]
fn a_value_gets_its_one_valid_reading() {
    let of = |name: &str| json!({"type": name});
    let integers = json!({"type": "array", "items": of("integer")});
    let point = |x: &str| json!({"type": "object", "properties": {"x": of(x)}});
    let big = "123456789012345678901234567890";
    let rows = [
        (of("integer"), r#""5""#, "5"),
        (of("integer"), r#"" -5 ""#, "-5"),
        (of("integer"), &format!(r#""{big}""#), big),
        (of("integer"), r#""5.5""#, r#""5.5""#),
        (of("integer"), r#""9007199254740992.5""#, r#""9007199254740992.5""#),
        (of("integer"), r#""1.00000000000000000001""#, r#""1.00000000000000000001""#),
        (of("integer"), r#""150e-2""#, r#""150e-2""#),
        (of("integer"), r#""100e-2""#, "100e-2"),
        (of("integer"), r#""1.5E+1""#, "1.5E+1"),
        (of("integer"), r#""-0.0""#, "-0.0"),
        (of("integer"), r#""007""#, r#""007""#),
        (of("number"), r#""1.50""#, "1.50"),
        (of("number"), r#""1e999""#, r#""1e999""#),
        (of("boolean"), r#""true""#, "true"),
        (of("boolean"), r#""1""#, r#""1""#),
        (integers.clone(), r#""[1,\n2]""#, "[1, 2]"),
        (integers.clone(), r#""[\"1\", 2]""#, "[1,2]"),
        (integers.clone(), r#""[\"one\"]""#, r#""[\"one\"]""#),
        (integers.clone(), r#""5""#, r#""5""#),
        (point("integer"), r#""{\"x\": \"1\"}""#, r#"{"x": 1}"#),
        (json!({"anyOf": [integers, of("null")]}), r#"["1"]"#, "[1]"),
        (json!({"anyOf": [point("integer"), point("string")]}), r#"{"x":"1"}"#, r#"{"x":"1"}"#),
        (json!({"enum": [1, 2]}), r#""2""#, "2"),
        (of("string"), r#""5""#, r#""5""#),
        (json!({"type": ["string", "integer"]}), r#""5""#, r#""5""#),
        (json!({}), r#""5""#, r#""5""#),
        (of("string"), "null", "absent"),
        (of("integer"), r#""""#, "absent"),
        (json!({"enum": ["a"]}), r#""""#, "absent"),
        (of("string"), r#""""#, r#""""#),
        (json!({"type": ["string", "null"]}), "null", "null"),
        (json!({"type": "string", "nullable": true}), "null", "null"),
    ];
    for (schema, sent, expected) in rows {
        assert_eq!(repaired(schema.clone(), sent), expected, "{sent} for {schema}");
    }
}

#[test]
fn two_readings_are_none() {
    let pair = |x: &str, y: &str| json!({"properties": {"x": {"type": x}, "y": {"type": y}}});
    let schema = json!({"oneOf": [pair("integer", "string"), pair("string", "integer")]});
    assert_eq!(repair(&schema, r#"{"x":"1","y":"2"}"#, &[]), None);
}

#[test]
fn only_a_forbidden_argument_of_the_clients_own_is_dropped() {
    let mut schema = json!({"properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let (sent, added) = (r#"{"n":null,"wait":true,"typo":null}"#, &["wait"]);
    assert_eq!(repair(&schema, sent, added), None);
    schema["additionalProperties"] = false.into();
    assert_eq!(repair(&schema, sent, added).unwrap(), r#"{"n":null,"typo":null}"#);
    assert_eq!(repair(&schema, sent, &[]), None);
}

#[test]
fn a_schema_may_refer_to_itself() {
    let tree =
        json!({"type": "object", "properties": {"n": {"type": "integer"}, "below": {"$ref": "#"}}});
    let sent = r#"{"below":{"below":"{\"n\":\"1\"}"}}"#;
    assert_eq!(repair(&tree, sent, &[]).unwrap(), r#"{"below":{"below":{"n":1}}}"#);
    let itself = json!({"$ref": "#"});
    for endless in [itself.clone(), json!({"anyOf": [itself, itself]}), json!({"allOf": [itself]})]
    {
        assert_eq!(repair(&endless, r#"{"n":"1"}"#, &[]), None);
    }
    // Each level of this schema refers twice to the next, and so doubles the work.
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), json!({"allOf": [next, next]}))
    };
    let doubling = json!({"$ref": "#/$defs/0", "$defs": (0..40).map(level).collect::<Map<_, _>>()});
    assert_eq!(repair(&doubling, r#"{"n":"1"}"#, &[]), None);
}

#[test]
fn ordinary_arguments_need_no_schema() {
    let ordinary = r#"{"name":"5 \"n\" \\","day":"2027-01-02T10","points":[1.5,-2e3,true]}"#;
    assert!(!may_need_repair(ordinary, &[]));
}

const KEYS: [&str; 3] = ["a", "b", "c"];

/// Generates schemas. Unless `has_only_known_keywords` is set, some have keywords that a repair
/// does not read.
fn schemas(has_only_known_keywords: bool) -> impl Strategy<Value = Value> {
    let types = ["string", "integer", "number", "boolean", "null"];
    let mut leaves: Vec<_> = types.iter().map(|name| json!({"type": name})).collect();
    leaves.extend([
        json!({}),
        json!({"type": ["string", "integer"]}),
        json!({"enum": ["", 1, null]}),
    ]);
    leaves.extend([json!({"type": "integer", "minimum": 2}), json!({"minLength": 1})]);
    if !has_only_known_keywords {
        leaves.extend([json!({"not": {"type": "string"}}), json!({"pattern": "^1"})]);
        leaves.push(json!({"patternProperties": {"^a": {}}, "additionalProperties": false}));
    }
    prop::sample::select(leaves).prop_recursive(3, 12, 3, |inner| {
        let several = prop::collection::vec(inner.clone(), 1..3);
        prop_oneof![
            (several.clone(), 0..3_usize, any::<bool>()).prop_map(|(all, required, is_open)| {
                let properties: Map<_, _> = KEYS.map(String::from).into_iter().zip(all).collect();
                json!({"type": "object", "properties": properties, "required": KEYS[..required], "additionalProperties": is_open})
            }),
            inner.clone().prop_map(|items| json!({"type": "array", "items": items})),
            (several.clone(), inner).prop_map(|(first, rest)| json!({"prefixItems": first, "items": rest})),
            several.clone().prop_map(|all| json!({"anyOf": all})),
            several.prop_map(|all| json!({"allOf": all})),
        ]
    })
}

/// Generates values, of which any part may have been written as a string.
fn values() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, 1, 5, 1.5, "", "x", "1", "5", "true", "null", [], {}]);
    let leaves = prop::sample::select(leaves.as_array().unwrap().clone());
    leaves.prop_recursive(3, 8, 2, |inner| {
        let several = prop::collection::vec(inner.clone(), 1..3);
        prop_oneof![
            several.clone().prop_map(Value::from),
            several.prop_map(|all| KEYS.into_iter().zip(all).collect()),
            inner.prop_map(|value| value.to_string().into()),
        ]
    })
}

fn for_argument(schema: Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}})
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn valid_arguments_are_never_changed(schema in schemas(false), all in prop::collection::vec(values(), 30)) {
        let schema = for_argument(schema);
        let validator = jsonschema::validator_for(&schema).unwrap();
        for sent in all.into_iter().map(|a| json!({"a": a})).filter(|it| validator.is_valid(it)) {
            prop_assert_eq!(repair(&schema, &sent.to_string(), &["b"]), None, "{}", sent);
        }
    }

    /// The argument comes as one string, so it is repaired as a whole or not at all.
    #[test]
    fn a_repair_fits_the_schema(schema in schemas(true), all in prop::collection::vec(values(), 30)) {
        let schema = for_argument(schema);
        let validator = jsonschema::validator_for(&schema).unwrap();
        for meant in all {
            let sent = json!({"a": meant.to_string()});
            match repair(&schema, &sent.to_string(), &[]) {
                Some(got) => {
                    prop_assert!(validator.is_valid(&serde_json::from_str(&got).unwrap()), "{} became {}", sent, got);
                    prop_assert_eq!(repair(&schema, &got, &[]), None);
                }
                None => {
                    let was_readable = !meant.is_string() && validator.is_valid(&json!({"a": meant}));
                    prop_assert!(validator.is_valid(&sent) || !was_readable, "{} was left", sent);
                }
            }
        }
    }
}
