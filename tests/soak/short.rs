//! The soak, cut down to a few seconds and with no Python or Node app.

#[cfg(target_os = "linux")]
#[test]
fn a_short_soak_finds_no_fault() {
    let mut soak = std::process::Command::new(env!("CARGO_BIN_EXE_soak"));
    let output = soak.args(["--calls", "10000", "--faults", "40"]).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes);
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
    for fault in ["Busy: ", "CloseFolder: ", "MoveFolder: ", "Observe: ", "Revoke: "] {
        assert!(text(&output.stdout).contains(fault), "{}", text(&output.stdout));
    }
}
