//! The findings of `doctor`, and the writer that says what each is about.

use std::fmt::Display;
use std::path::Path;

use gangway_protocol::Name;
use gangway_protocol::link::Token;
use serde::Serialize;

use crate::reach::unreachable::Unreachable;
use crate::setup::problem::Problem;

/// One finding.
#[derive(Serialize)]
pub(crate) struct Check {
    /// The name of the step that was checked, such as `record` or `handshake`.
    pub(crate) check: &'static str,
    pub(crate) app: Option<Name>,
    pub(crate) instance: Option<Name>,
    pub(crate) client: Option<&'static str>,
    pub(crate) status: Status,
    pub(crate) detail: String,
    pub(crate) remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Ok,
    /// Clients can work, but something is amiss.
    Warn,
    Fail,
}

/// Passes findings on, each marked with the app, instance or client that is being checked.
pub(super) struct Report<'a> {
    sink: &'a mut dyn FnMut(Check),
    app: Option<Name>,
    instance: Option<Name>,
    client: Option<&'static str>,
    /// The tokens to hide. Gangway's own texts never hold one, but findings also quote apps.
    tokens: Vec<Token>,
}

impl<'a> Report<'a> {
    pub(super) fn new(sink: &'a mut dyn FnMut(Check)) -> Self {
        Self { sink, app: None, instance: None, client: None, tokens: Vec::new() }
    }

    /// Keeps a token out of all later findings.
    pub(super) fn hide(&mut self, token: &Token) {
        self.tokens.push(token.clone());
    }

    /// A report whose findings are about this app.
    pub(super) fn for_app(&mut self, app: &Name) -> Report<'_> {
        Report { app: Some(app.clone()), ..self.nested() }
    }

    pub(super) fn for_instance(&mut self, instance: &Name) -> Report<'_> {
        Report { instance: Some(instance.clone()), ..self.nested() }
    }

    pub(super) fn for_client(&mut self, client: &'static str) -> Report<'_> {
        Report { client: Some(client), ..self.nested() }
    }

    pub(super) fn ok(&mut self, check: &'static str, detail: impl Display) {
        self.add(Status::Ok, check, detail.to_string(), None);
    }

    pub(super) fn problem(
        &mut self,
        status: Status,
        check: &'static str,
        detail: impl Display,
        remedy: impl Display,
    ) {
        self.add(status, check, detail.to_string(), Some(remedy.to_string()));
    }

    /// Reports that the app cannot be reached.
    pub(super) fn failure(&mut self, check: &'static str, failure: &Unreachable) {
        self.problem(Status::Fail, check, failure.cause(), failure.remedy());
    }

    /// Reports a problem in the client config at `path`.
    pub(super) fn config_problem(
        &mut self,
        status: Status,
        check: &'static str,
        path: &Path,
        problem: &Problem,
    ) {
        let detail = format!("{}: {}", path.display(), problem.cause());
        self.problem(status, check, detail, problem.remedy());
    }

    fn nested(&mut self) -> Report<'_> {
        let (app, instance, tokens) =
            (self.app.clone(), self.instance.clone(), self.tokens.clone());
        Report { sink: self.sink, app, instance, client: self.client, tokens }
    }

    fn add(&mut self, status: Status, check: &'static str, detail: String, remedy: Option<String>) {
        let hide = |text: String| {
            self.tokens.iter().fold(text, |text, token| text.replace(token.expose(), "[token]"))
        };
        let (detail, remedy) = (hide(detail), remedy.map(hide));
        let (app, instance, client) = (self.app.clone(), self.instance.clone(), self.client);
        (self.sink)(Check { check, app, instance, client, status, detail, remedy });
    }
}
