//! The fuzzer's check for the rights file. A file that can be read keeps each decision when it is
//! written again.

use super::decisions::Decisions;

pub(crate) fn run(input: &[u8]) {
    let Ok(before) = Decisions::parse(input) else { return };
    let mut after = Decisions::parse(&before.clone().into_content()).expect("it is unreadable");
    assert_eq!(
        (before.external_access, before.permission),
        (after.external_access, after.permission)
    );
    for (name, before) in &before.clients {
        let after = after.client(name);
        assert_eq!((before.revoked, before.permission), (after.revoked, after.permission));
        assert_eq!(before.always, after.always);
    }
}
