//! The instances of the simulated app, and what a child finds when it looks for one.

use std::path::Path;

use serde_json::{Value, json};

use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::instance::{Choice, Instance};
use crate::reach::unreachable::UnreachableKind;

/// A tool that the allow-list keeps out, where there is one. Only a client that wraps calls asks for it.
pub(super) const HIDDEN: &str = "hidden";

pub(super) struct App(Vec<Window>);

struct Window {
    instance: Instance,
    is_open: bool,
    /// The version of the window's tools. Each start and each change of the tools raises it.
    version: u64,
}

impl App {
    /// Makes the instances `a`, `b` and so on. Each has the folder of its own name open.
    pub(super) fn new(instances: usize) -> Self {
        let window = |name: &&str| {
            let workspaces = vec![Path::new("/").join(name)];
            let instance = Instance { name: name.parse().unwrap(), workspaces };
            Window { instance, is_open: true, version: 0 }
        };
        Self(["a", "b", "c"][..instances].iter().map(window).collect())
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.iter().map(|window| window.instance.name.to_string()).collect()
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &Instance> {
        self.0.iter().filter(|window| window.is_open).map(|window| &window.instance)
    }

    pub(super) fn find(
        &self,
        choice: &Choice,
        client_workspace: &ClientWorkspace,
    ) -> Result<Instance, UnreachableKind> {
        let is_absent = !self.running().any(|instance| choice.admits(instance, client_workspace));
        let kind = if is_absent { UnreachableKind::Absent } else { UnreachableKind::Undecided };
        choice.choose(client_workspace, self.running()).cloned().ok_or(kind)
    }

    pub(super) fn start(&mut self, name: &str) {
        let window = self.window(name);
        window.version += u64::from(!std::mem::replace(&mut window.is_open, true));
    }

    pub(super) fn stop(&mut self, name: &str) {
        self.window(name).is_open = false;
    }

    pub(super) fn change_tools(&mut self, name: &str) {
        self.window(name).version += 1;
    }

    /// The tools of an instance. The list changes with two of every three versions.
    pub(super) fn tools(&mut self, name: &str) -> Vec<Value> {
        let schema =
            json!({"properties": {"count": {"type": "integer"}, "label": {"type": "string"}}});
        vec![
            json!({"name": "read", "inputSchema": schema, "annotations": {"readOnlyHint": true}}),
            json!({"name": "write", "inputSchema": schema}),
            json!({"name": format!("{name}{}", self.window(name).version * 2 / 3)}),
        ]
    }

    fn window(&mut self, name: &str) -> &mut Window {
        self.0.iter_mut().find(|window| window.instance.name.as_str() == name).unwrap()
    }
}
