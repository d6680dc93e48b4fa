//! `--launch`.

use gangway_protocol::discovery::Launch;
use gangway_tests::wire::{Era, assert_fails, call, request, text};
use gangway_tests::{Launched, Process, Scratch, eventually};
use serde_json::json;

fn starts(scratch: &Scratch) -> usize {
    scratch.journal().iter().filter(|entry| entry["message"] == "started").count()
}

#[test]
fn ten_children_calling_at_once_start_the_app_once() {
    let scratch = Scratch::new();
    scratch.lab(&["--launchable"]).quit();
    let start = |_| {
        Process::start(scratch.gangway(&["connect", "lab", "--launch"]).env("GANGWAY_LOG", "info"))
    };
    let mut children: Vec<_> = (0..10).map(start).collect();
    for child in &mut children {
        child.open(Era::Legacy);
        child.ask(request(1, "tools/list", json!({})));
        assert_fails(
            &child.ask(request(2, "resources/read", json!({"uri": "x"}))),
            "not_sent",
            "not running",
        );
    }
    assert_fails(
        &scratch.connect(&[]).ask(call(1, "whoami", json!({}))),
        "not_sent",
        "not running",
    );
    assert!(
        starts(&scratch) == 1 && !scratch.home().join("apps/lab/launch/default.starting").exists()
    );

    // After the app quits, the next call starts it again.
    for round in 2..=3 {
        if round == 3 {
            children.iter().for_each(|child| child.await_stderr("lost the link"));
        }
        let _launched = Launched(&scratch);
        children.iter_mut().for_each(|child| child.send(call(3, "whoami", json!({}))));
        let answers: Vec<_> =
            children.iter_mut().map(|child| text(&child.reply_to(3)).to_owned()).collect();
        assert!(
            answers[0].starts_with("default ") && answers.iter().all(|one| *one == answers[0]),
            "{answers:?}"
        );
        assert_eq!(starts(&scratch), round);
        if round == 3 {
            // Each child's stdout reaches its end, which shows that the app has not inherited it.
            // The app outlives the children.
            children.iter_mut().for_each(|child| drop(child.finish()));
            assert_eq!(text(&scratch.connect(&[]).ask(call(1, "whoami", json!({})))), answers[0]);
        }
    }
}

#[test]
fn a_client_outside_any_project_launches_its_instance_whatever_that_last_had_open() {
    let scratch = Scratch::new();
    let open = |project: &str| {
        let folder = scratch.path().join(project);
        std::fs::create_dir(&folder).unwrap();
        scratch.lab(&["--launchable", "--workspace", folder.to_str().unwrap()])
    };
    let mut first = open("boat");
    let mut connect = scratch.gangway(&["connect", "lab", "--launch"]);
    let mut child = Process::start(connect.current_dir(scratch.path()));
    child.open(Era::Legacy);
    child.ask(call(1, "gangway_connect", json!({"instance": "default"})));
    first.quit();
    open("garden").quit();

    let _launched = Launched(&scratch);
    child.send(call(2, "whoami", json!({})));
    eventually("the app runs again", || scratch.record().exists());
}

#[test]
fn a_launch_that_cannot_work_says_why() {
    let scratch = Scratch::new();
    let mut child = scratch.connect(&["--launch"]);
    let mut fails_with =
        |words| assert_fails(&child.ask(call(1, "x", json!({}))), "not_sent", words);
    fails_with("registered no launch command");
    let path = scratch.home().join("apps/lab/launch/default.json");
    Launch::new("no-such-program".into(), Vec::new(), Vec::new()).write(&path).unwrap();
    fails_with("could not run no-such-program");
    Launch::new(gangway_tests::binary("lab"), vec!["--bad-flag".into()], Vec::new())
        .write(&path)
        .unwrap();
    fails_with("which ended with exit");
}

/// Clients end a server by its process group, its session, or the tree of its descendants.
#[cfg(target_os = "linux")]
#[test]
fn the_app_leaves_the_childs_group_session_and_tree() {
    let scratch = Scratch::new();
    scratch.lab(&["--launchable"]).quit();
    let (_launched, mut child) = (Launched(&scratch), scratch.connect(&["--launch"]));
    let answer = child.ask(call(1, "whoami", json!({})));
    let app: u32 = text(&answer).split(' ').nth(1).unwrap().parse().unwrap();
    let parent_group_and_session = |pid: u32| -> Option<[u32; 3]> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some([1, 2, 3].map(|at| fields[at].parse().unwrap()))
    };
    assert_eq!(parent_group_and_session(app).unwrap()[1..], [app, app]);
    gangway_tests::eventually("the app is no descendant of the child", || {
        std::iter::successors(Some(app), |pid| Some(parent_group_and_session(*pid)?[0]))
            .all(|ancestor| ancestor != child.pid())
    });
    assert_eq!(child.ask(call(1, "whoami", json!({}))), answer);
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_whose_program_was_replaced_still_launches() {
    let scratch = Scratch::new();
    scratch.lab(&["--launchable"]).quit();
    let copy = scratch.path().join("gangway");
    let mut cp = scratch.command("cp");
    assert!(cp.arg(scratch.binary("gangway")).arg(&copy).status().unwrap().success());
    let mut child = Process::start(scratch.command(&copy).args(["connect", "lab", "--launch"]));
    std::fs::remove_file(copy).unwrap();
    let _launched = Launched(&scratch);
    assert!(text(&child.ask(call(1, "whoami", json!({})))).starts_with("default "));
}

#[cfg(target_os = "linux")]
#[test]
fn the_app_gets_its_own_variables_and_none_of_the_clients() {
    use std::fs;

    let scratch = Scratch::new();
    let cookie = |ending: &str| scratch.path().join(format!("xauth_{ending}"));
    let mut lab = scratch.command(gangway_tests::binary("lab"));
    lab.arg("--launchable").env("XAUTHORITY", cookie("before")).env("API_KEY", "the-api-key");
    lab.envs([("XDG_CONFIG_HOME", "/app"), ("XDG_CURRENT_DESKTOP", "KDE"), ("DISPLAY", ":7")]);
    gangway_tests::App::start(&mut lab).quit();
    let saved = fs::read_to_string(scratch.home().join("apps/lab/launch/default.json")).unwrap();
    assert!(!saved.contains("the-api-key"), "{saved}");

    let launched_with = |name: &str| {
        let mut command = scratch.gangway(&["connect", "lab", "--launch"]);
        let foreign =
            ["LD_LIBRARY_PATH", "PYTHONHOME", "NODE_OPTIONS", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];
        command.envs(foreign.map(|name| (name, "/client"))).env("DISPLAY", ":8");
        let _launched = Launched(&scratch);
        let answer = Process::start(&mut command).ask(call(1, "whoami", json!({})));
        let pid = text(&answer).split(' ').nth(1).unwrap();
        let env = fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
        assert!(!env.contains("/client"), "{env}");
        for kept in ["XDG_CONFIG_HOME=/app", "XDG_CURRENT_DESKTOP=KDE", "DISPLAY=:8"] {
            assert!(env.split('\0').any(|pair| pair == kept), "{env}");
        }
        env.split('\0').find_map(|pair| pair.strip_prefix(name)).map(std::path::PathBuf::from)
    };
    assert_eq!(launched_with("XAUTHORITY="), None);
    fs::write(scratch.home().join("apps/lab/launch/default.json"), saved).unwrap();
    gangway_protocol::discovery::files::write_atomic(&cookie("recent"), b"").unwrap();
    assert_eq!(launched_with("XAUTHORITY="), Some(cookie("recent")));
}

#[cfg(unix)]
#[test]
fn an_app_whose_path_goes_when_it_quits_is_started_by_its_image() {
    let scratch = Scratch::new();
    let (mount, image) =
        (scratch.path().canonicalize().unwrap().join("mount"), gangway_tests::binary("lab"));
    std::fs::create_dir(&mount).unwrap();
    // A subprocess copies the program, since a descriptor of ours could leak into another test's
    // fork and make the file busy.
    assert!(scratch.command("cp").arg(&image).arg(&mount).status().unwrap().success());
    let mut lab = scratch.command(mount.join("lab"));
    lab.arg("--launchable").current_dir(&mount).env("APPDIR", &mount).env("APPIMAGE", &image);
    gangway_tests::App::start(&mut lab).quit();
    std::fs::remove_dir_all(mount).unwrap();

    let _launched = Launched(&scratch);
    let answer = scratch.connect(&["--launch"]).ask(call(1, "whoami", json!({})));
    assert!(text(&answer).starts_with("default "), "{answer}");
}
