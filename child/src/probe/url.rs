//! Finds out why a URL at which something listens gives no tools.

use super::{Reach, Session};
use crate::connect_args::ConnectArgs;
use crate::reach::http::transport::look_at;

/// The paths at which apps commonly serve MCP.
const USUAL_PATHS: [&str; 4] = ["/mcp", "/stream", "/sse", "/"];

/// Says what is wrong with the URL in `args`, with the remedy. It is no fault if the app is closed.
/// No session is tried with an app that has filled its catalog.
pub(crate) fn find_fault(args: &ConnectArgs, has_catalog: bool) -> Option<String> {
    let endpoint = args.http.endpoint().ok()??;
    if let Err(failure) = look_at(&endpoint) {
        return (!failure.is_closed_url()).then(|| failure.to_string());
    }
    let why = if has_catalog { None } else { open(args).err() }?;
    Some([Some(why), find_path(args)].into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// A remedy that names another path on the URL's port, if MCP is served at a usual one.
pub(crate) fn find_path(args: &ConnectArgs) -> Option<String> {
    let given = args.http.endpoint().ok()??;
    look_at(&given).ok()?;
    USUAL_PATHS.into_iter().find_map(|path| {
        let http = args.http.with_path(path)?;
        let url = http.endpoint().ok()??.to_string();
        let is_served =
            url != given.to_string() && open(&ConnectArgs { http, ..args.clone() }).is_ok();
        is_served.then(|| format!("The app serves MCP at {url}, so put that in --url."))
    })
}

fn open(args: &ConnectArgs) -> Result<(), String> {
    let plain = ConnectArgs { http: args.http.clone(), ..ConnectArgs::new(&args.choice.app, None) };
    let reach = super::command(&plain).and_then(|mut it| Session::open(&mut it)?.reach());
    match reach.map_err(|error| format!("{error:#}."))? {
        Reach::Connected => Ok(()),
        Reach::Unavailable { why } => Err(why),
    }
}
