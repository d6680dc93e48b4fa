//! The command line's exit codes. Because this test is in the child's package, it also makes
//! `cargo test` build the binary.

use std::process::{Command, Output};

fn gangway(args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_gangway")).args(args).env_clear().output().unwrap()
}

#[test]
fn misuse_exits_2_and_names_the_fault() {
    let cases: [(&[&str], &str); 5] = [
        (&[], "Usage"),
        (&["connect", "../x"], "not a valid name"),
        (&["connect", "x", "--wait", "soon"], "number of seconds"),
        (&["connect", "x", "--wait", "inf"], "number of seconds"),
        (&["managed", "--max-message", "1"], "at least 1024"),
    ];
    for (args, expected) in cases {
        let output = gangway(args);
        assert_eq!(output.status.code(), Some(2), "{args:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
        assert!(output.stdout.is_empty());
    }
}

#[test]
fn help_goes_to_stdout() {
    let output = gangway(&["connect", "--help"]);
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("--instance"));
}

#[test]
fn managed_without_its_variables_says_which_is_missing() {
    let output = gangway(&["managed"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .starts_with("Not connected to the app: GANGWAY_PORT")
    );
}
