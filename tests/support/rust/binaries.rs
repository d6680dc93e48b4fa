//! Builds the workspace's binaries, and finds them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

/// The variable by which a script says that it has just built the binaries.
const BUILT: &str = "GANGWAY_BUILT";

/// A folder of built binaries: this workspace's, or a release's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build(PathBuf);

impl Build {
    /// The build that the running program belongs to. If that program is a test, the build is first
    /// brought up to date, since cargo builds only the binaries of the test's own package.
    pub fn current() -> Self {
        let mut folder = std::env::current_exe().unwrap();
        folder.pop();
        if !folder.ends_with("deps") {
            return Self(folder);
        }
        folder.pop();
        let build = Self(folder);
        build.update();
        build
    }

    /// Has cargo bring the binaries and the examples up to date, once in each process.
    pub fn update(&self) {
        static UPDATED: Once = Once::new();
        UPDATED.call_once(|| {
            if std::env::var_os(BUILT).is_some() {
                return;
            }
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["build", "--workspace", "--locked", "--bins", "--examples"]);
            cargo.args(self.0.ends_with("release").then_some("--release"));
            cargo.arg("--target-dir").arg(self.0.parent().unwrap());
            // Cargo has set these variables for this package. The build script of `ring` watches
            // them, so passing them on would rebuild `ring` and all that depends on it.
            for (name, _) in std::env::vars_os() {
                let is = |start| name.to_string_lossy().starts_with(start);
                if is("CARGO_PKG_") || is("CARGO_MANIFEST_") || name == "OUT_DIR" {
                    cargo.env_remove(&name);
                }
            }
            let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output();
            let output = output.unwrap_or_else(|error| {
                panic!("{cargo:?} cannot run: {error}. Build the binaries, and set {BUILT}=1.")
            });
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{cargo:?} failed:\n{errors}");
        });
    }

    /// The build in this folder.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// The path of one of its binaries, such as `gangway` or `examples/notes`.
    pub fn binary(&self, name: &str) -> PathBuf {
        let path = self.0.join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
        assert!(
            path.is_file(),
            "{} is not built; run `cargo build --workspace --bins --examples`",
            path.display()
        );
        path
    }
}

/// The path of a built binary of this workspace.
pub fn binary(name: &str) -> PathBuf {
    Build::current().binary(name)
}
