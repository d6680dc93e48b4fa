//! However a request is spelled, the gate judges what the app's parser would see.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::oracle::{check, fuzz, tools_run_by};
use crate::model::rights::Permission;

fn object(
    members: impl Strategy<Value = Vec<(&'static str, String)>>,
) -> impl Strategy<Value = String> {
    let gap = select(&["", "", " ", "\t", "\r"][..]);
    (members.prop_shuffle(), gap, any::<bool>()).prop_map(|(members, gap, escape)| {
        let spell = |(key, value): &(&str, String)| match escape && key.is_ascii() {
            true => format!("\"\\u{:04x}{}\":{gap}{value}{gap}", key.as_bytes()[0], &key[1..]),
            false => format!("{gap}\"{key}\"{gap}:{gap}{value}{gap}"),
        };
        format!("{{{}}}", members.iter().map(spell).collect::<Vec<_>>().join(","))
    })
}

fn spellings() -> impl Strategy<Value = String> {
    const SMUGGLED: &str =
        r#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"write"}}"#;
    let text = |choices: &'static [&'static str]| select(choices).prop_map(String::from);
    let name = || {
        text(&[
            r#""read""#,
            r#""read""#,
            r#""re\u0061d""#,
            r#""write""#,
            r#""\u0077rite""#,
            r#""read\u0000""#,
            r#"["write"]"#,
        ])
    };
    let method = || {
        text(&[
            r#""tools/call""#,
            r#""tools/call""#,
            r#""tools\/call""#,
            r#""Tools/Call""#,
            r#""tools/call\u0000""#,
            r#""ping""#,
        ])
    };
    let params = move || {
        let extra = prop_oneof![
            (select(&["name", "Name", "NAME", "name\\u0000x", "other"][..]), name()),
            (Just("arguments"), Just(SMUGGLED.to_owned())),
        ];
        object(
            (name(), prop::option::of(extra))
                .prop_map(|(name, extra)| [("name", name)].into_iter().chain(extra).collect()),
        )
    };
    let extra = prop_oneof![
        (select(&["method", "Method"][..]), method()),
        (select(&["params", "paramſ", "PARAMS"][..]), params()),
    ];
    let id = prop::option::weighted(0.8, Just(("id", "1".to_owned())));
    let members = (method(), params(), id, prop::option::weighted(0.3, extra)).prop_map(
        |(method, params, id, extra)| {
            let usual = [("jsonrpc", r#""2.0""#.into()), ("method", method), ("params", params)];
            usual.into_iter().chain(id).chain(extra).collect()
        },
    );
    (object(members), select(&["@", "@", "@", "@", "[@]", "@@", " @ "][..]))
        .prop_map(|(line, form)| form.replace('@', &line))
}

#[test]
fn no_spelling_gets_another_tool_past_the_gate() {
    let config = ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let (passed, hostile) = (Cell::new(0), Cell::new(0));
    let modes = select(&[Permission::Observe, Permission::Confirm, Permission::Auto][..]);
    let outcome = TestRunner::new(config).run(&(spellings(), modes), |(request, permission)| {
        passed.set(passed.get() + usize::from(check(request.as_bytes(), permission)));
        hostile.set(hostile.get() + usize::from(tools_run_by(&request).contains(&"write".into())));
        Ok(())
    });
    outcome.unwrap();
    assert!(passed.get() > 100 && hostile.get() > 100, "{passed:?} passed, {hostile:?} hostile");
}

#[test]
fn calls_that_share_an_id_are_judged_one_by_one() {
    let call = |name| {
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{name}"}}}}"#)
    };
    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;
    fuzz([call("read"), call("write")].join("\n").as_bytes());
    fuzz([call("write"), cancel.into(), call("other")].join("\n").as_bytes());
}

#[test]
fn the_fuzzers_seeds_pass_the_bridges_checks() {
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fuzz/seeds"));
    let read = |seed: std::io::Result<std::fs::DirEntry>| std::fs::read(seed?.path());
    let inputs: Vec<_> = seeds.unwrap().map(|seed| read(seed).unwrap()).collect();
    assert!(!inputs.is_empty());
    inputs.iter().for_each(|input| crate::fuzz::all(input));
}
