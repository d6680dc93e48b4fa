//! Whose a socket is, as far as that decides what may be sent to it.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// This user or the system.
    Trusted,
    /// Another user. It holds what the system knows of the program, such as "uid 1001".
    Stranger(String),
    /// The system cannot tell, as when it forwards the port to a container or a virtual machine.
    Unknown,
}

#[cfg(unix)]
impl Owner {
    pub(super) fn of_uid(uid: u32) -> Self {
        let is_trusted = uid == 0 || uid == rustix::process::geteuid().as_raw();
        if is_trusted { Self::Trusted } else { Self::Stranger(format!("uid {uid}")) }
    }
}
