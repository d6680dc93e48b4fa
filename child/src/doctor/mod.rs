//! Walks the chain from a client's config to an app's tools, and says where it breaks.

mod entries;
mod fitting;
mod habits;
mod home;
mod instances;
pub(crate) mod report;
mod schema;

use std::collections::BTreeSet;

use gangway_protocol::Name;
use gangway_protocol::discovery::Home;

use self::entries::{Configs, Subject};
use self::report::{Check, Report, Status};
use crate::reach::scan::{InstanceFiles, Scan};
use crate::setup::places::Places;
use crate::url_args::UrlArgs;
use crate::{nearest, owner};

/// Checks one app, or all, and reports each finding as it is made.
pub(crate) fn examine(
    home: &Home,
    only: Option<&Name>,
    http: &UrlArgs,
    sink: &mut dyn FnMut(Check),
) -> anyhow::Result<()> {
    let mut report = Report::new(sink);
    let places = Places::from_env()?;
    // Stop if this runs as root in another user's home. Every later check would show what root can
    // do, which says nothing about that user.
    if let Err(error) = owner::check(&places.home).and_then(|()| owner::check(home.path())) {
        report.problem(Status::Fail, "home", error.cause(), error.remedy());
        return Ok(());
    }
    home::check(&mut report, home);
    let configs = Configs::read(&mut report, &places);
    let apps: BTreeSet<Name> = match only {
        Some(app) => [app.clone()].into(),
        None => home.app_names().unwrap_or_default().into_iter().chain(configs.apps()).collect(),
    };
    if apps.is_empty() {
        let remedy = "Start an app that uses Gangway. If one is running, it keeps its files in \
                      another folder. Set the variable GANGWAY_HOME to that folder.";
        report.problem(Status::Warn, "app", "no app has run with this home", remedy);
    }
    for app in &apps {
        let scan = Scan::of(&home.app(app));
        let report = &mut report.for_app(app);
        for record in scan.instances().filter_map(InstanceFiles::usable) {
            report.hide(&record.token);
        }
        let must_run = only.is_some();
        let is_elsewhere = configs.are_all_elsewhere(app);
        let meant = nearest::app(home, app).filter(|_| !is_elsewhere && !http.is_given());
        let meant = meant.as_ref();
        let working = match is_elsewhere && scan.live().next().is_none() {
            _ if http.is_given() => {
                instances::check_url(report, home, app, http);
                None
            }
            true => None,
            false => instances::check(report, home, app, &scan, must_run, meant)?,
        };
        configs.check(report, &Subject { home, app, working, must_run, meant });
    }
    Ok(())
}
