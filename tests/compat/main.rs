//! The last release's programs together with today's, and the stored homes of all releases.
//! `.ci/compat` builds that release and runs this.

mod control;
mod home;
mod install;
mod link;
mod restart;
mod slow;
mod stored;

use gangway_tests::wire::{Era, text};
use gangway_tests::{App, Build, Process, Scratch, finish};
use serde_json::{Value, json};

/// One scratch home, seen through the release's programs and through today's.
fn old_and_new() -> (Scratch, Scratch) {
    let folder = std::env::var_os("GANGWAY_RELEASE")
        .expect("GANGWAY_RELEASE has to name the folder of a release's binaries; run .ci/compat");
    let new = Scratch::new();
    (new.using(Build::at(folder)), new)
}

/// Runs a case with an old child and a new app, and the other way round, each in a fresh home.
fn both_ways(case: impl Fn(&Scratch, &Scratch)) {
    println!("an old child and a new app");
    let (old, new) = old_and_new();
    case(&old, &new);
    println!("a new child and an old app");
    let (old, new) = old_and_new();
    case(&new, &old);
}

/// Like `both_ways`, in each era.
fn both_ways_and_eras(case: impl Fn(&Scratch, &Scratch, Era)) {
    for era in Era::BOTH {
        println!("{era:?}");
        both_ways(|children, apps| case(children, apps, era));
    }
}

/// An external child with an open session, whose calls wait for an app that restarts.
fn external(children: &Scratch, era: Era) -> Process {
    opened(children.connect(&["--wait", "30"]), era)
}

/// The app's managed child, with an open session.
fn managed(children: &Scratch, app: &App, era: Era) -> Process {
    opened(children.managed(app.spawn()), era)
}

#[track_caller]
fn opened(mut child: Process, era: Era) -> Process {
    let opening = child.open(era);
    assert!(opening["capabilities"]["tools"].is_object(), "{opening}");
    child
}

#[track_caller]
fn assert_reaches(child: &mut Process, era: Era, app: &App) {
    let reply = child.ask(era.call("who", "whoami", json!({})));
    assert_eq!(text(&reply), format!("default {}", app.pid()));
}

/// The items in the reply to a list, without the child's own tools, which differ by version.
fn items_of_app(reply: &Value, kind: &str) -> Value {
    let items = reply["result"][kind].as_array().unwrap_or_else(|| panic!("no {kind} in {reply}"));
    items
        .iter()
        .filter(|it| !it["name"].as_str().unwrap().starts_with("gangway_"))
        .cloned()
        .collect()
}

/// Starts `gangway-bridge serve lab` with these flags and one of the test apps as its server.
fn serve(apps: &Scratch, flags: &[&str], server: &str, server_flag: &str) -> App {
    let mut command = apps.command(apps.binary("gangway-bridge"));
    command.args(["serve", "lab", "--json"]).args(flags);
    App::start(command.arg("--").arg(apps.binary(server)).arg(server_flag))
}

#[test]
fn the_release_is_not_todays_build() {
    let (old, new) = old_and_new();
    for program in ["gangway", "gangway-bridge"] {
        let [old, new] = [&old, &new]
            .map(|side| finish(side.command(side.binary(program)).arg("--version")).exits(0).out);
        assert_eq!(new.trim(), format!("{program} {}", env!("CARGO_PKG_VERSION")));
        assert_ne!(old, new);
    }
}
