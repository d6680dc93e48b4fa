//! `gangway` as root, in a container, in a Flatpak and without a network.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use gangway_tests::wire::{Era, assert_fails, call, request};
use gangway_tests::{Process, Ran, Scratch, binary};
use serde_json::json;

use crate::{finish, read, run, write};

/// Runs a script as the root of new namespaces. `$0` is `gangway`.
fn unshared(scratch: &Scratch, namespace: &str, script: &str) -> Command {
    let mut command = scratch.command("unshare");
    command.args(["--map-root-user", namespace, "sh", "-ec", script]).arg(binary("gangway"));
    command
}

/// A folder that belongs to another user, as the root of a namespace sees it.
fn folder_of_a_user(scratch: &Scratch) -> PathBuf {
    if !rustix::process::geteuid().is_root() {
        // Inside the namespace, the real root, who owns `/usr`, counts as another user.
        return "/usr".into();
    }
    let folder = scratch.path().join("user");
    fs::create_dir(&folder).unwrap();
    // Unlike the real root, the root of a namespace needs permission to write here.
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    std::os::unix::fs::chown(&folder, Some(1000), Some(1000)).unwrap();
    folder
}

#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn a_child_of_roots_serves_without_writing_into_a_users_home() {
    let scratch = Scratch::new();
    let (folder, _app) = (folder_of_a_user(&scratch), scratch.lab(&[]));
    let entries = || fs::read_dir(&folder).unwrap().count();
    let before = entries();
    let script = r#"GANGWAY_HOME=$F exec $0 connect lab --discovery-file "$RECORD""#;
    let mut command = unshared(&scratch, "--mount", script);
    let mut child = Process::start(command.env("F", &folder).env("RECORD", scratch.record()));
    child.open(Era::Legacy);
    let answer = child.ask(request(1, "tools/list", json!({})));
    assert!(answer.to_string().contains("whoami"), "{answer}");
    child.finish();
    child.await_stderr("runs as root");
    assert_eq!(entries(), before);
}

#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn root_writes_nothing_into_a_users_home() {
    let scratch = Scratch::new();
    let folder = folder_of_a_user(&scratch);
    let entries = || fs::read_dir(&folder).unwrap().count();
    let before = entries();
    for line in [
        "HOME=$F $0 install lab --client cursor",
        "HOME=$F $0 uninstall lab",
        "HOME=$F $0 doctor",
        "GANGWAY_HOME=$F/.gangway $0 install lab",
        "XDG_CONFIG_HOME=$F/.config $0 install lab --client zed",
        "$0 install lab --config $F/mcp.json",
    ] {
        let Ran { out, err, .. } =
            finish(unshared(&scratch, "--mount", line).env("F", &folder)).exits(1);
        assert!((out + &err).contains("without sudo"), "{line}: {err}");
        assert_eq!(entries(), before, "{line}");
    }
}

#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn a_file_that_is_mounted_on_its_own_is_changed_in_place() {
    let (scratch, text) = (Scratch::new(), "{\"a\": 1, \"mcpServers\": {}}");
    let outside = write(&scratch, "host.json", text);
    write(&scratch, "box/mcp.json", "");
    for folder in ["true", "mount --bind -o ro box box"] {
        let run = |command: &str| {
            let script = format!(
                "{folder}; mount --bind host.json box/mcp.json; $0 {command} lab --config box/mcp.json"
            );
            finish(&mut unshared(&scratch, "--mount", &script)).exits(0);
        };
        run("install");
        assert!(read(&outside)["a"] == 1 && read(&outside)["mcpServers"]["lab"].is_object());
        run("uninstall");
        assert_eq!(fs::read_to_string(&outside).unwrap(), text);
        assert_eq!(fs::read_dir(scratch.path().join("box")).unwrap().count(), 1);
    }
}

#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn inside_a_flatpak_the_hosts_clients_are_set_up_or_the_permission_is_named() {
    let scratch = Scratch::new();
    let config = write(&scratch, ".config/zed/settings.json", "{}");
    let root = tempfile::tempdir().unwrap();
    // A root folder like the real one, with the file that marks a Flatpak.
    let script = r#"mount -t tmpfs none "$ROOT"
        for part in /*; do
            if [ -L "$part" ]; then cp -P "$part" "$ROOT"
            elif [ -d "$part" ]; then mkdir "$ROOT$part"; mount --rbind "$part" "$ROOT$part"; fi
        done
        printf '[Application]\nname=org.A\n[Context]\nfilesystems=%s\n' "$SHARED" >"$ROOT/.flatpak-info"
        export FLATPAK_ID=org.A XDG_CONFIG_HOME="$HOME/.var/app/org.A/config"
        exec unshare --root "$ROOT" "$0" install lab"#;
    let install = |shared: &str| {
        finish(unshared(&scratch, "--mount", script).env("ROOT", root.path()).env("SHARED", shared))
    };
    let err = install("xdg-download;").exits(1).err;
    assert!(err.contains("flatpak override --user --filesystem=home org.A"), "{err}");
    assert!(!scratch.home().exists());
    install("home;").exits(0);
    assert!(read(&config)["context_servers"]["lab"].is_object());
}

#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn without_the_hosts_network_a_running_app_is_not_called_closed() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&["--launchable"]);
    for (variable, words) in
        [("A", "a sandbox or a container"), ("CODEX_SANDBOX_NETWORK_DISABLED", "Codex")]
    {
        let mut command = unshared(&scratch, "--net", "exec $0 connect lab --launch --wait 0.2");
        let answer = Process::start(command.env(variable, "1")).ask(call(1, "echo", json!({})));
        assert_fails(&answer, "not_sent", "it is running, but");
        assert_fails(&answer, "not_sent", words);
        assert!(!answer.to_string().contains("--launch started"), "{answer}");
    }
    let out = finish(&mut unshared(&scratch, "--net", "$0 doctor lab")).exits(1).out;
    assert!(out.contains("The likely cause is a sandbox"), "{out}");
}

/// A sandbox with its own network and a working loopback refuses the connection. The refusing port
/// imitates that.
#[test]
fn a_port_that_refuses_while_the_lock_is_held_points_to_a_sandbox() {
    let scratch = Scratch::new();
    scratch.lab(&[]).kill();
    let port = gangway_tests::RefusingPort::reserve();
    let mut record = read(&scratch.record());
    record["port"] = port.number().into();
    fs::write(scratch.record(), record.to_string()).unwrap();
    let lock = fs::File::open(scratch.record().with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let err = run(&scratch, "call lab echo").exits(1).err;
    assert!(err.contains("it is running, but") && !err.contains("not running"), "{err}");
}

#[test]
fn a_large_config_fits_in_150_mib() {
    let scratch = Scratch::new();
    let item = "\n    {\"display\": \"an earlier prompt\", \"pasted\": {}, \"at\": 1},";
    // The bulk may be in a few long lists, or in many projects with a few settings each.
    let settings: String = ('a'..='t').map(|key| format!("\"setting {key}\": 1, ")).collect();
    let projects: String =
        (0..25_000).map(|at| format!("\n    \"/{at}\": {{{settings}\"z\": 1}},")).collect();
    let (history, projects) = (item.repeat(160_000) + "{}", projects + "\"/\": {}");
    let text = format!("{{\n  \"history\": [{history}],\n  \"projects\": {{{projects}}}\n}}\n");
    assert!(text.len() > 18_000_000);
    write(&scratch, ".claude.json", text);
    // The limit counts the heap and each thread's stack, and not the code.
    let mut limited = scratch.command("sh");
    limited
        .args(["-c", "ulimit -d 153600; exec \"$0\" install lab --dry-run"])
        .arg(binary("gangway"));
    assert!(finish(&mut limited).exits(0).out.contains("would add"));
}
