//! Turns checked options into the settings of a bridge or a grant.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Error;
use super::schema::{self, Dialect};
use crate::api::bridge::Bridge;
use crate::api::builder::Builder;
use crate::model::rights::{GrantOptions, Permission};

// These deny unknown fields, so that an option which is added to a schema alone is not ignored.

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct BridgeOptions {
    app: String,
    title: Option<String>,
    #[serde(default)]
    approve: bool,
    approval_timeout_ms: Option<u64>,
    external_access: Option<bool>,
    external_grant: Option<Rights>,
    #[serde(skip)]
    has_chooser: bool,
    external_idle_timeout_ms: Option<u64>,
    instance: Option<String>,
    #[serde(default)]
    workspaces: Vec<PathBuf>,
    launch: Option<Launch>,
    max_message: Option<usize>,
    home: Option<PathBuf>,
    child_binary: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Launch {
    command: PathBuf,
    #[serde(default)]
    args: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rights {
    permission: Option<Permission>,
    allow_tools: Option<Vec<String>>,
    #[serde(default)]
    context: Value,
    detach_after_ms: Option<u64>,
}

/// The checked options for closing a bridge.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CloseOptions {
    back_in_ms: Option<u64>,
}

/// A checked list of open folders.
#[derive(Deserialize, Serialize)]
pub struct Workspaces(pub(super) Vec<PathBuf>);

impl BridgeOptions {
    pub(super) fn read(text: &str, dialect: Dialect) -> Result<Self, Error> {
        let mut options = schema::bridge(dialect).read(text, "options")?;
        if let Some(members) = options.as_object_mut() {
            for (name, _) in dialect.required.iter().chain(dialect.optional) {
                members.remove(*name);
            }
        }
        let has_chooser = options["externalGrant"] == true;
        if has_chooser {
            options["externalGrant"] = Value::Null;
        }
        Ok(Self { has_chooser, ..convert(options)? })
    }

    /// Whether the app has a function that chooses each external client's rights.
    pub(super) fn has_chooser(&self) -> bool {
        self.has_chooser
    }

    pub(super) fn has_approver(&self) -> bool {
        self.approve
    }

    pub(super) fn into_builder(self) -> Builder {
        let idle_timeout = self.external_idle_timeout_ms.map(Duration::from_millis);
        Bridge::builder(self.app)
            .each(self.title, Builder::title)
            .each(self.approval_timeout_ms.map(Duration::from_millis), Builder::approval_timeout)
            .each(self.external_access, Builder::external_access)
            .each(self.external_grant.map(Rights::into_options), Builder::external_grant)
            .each(idle_timeout, Builder::external_idle_timeout)
            .each(self.instance, Builder::instance)
            .each(self.workspaces, Builder::workspace)
            .each(self.launch, |builder, it| builder.launch_command(it.command, it.args))
            .each(self.max_message, Builder::max_message)
            .each(self.home, Builder::home)
            .each(self.child_binary, Builder::child_binary)
    }
}

impl Rights {
    fn into_options(self) -> GrantOptions {
        GrantOptions::new()
            .context(self.context)
            .each(self.permission, GrantOptions::permission)
            .each(self.allow_tools, GrantOptions::allow_tools)
            .each(self.detach_after_ms.map(Duration::from_millis), GrantOptions::detach_after)
    }
}

impl CloseOptions {
    /// Reads a JSON object.
    pub fn read(text: &str) -> Result<Self, Error> {
        convert(schema::close().read(text, "options")?)
    }

    /// When the app expects to be back, if it says so.
    pub(super) fn back_in(&self) -> Option<Duration> {
        self.back_in_ms.map(Duration::from_millis)
    }
}

impl Workspaces {
    /// Reads a JSON array of paths.
    pub fn read(text: &str) -> Result<Self, Error> {
        convert(schema::workspaces().read(text, "workspaces")?)
    }
}

pub(super) fn read_grant(text: &str) -> Result<GrantOptions, Error> {
    convert(schema::grant().read(text, "options")?).map(Rights::into_options)
}

pub(super) fn read_rights(text: &str) -> Result<GrantOptions, Error> {
    convert(schema::external_grant().read(text, "its answer")?).map(Rights::into_options)
}

pub(super) fn read_permission(text: &str) -> Result<Permission, Error> {
    convert(schema::permission().read(text, "permission")?)
}

fn convert<T: DeserializeOwned>(checked: Value) -> Result<T, Error> {
    serde_json::from_value(checked).map_err(Error::unusable_option)
}

/// Calls a builder's setter once for each value, so that an absent option keeps its default.
trait Each: Sized {
    fn each<T>(self, values: impl IntoIterator<Item = T>, set: impl Fn(Self, T) -> Self) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl Each for Builder {}
impl Each for GrantOptions {}
