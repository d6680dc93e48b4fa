//! Another program saves a config while `install` changes it.

use std::fs::{self, File};
use std::io::Write;

use gangway_tests::Scratch;

use crate::{finish, gangway, read, run, write};

/// The file as its client saves it for the `count`th time.
fn version(count: u64) -> String {
    format!(r#"{{"count":{count},"history":"{}","mcpServers":{{}}}}"#, "x".repeat(2000))
}

#[test]
fn a_file_that_is_open_for_a_save_is_left_to_that_save() {
    let scratch = Scratch::new();
    let path = write(&scratch, ".claude.json", version(0));
    let mut saving = File::create(&path).unwrap();
    assert!(run(&scratch, "install lab").exits(1).err.contains("open for writing"));
    saving.write_all(version(1).as_bytes()).unwrap();
    drop(saving);
    assert!(fs::read_to_string(&path).unwrap() == version(1));
    run(&scratch, "install lab").exits(0);
    assert!(read(&path)["count"] == 1 && read(&path)["mcpServers"]["lab"].is_object());
}

#[test]
fn installs_from_different_homes_lose_no_entry() {
    let scratch = &Scratch::new();
    std::thread::scope(|scope| {
        for app in 0..6 {
            let mut install = gangway(scratch, &format!("install app{app} --config mcp.json"));
            scope.spawn(move || finish(install.env("GANGWAY_HOME", format!("home{app}"))).exits(0));
        }
    });
    let config = read(&scratch.path().join("mcp.json"));
    assert_eq!(config["mcpServers"].as_object().unwrap().len(), 6);
}

#[cfg(unix)]
#[test]
fn an_interrupted_install_leaves_no_copy_of_the_config() {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::Signal;

    let scratch = Scratch::new();
    let files = || fs::read_dir(scratch.path().join("project")).unwrap().count();
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        // The temporary copy of the config exists for some 30 ms. A busy machine may miss that
        // moment, so the test tries until it hits it.
        gangway_tests::eventually("the signal arrives while there is a copy", || {
            write(&scratch, "project/mcp.json", version(0));
            let mut command = gangway(&scratch, "install lab --config project/mcp.json");
            let mut install = gangway_tests::Process::start(&mut command);
            while files() == 1 && install.is_running() {}
            install.is_running() && {
                install.signal(signal);
                let status = install.wait();
                // A shell's background job ignores SIGINT, and passes that on to what it starts.
                status.signal() == Some(signal.as_raw())
                    || (signal == Signal::INT && status.success())
            }
        });
        assert_eq!(read(&scratch.path().join("project/mcp.json"))["count"], 0);
        if signal == Signal::KILL {
            run(&scratch, "install other --config project/mcp.json").exits(0);
        }
        assert_eq!(files(), 1);
    }
}

/// These tests are for Unix only. On Windows the test's own saves would fail while `install` has
/// the file open.
#[cfg(unix)]
mod with_a_writer {
    use std::path::Path;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use serde_json::Value;

    use super::*;

    /// Saves every 10 ms until `done`, and checks before each save that the last one is still there.
    /// Returns how often it saved.
    fn keep_saving(path: &Path, save: fn(&Path, String), done: &AtomicBool) -> u64 {
        for count in 1.. {
            // The longer pause lets an install through on a slow machine.
            std::thread::sleep(Duration::from_millis(if count % 20 == 0 { 60 } else { 10 }));
            let is_last = done.load(Ordering::SeqCst);
            let (now, last) = (fs::read(path).unwrap(), version(count - 1));
            assert!(
                now.starts_with(&last.as_bytes()[..last.len() - 2]),
                "save {} is lost",
                count - 1
            );
            if is_last {
                return count;
            }
            save(path, version(count));
        }
        unreachable!()
    }

    /// Runs installs while another thread keeps saving the config. `GANGWAY_RACES` sets the number
    /// of installs.
    fn race(kind: &str, save: fn(&Path, String)) {
        let installs = std::env::var("GANGWAY_RACES").map_or(10, |count| count.parse().unwrap());
        let (scratch, done) = (Scratch::new(), AtomicBool::new(false));
        let path = write(&scratch, ".claude.json", version(0));
        let install =
            |_| finish(&mut gangway(&scratch, "install lab --client claude-code --json")).out;
        let (reports, saves): (Vec<_>, _) = std::thread::scope(|scope| {
            let writer = scope.spawn(|| keep_saving(&path, save, &done));
            let reports = scope.spawn(|| (0..installs).map(install).collect()).join();
            done.store(true, Ordering::SeqCst);
            (reports.unwrap(), writer.join().unwrap())
        });
        let mut added = 0;
        for report in reports {
            let outcome = serde_json::from_str::<Value>(&report).unwrap()["clients"][0].take();
            let error = outcome["error"].as_str();
            assert!(error.is_none_or(|error| error.contains("Close the client")), "{outcome}");
            added += usize::from(outcome["action"] == "add");
        }
        println!("{kind}: {installs} installs, {added} added, {saves} saves, none lost");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_writer_that_saves_in_place_loses_nothing() {
        race("in place", |path, content| fs::write(path, content).unwrap());
    }

    #[test]
    fn a_writer_that_renames_loses_nothing() {
        race("by rename", |path, content| {
            fs::write(path.with_extension("new"), content).unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        });
    }
}
