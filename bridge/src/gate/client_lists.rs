//! Recognises the replies to the client's `tools/list` requests, and removes the tools that the
//! grant does not allow.

use bytes::Bytes;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, text};

use super::annotations::is_read_only;
use crate::model::rights::Permission;
use crate::registry::grant::GrantState;

/// How many unanswered `tools/list` requests are remembered.
const MAX_UNANSWERED: usize = 1024;

/// The shortest length to which a server is assumed to truncate a string id.
const SHORTEST_CUT: usize = 31;

#[derive(Default)]
pub(super) struct ClientLists {
    /// The ids of the `tools/list` requests that have had no reply. The id of a cancelled request
    /// stays here for good.
    unanswered: Vec<Id>,
    /// Whether there were more unanswered requests than fit, so that any id may be one of theirs.
    has_lost_count: bool,
    has_shown_tool: bool,
    has_shown_read_only: bool,
}

impl ClientLists {
    pub(super) fn on_request(&mut self, id: &Id) {
        match self.unanswered.len() < MAX_UNANSWERED {
            true => self.unanswered.push(id.clone()),
            false => self.has_lost_count = true,
        }
    }

    /// Returns the `tools` of the reply `id`, if the reply is a tool list. `is_for_list` tells
    /// whether the open request with that id asked for a list.
    ///
    /// That flag alone is not enough. A child could cancel a list request and use its id again, or
    /// use two ids that the server takes for the same. So a reply also counts as a list if its id
    /// may be that of an unanswered list request, unless it has the `content` of a call's result.
    pub(super) fn on_reply<'a>(
        &mut self,
        id: &Id,
        reply: &Envelope<'a>,
        is_for_list: bool,
    ) -> Option<&'a str> {
        if is_for_list {
            if let Some(at) = self.unanswered.iter().position(|asked| asked == id) {
                self.unanswered.swap_remove(at);
            }
            return reply.fields.tools;
        }
        let tools = reply.fields.tools?;
        let is_suspect =
            self.has_lost_count || self.unanswered.iter().any(|asked| may_come_back_as(asked, id));
        (is_suspect && envelope::member(reply.fields.result?, "content").is_none()).then_some(tools)
    }

    /// Notes a page of the tool list that the client gets. Returns true if the page seems to be the
    /// last, and the list has tools, but the `observe` mode lets none of them run.
    pub(super) fn is_useless(&mut self, result: &str, tools: &str, grant: &GrantState) -> bool {
        if self.has_shown_read_only || grant.permission() != Permission::Observe {
            return false;
        }
        let shown = allowed(tools, grant);
        self.has_shown_tool |= !shown.is_empty();
        self.has_shown_read_only = shown.iter().any(|tool| is_read_only(tool));
        let is_last =
            matches!(envelope::member(result, "nextCursor"), None | Some("null" | r#""""#));
        is_last && self.has_shown_tool && !self.has_shown_read_only
    }
}

/// The reply with only those tools that the grant allows. `tools` is a part of its result. Such a
/// list is this client's alone, so no cache may share it.
pub(super) fn filtered(reply: &Envelope<'_>, tools: &str, grant: &GrantState) -> Bytes {
    let old = reply.fields.result.unwrap_or(tools);
    let mut result = text::replace(old, tools, &format!("[{}]", allowed(tools, grant).join(",")));
    if reply.fields.result_type.is_some() || envelope::member(old, "cacheScope").is_some() {
        result = text::with_member(&result, "cacheScope", r#""private""#);
    }
    text::replace(reply.text, old, &result).into()
}

fn allowed<'a>(tools: &'a str, grant: &GrantState) -> Vec<&'a str> {
    let is_allowed = |tool: &&str| {
        let name = envelope::member(tool, "name").and_then(envelope::string);
        name.is_some_and(|name| grant.allows(&name))
    };
    text::items(tools).unwrap_or_default().into_iter().filter(is_allowed).collect()
}

/// Whether a server may answer the request `asked` under the id `given`. A server may change an
/// id's type, round it, cut it to 32 bits or to a buffer's length, or parse a string as a number.
fn may_come_back_as(asked: &Id, given: &Id) -> bool {
    match (asked.as_integer(), given.as_integer(), asked, given) {
        (Some(asked), Some(given), ..) => {
            asked as u32 == given as u32 || (i32::try_from(asked).is_err() && is_extreme(given))
        }
        // The server may have written the same number as a float, or rounded it to fit one.
        (Some(asked), None, _, Id::Str(given)) => given.parse() == Ok(asked as f64),
        (None, None, Id::Str(asked), Id::Str(given)) => {
            let is_cut = |rest: &str| rest.is_empty() || given.len() >= SHORTEST_CUT;
            let is_plain = asked.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            !is_plain
                || asked.parse::<f64>().is_ok()
                || asked.strip_prefix(&**given).is_some_and(is_cut)
        }
        (None, Some(given), Id::Str(asked), _) => {
            given == 0 || !asked.starts_with(|first: char| first.is_ascii_alphabetic())
        }
        _ => true,
    }
}

/// Whether a server may put this number in the place of one that it cannot hold.
fn is_extreme(number: i64) -> bool {
    [0, -1, i32::MIN.into(), i32::MAX.into(), u32::MAX.into()].contains(&number)
        || number.unsigned_abs() >= 1 << 53
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the reply `other` is taken for a list while the request `list` has had no reply.
    fn is_filtered(list: &str, other: &str) -> bool {
        let [list, other_id] = [list, other].map(|id| Id::from_json(id).unwrap());
        let line = format!(r#"{{"jsonrpc":"2.0","id":{other},"result":{{"tools":[]}}}}"#);
        let mut lists = ClientLists::default();
        lists.on_request(&list);
        lists.on_reply(&other_id, &Envelope::read(line.as_bytes()).unwrap(), false).is_some()
    }

    #[test]
    fn only_a_reply_whose_id_may_be_a_lists_is_taken_for_one() {
        let long = "a".repeat(SHORTEST_CUT);
        let (whole, cut) = (format!(r#""{long}b""#), format!(r#""{long}""#));
        let confusable = [
            ("1", "1"),
            ("1", r#""1""#),
            ("1", r#""1.0""#),
            (r#""1""#, "1"),
            (r#""a""#, r#""a""#),
            ("4294967297", "1"),
            ("4294967297", "2147483647"),
            ("9007199254740993", "9007199254740992"),
            ("1.5", "1"),
            (r#"" 1x""#, "1"),
            (r#""01""#, r#""1""#),
            (r#""a""#, "0"),
            (r#""a\u0000b""#, r#""a""#),
            (&whole, &cut),
        ];
        for (list, other) in confusable {
            assert!(is_filtered(list, other), "{list} as {other}");
        }
        let distinct = [
            ("1", "2"),
            ("1700000000001", "1700000000002"),
            (r#""1""#, r#""2""#),
            ("1", r#""a""#),
            (r#""list""#, "2"),
            (r#""req-10""#, r#""req-1""#),
            (r#""3f2a-9c""#, r#""77b0-1d""#),
        ];
        for (list, other) in distinct {
            assert!(!is_filtered(list, other), "{list} as {other}");
        }
    }
}
