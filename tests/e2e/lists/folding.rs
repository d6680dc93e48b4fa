//! The tools that a client gets in place of a long list, and the lists that it gets unchanged.

use gangway_protocol::link::handshake::Role;
use gangway_tests::Scratch;
use gangway_tests::wire::{Era, assert_fails, initialize, names, text, tools_but_job};
use serde_json::{Value, json};

use crate::{Client, FOLDED, Studio, cases, tools};

#[test]
fn five_hundred_tools_cost_under_six_kilobytes_and_each_can_be_found_and_called() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(500));
    for case in cases() {
        let mut client = studio.client(&scratch, case, &["--fit", "opencode"]);
        let list = client.list(json!({}));
        assert_eq!(tools_but_job(&list), FOLDED);
        assert!(list.to_string().len() < 6000 && list["result"].get("nextCursor").is_none());
        let description = list["result"]["tools"][0]["description"].as_str().unwrap();
        assert!(description.contains("500 tools") && description.contains("camera"), "{list}");

        assert_eq!(client.find("exporting the states of sounds")[0], tools(500)[499]);
        assert_eq!(client.find("get_light_tag")[0]["name"], "get_light_tag");
        assert_eq!(client.find("zebra"), [Value::Null; 0]);
        let ran = client.through("gangway_call", "export_sound_state");
        assert_eq!(text(&ran), r#"export_sound_state {"size":5}"#);
        let ran = client.through("gangway_look", "get_sound_state");
        assert_eq!(text(&ran), r#"get_sound_state {"size":5}"#);
        // The call is unwrapped first, so its arguments are repaired by the schema of its own tool.
        let sloppy = json!({"tool": "get_sound_state", "arguments": {"size": "5"}});
        for wrapper in ["gangway_call", "gangway_look"] {
            assert_eq!(text(&client.call(wrapper, sloppy.clone())), text(&ran));
        }
    }
}

#[test]
fn only_a_client_that_needs_it_gets_the_search() {
    let scratch = Scratch::new();
    let _studio = Studio::new(&scratch, tools(101));
    for (name, flags, is_folded) in [
        ("opencode", &[][..], true),
        ("Visual Studio Code", &[], true),
        ("opencode", &["--max-tools", "0"], false),
        ("opencode", &["--fit", "off"], false),
        ("claude-code", &[], false),
        ("unknown", &[], false),
    ] {
        let (mut child, mut hello) = (scratch.connect(flags), initialize(0, "2025-11-25"));
        hello["params"]["clientInfo"]["name"] = name.into();
        child.ask(hello);
        let list = Client { child, era: Era::Legacy }.list(json!({}));
        assert_eq!(names(&list, "tools").contains(&FOLDED[0]), is_folded, "{name} {flags:?}");
    }
}

#[test]
fn a_list_within_the_limit_keeps_its_pages() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(100));
    for case in cases() {
        let [fitted, plain] = [["--max-tools", "100"], ["--fit", "off"]].map(|flags| {
            let mut client = studio.client(&scratch, case, &flags);
            [json!({}), json!({"cursor": "64"})].map(|params| client.list(params))
        });
        assert_eq!(fitted, plain);
        assert_eq!(fitted[0]["result"]["nextCursor"], "64");
    }
}

#[test]
fn patterns_choose_what_is_listed_counted_found_and_called() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(100));
    for case in cases() {
        let flags = ["--tools", "*_mesh_*, get_bone_pre?et,!delete*", "--max-tools"];
        let mut client = studio.client(&scratch, case, &[&flags[..], &["9"]].concat());
        let (first, second) = (client.list(json!({})), client.list(json!({"cursor": "64"})));
        assert_eq!(tools_but_job(&first).len(), 8);
        assert_eq!(names(&second, "tools"), ["get_bone_preset"]);

        let mut client = studio.client(&scratch, case, &[&flags[..], &["8"]].concat());
        assert_eq!(tools_but_job(&client.list(json!({}))), FOLDED);
        assert_eq!(client.find("camera"), [Value::Null; 0]);
        for wrapper in ["gangway_call", "gangway_look"] {
            assert_fails(&client.through(wrapper, "get_camera_group"), "not_sent", "no tool");
        }
    }
    assert_eq!(studio.state().calls, [""; 0]);
}

#[test]
fn pinned_tools_and_those_with_a_page_stay_listed() {
    let (scratch, mut all) = (Scratch::new(), tools(200));
    all[1]["_meta"] = json!({"gangway/pinned": true});
    all[2]["_meta"] = json!({"gangway/pinned": false});
    all[70]["_meta"] = json!({"ui": {"resourceUri": "ui://page"}});
    all[195]["_meta"] = json!({"ui": {"visibility": ["app"]}});
    let name = |n: usize| all[n]["name"].as_str().unwrap();
    let studio = Studio::new(&scratch, all.clone());
    let mut client = studio.client(&scratch, (Era::Legacy, Role::External), &["--max-tools", "50"]);
    assert_eq!(tools_but_job(&client.list(json!({}))), [[1, 70, 195].map(name), FOLDED].concat());
    // The last of the three tools may be called only by its MCP Apps page, so the search and the
    // wrappers hide it.
    assert!(!client.find(name(195)).contains(&all[195]));
    for wrapper in ["gangway_call", "gangway_look"] {
        assert_fails(&client.through(wrapper, name(195)), "not_sent", "no tool");
    }
    assert!(text(&client.call(name(195), json!({}))).starts_with(name(195)));
}

#[test]
fn a_wrong_call_says_how_to_make_the_right_one() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(10));
    let mut client = studio.client(&scratch, (Era::Modern, Role::Managed), &["--max-tools", "5"]);
    for (tool, arguments, words) in [
        ("gangway_find", json!({"q": "mesh"}), "needs \"query\""),
        ("gangway_call", json!({}), "\"tool\" must be"),
        ("gangway_call", json!({"tool": "get_mesh_group", "size": 5}), "\"size\" is out of place"),
        ("gangway_call", json!({"tool": "gangway_look"}), "Call it directly"),
        ("gangway_look", json!({"tool": "gangway_job"}), "Call it directly"),
        ("gangway_look", json!({"tool": "get_mush_group"}), "Search with gangway_find"),
    ] {
        assert_fails(&client.call(tool, arguments), "not_sent", words);
    }
    let as_text = json!({"tool": "get_mesh_group", "arguments": "{\"size\":\n5}"});
    assert_eq!(text(&client.call("gangway_look", as_text)), r#"get_mesh_group {"size":5}"#);
    assert_eq!(studio.state().calls.len(), 1);
}

#[test]
fn a_list_that_cannot_be_read_to_its_end_is_no_worse_than_without_a_limit() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(200));
    studio.state().broken_page = Some(128);
    for case in cases() {
        let mut client = studio.client(&scratch, case, &["--max-tools", "50"]);
        assert_eq!(tools_but_job(&client.list(json!({}))).len(), 64);
        assert_fails(&client.call("gangway_find", json!({"query": "mesh"})), "not_sent", "torn");
        assert_fails(&client.through("gangway_look", "get_mesh_group"), "not_sent", "torn");
        assert!(text(&client.through("gangway_call", "get_mesh_group")).starts_with("get_mesh"));
    }
}
