//! The apps in a home and the state of their instances, read from files alone.

use anyhow::Context;
use gangway_protocol::Name;
use gangway_protocol::discovery::lock::Liveness;
use gangway_protocol::discovery::{AppDir, Home};
use serde::{Serialize, Serializer};

use crate::catalog::saved;
use crate::reach::scan::{InstanceFiles, RecordState, Scan};

/// One app, in the form of `list --json`.
#[derive(Serialize)]
pub(super) struct App {
    pub(super) app: Name,
    pub(super) title: String,
    /// The app's folder. It is serialized as `catalog`, which says whether clients can list the
    /// app's tools while the app is closed. Finding that out means reading a whole list, so it is
    /// done only for `--json`.
    #[serde(rename = "catalog", serialize_with = "has_tools")]
    folder: AppDir,
    pub(super) instances: Vec<InstanceStatus>,
}

#[derive(Serialize)]
pub(super) struct InstanceStatus {
    pub(super) instance: Name,
    pub(super) state: &'static str,
    pub(super) pid: Option<u32>,
    port: Option<u16>,
    pub(super) workspaces: Vec<String>,
    pub(super) error: Option<String>,
}

/// Every app that has run with this home.
pub(super) fn read_all(home: &Home) -> anyhow::Result<Vec<App>> {
    let names = home.app_names();
    let names = names.with_context(|| format!("{} cannot be read", home.apps().display()))?;
    Ok(names.into_iter().map(|name| App::read(home, name)).collect())
}

impl App {
    fn read(home: &Home, app: Name) -> Self {
        let folder = home.app(&app);
        let scan = Scan::of(&folder);
        let mut titles = scan.instances().filter_map(|files| Some(&files.usable()?.title));
        let title =
            titles.find(|title| !title.is_empty()).cloned().or_else(|| saved::title(&folder));
        Self {
            title: title.unwrap_or_else(|| app.to_string()),
            instances: scan.instances().filter_map(InstanceStatus::of).collect(),
            app,
            folder,
        }
    }

    /// The state of an app that has no instance. Files cannot tell whether an app on HTTP runs.
    pub(super) fn state_without_instance(&self) -> &'static str {
        let has_had_bridge = self.folder.instance_names().is_ok_and(|names| !names.is_empty());
        if self.folder.urls().is_dir() && !has_had_bridge { "http" } else { "closed" }
    }
}

fn has_tools<S: Serializer>(folder: &AppDir, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(saved::has_tools(folder))
}

impl InstanceStatus {
    /// The status of an instance, or `None` for one that has quit and left only its lock file.
    fn of(files: &InstanceFiles) -> Option<Self> {
        let state = match (&files.record, files.liveness) {
            (RecordState::Missing, Liveness::Dead | Liveness::Unknown) => return None,
            (_, Liveness::Dead) => "stale",
            (RecordState::Missing | RecordState::Unusable(_), _) => "unreachable",
            (RecordState::Usable(_), Liveness::Alive) => "running",
            (RecordState::Usable(_), Liveness::Unknown) => "unknown",
        };
        let (record, folders) = (files.usable(), &files.instance.workspaces);
        let failure = files.endpoint().err().filter(|_| record.is_none());
        Some(Self {
            instance: files.instance.name.clone(),
            state,
            pid: record.map(|record| record.pid).filter(|pid| *pid != 0),
            port: record.map(|record| record.port),
            workspaces: folders.iter().map(|path| path.display().to_string()).collect(),
            error: failure.map(|failure| failure.to_string()),
        })
    }
}
