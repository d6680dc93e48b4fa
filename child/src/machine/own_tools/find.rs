//! `gangway_find`, which searches a tool list that is too long for the client.

use std::time::Instant;

use gangway_protocol::failure;
use gangway_protocol::wire::envelope::Envelope;
use gangway_protocol::wire::text;
use serde_json::{Value, json};

use super::{AppTools, Parts, call, connect, look};
use crate::machine::client::Client;
use crate::machine::fit::lists::Listing;
use crate::machine::request::Request;

pub(in crate::machine) const NAME: &str = "gangway_find";

/// How many matches come with their definitions, and how many more with only their names.
const DEFINED: usize = 5;
const NAMED: usize = 15;

/// How many words may be used to say what the tools cover, and how many bytes those words may take.
const MAX_TOPICS: usize = 80;
const MAX_TOPIC_BYTES: usize = 800;

/// How many bytes of a query are read. The rest is ignored.
const MAX_QUERY_BYTES: usize = 4096;

pub(super) fn describe(title: &str, overview: &str) -> Value {
    let description = format!(
        "Searches the tools of {title}, which are too many to list. Use this first for any task in \
         {title}. It returns the best matches with their descriptions and input schemas. Run a \
         match with {look} if it has readOnlyHint, and otherwise with {call}. Search for one step \
         of the task at a time, and try other words if nothing fits.\n{overview}",
        look = look::NAME,
        call = call::NAME,
    );
    let query = json!({
        "type": "string",
        "description": "A few words for what you want to do, such as \"rename a layer\", or a tool's exact name.",
    });
    json!({
        "name": NAME,
        "description": description,
        "inputSchema": {"type": "object", "properties": {"query": query}, "required": ["query"]},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })
}

/// A sentence that says what the tools cover.
pub(in crate::machine) fn overview(listing: &Listing) -> String {
    let (mut topics, mut bytes) = (listing.topics(MAX_TOPICS), 0);
    topics.retain(|word| {
        bytes += word.len() + ", ".len();
        bytes <= MAX_TOPIC_BYTES
    });
    format!(
        "There are {} tools. Their most common words are: {}.",
        listing.len(),
        topics.join(", ")
    )
}

/// Answers a call of `gangway_find`. If the tool list has to be read first, this returns the
/// request for its first page.
pub(super) fn take_call(
    mut call: Request,
    envelope: &Envelope<'_>,
    Parts { client, link, jobs, tool_lists, .. }: Parts<'_>,
    now: Instant,
) -> Option<Request> {
    let query = envelope.fields.arguments.and_then(|all| text::string_member(all, "query"));
    let Some(query) = query else {
        let text = format!(
            r#"{NAME} needs "query", a few words for what you want to do, as in {{"query": "rename a layer"}}."#
        );
        call::refuse(&call, &text, client);
        return None;
    };
    // `--detach-after` also limits how long this call waits for the list.
    if let Some(jobs) = jobs {
        jobs.start_clock(&mut call, envelope, now);
    }
    tool_lists.find(call, query[..query.floor_char_boundary(MAX_QUERY_BYTES)].into(), client, link)
}

/// Answers a call with the tools that match `query`. Each definition keeps the app's bytes.
pub(in crate::machine) fn answer(
    request: &Request,
    query: &str,
    listing: &Listing,
    app_tools: AppTools,
    client: &mut Client,
) {
    let mut matches = listing.search(query);
    let tools: Vec<_> = matches.by_ref().take(DEFINED).map(|(_, tool)| tool).collect();
    let others: Vec<_> = matches.take(NAMED).map(|(name, _)| name).collect();
    let mut next = match (tools.is_empty(), app_tools) {
        (false, _) => format!(
            r#"Run a tool by calling {} if it has readOnlyHint, and otherwise {}, with {{"tool": NAME, "arguments": {{...}}}}."#,
            look::NAME,
            call::NAME,
        ),
        (true, AppTools::Uncertain) if listing.len() == 0 => format!(
            "The tools of {} are not known yet. Call the tool {} to learn why.",
            client.title(),
            connect::NAME,
        ),
        (true, _) => format!("No tool matches. Try other words. {}", overview(listing)),
    };
    if !others.is_empty() {
        next +=
            &format!(" Weaker matches, which you can search for by name: {}.", others.join(", "));
    }
    let text = format!(r#"{{"tools":[{}],"next":{}}}"#, tools.join(","), Value::from(next));
    client.answer(request, &failure::tool_result(request.form, &text).to_string());
}
