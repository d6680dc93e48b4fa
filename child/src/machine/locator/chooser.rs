//! An external child's choice of an instance, and how that changes: at the first connect, by a pick
//! with `gangway_connect`, and when the client's workspace moves.

use gangway_protocol::Name;
use gangway_protocol::link::workspace::WorkspaceClaim;

use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::instance::{Choice, Instance};

pub(in crate::machine) struct Chooser {
    choice: Choice,
    /// The choice to go back to if the one that `gangway_connect` named cannot be reached.
    before_pick: Option<Choice>,
    /// The instance that the command line names, if any. No other can be picked then.
    fixed: Option<Name>,
    client_workspace: ClientWorkspace,
    /// Whether the last attempt failed because someone has to choose an instance.
    is_undecided: bool,
    /// Whether the present link or attempt belongs to a workspace that the client has left.
    is_leaving: bool,
    /// While the choice is loose: the instance as it was at the last call for which it had
    /// workspaces, or else at the first connect.
    last_used: Option<Instance>,
}

impl Chooser {
    pub(super) fn new(fixed: Option<Name>, client_workspace: ClientWorkspace) -> Self {
        let choice = fixed.clone().map_or(Choice::Any, Choice::Named);
        Self {
            choice,
            before_pick: None,
            fixed,
            client_workspace,
            is_undecided: false,
            is_leaving: false,
            last_used: None,
        }
    }

    pub(in crate::machine) fn choice(&self) -> &Choice {
        &self.choice
    }

    pub(in crate::machine) fn client_workspace(&self) -> &ClientWorkspace {
        &self.client_workspace
    }

    pub(super) fn claim(&self) -> WorkspaceClaim {
        self.choice.claim(&self.client_workspace)
    }

    /// The *place* in which calls on a link to `instance` run: the instance's name, and the
    /// workspaces that this child is pinned to there. If the place has no workspaces, a call may
    /// concern any workspace of the instance.
    pub(in crate::machine) fn place_in(&self, instance: &Instance) -> Instance {
        match &self.choice {
            Choice::Pinned(pinned) if !self.is_leaving => pinned.clone(),
            _ => Instance { name: instance.name.clone(), workspaces: Vec::new() },
        }
    }

    /// Whether a new call could run in `place`, which [`Self::place_in`] returned for an earlier
    /// call.
    pub(in crate::machine) fn may_lead_to(&self, place: &Instance) -> bool {
        let may_share_workspace = match &self.choice {
            _ if place.workspaces.is_empty() => true,
            Choice::Pinned(Instance { workspaces, .. }) if !workspaces.is_empty() => {
                workspaces.iter().any(|it| place.workspaces.contains(it))
            }
            Choice::Any => self.client_workspace.is_vague || place.contains(&self.client_workspace),
            _ => true,
        };
        may_share_workspace && self.choice.name().is_none_or(|name| *name == place.name)
    }

    /// The choice of a child that has not connected or picked yet.
    pub(super) fn first_choice(&self) -> Choice {
        self.fixed.clone().map_or(Choice::Any, Choice::Named)
    }

    /// Starts the choice anew, for a client that now works in `client_workspace`. `stay` is the
    /// connected instance, if the new workspace points to it too. Otherwise the child has to leave
    /// the present link.
    pub(super) fn move_to(&mut self, client_workspace: ClientWorkspace, stay: Option<&Instance>) {
        (self.client_workspace, self.choice, self.before_pick) =
            (client_workspace, self.first_choice(), None);
        (self.is_leaving, self.last_used) = (stay.is_none(), None);
        if let Some(instance) = stay {
            self.on_connected(instance);
        }
    }

    /// Whether the choice is pinned to a workspace that contains the client's.
    pub(super) fn is_in_its_workspace(&self) -> bool {
        matches!(&self.choice, Choice::Pinned(pinned) if pinned.contains(&self.client_workspace))
    }

    /// Whether `instance` has the pinned workspace itself open. Having a parent folder open does
    /// not count.
    pub(super) fn has_its_workspace(&self, instance: &Instance) -> bool {
        self.claim().holds(&instance.workspaces) && instance.contains(&self.client_workspace)
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.is_leaving
    }

    /// Returns whether the child was leaving the link that has just ended, and clears that state.
    pub(super) fn take_leaving(&mut self) -> bool {
        std::mem::take(&mut self.is_leaving)
    }

    pub(super) fn allows(&self, name: &Name) -> bool {
        self.fixed.as_ref().is_none_or(|fixed| fixed == name)
    }

    pub(in crate::machine) fn is_picking(&self) -> bool {
        self.before_pick.is_some()
    }

    pub(in crate::machine) fn is_undecided(&self) -> bool {
        self.is_undecided
    }

    pub(super) fn set_undecided(&mut self, is_undecided: bool) {
        self.is_undecided = is_undecided;
    }

    pub(super) fn pick(&mut self, name: Name) {
        let before = std::mem::replace(&mut self.choice, Choice::Named(name));
        self.before_pick.get_or_insert(before);
        self.last_used = None;
    }

    pub(super) fn undo_pick(&mut self) {
        if let Some(before) = self.before_pick.take() {
            self.choice = before;
        }
    }

    /// Pins the choice to the connected instance and its workspace, so that the child stays with
    /// them from its first connect on.
    ///
    /// A client with a vague workspace keeps only the name, unless it has picked the instance. A
    /// pick means the folders that were on offer, since names can be dealt anew at a restart.
    pub(super) fn on_connected(&mut self, instance: &Instance) {
        if matches!(&self.choice, Choice::Pinned(pinned) if !pinned.workspaces.is_empty()) {
            return;
        }
        let is_picked = self.is_picking() && self.fixed.is_none();
        self.choice = if self.client_workspace.is_vague && !is_picked {
            Choice::Named(instance.name.clone())
        } else {
            Choice::pin(instance, &self.client_workspace)
        };
    }

    /// Notes the workspaces of a new link for [`Self::pin_among`], if they are the first that the
    /// child sees, or if a call `is_waiting` that will run in them.
    pub(super) fn note_workspaces(&mut self, instance: &Instance, is_waiting: bool) {
        if !instance.workspaces.is_empty() && (is_waiting || self.last_used.is_none()) {
            self.last_used = Some(instance.clone());
        }
    }

    /// Whether the choice is *loose*: the child goes by a name alone, though there are workspaces
    /// that a pick or [`Self::pin_among`] could tie it to. `has_workspaces` says whether the
    /// connected instance has any.
    pub(super) fn is_loose(&self, has_workspaces: bool) -> bool {
        let is_by_name = self.fixed.is_none() && matches!(self.choice, Choice::Named(_));
        is_by_name && !self.is_picking() && (has_workspaces || self.last_used.is_some())
    }

    /// Pins a loose choice if another instance is among the `running` ones, and returns whether the
    /// choice has changed. From then on a restart could give the name to another window, so the
    /// child stays with the workspaces in which the client's last call ran.
    pub(super) fn pin_among(&mut self, running: Vec<Instance>) -> bool {
        let is_own = |it: &Instance| self.choice.name() == Some(&it.name);
        let (mut own, others): (Vec<_>, Vec<_>) = running.into_iter().partition(is_own);
        // A pick that failed may have left another instance there.
        let last_used = self.last_used.take().filter(is_own);
        let own = own.pop().filter(|it| !it.workspaces.is_empty());
        if others.is_empty() {
            self.last_used = own.or(last_used);
            return false;
        }
        let Some(instance) = last_used.or(own) else { return false };
        self.choice = Choice::pin(&instance, &self.client_workspace);
        true
    }

    pub(super) fn on_link_up(&mut self) {
        self.before_pick = None;
        self.is_undecided = false;
    }
}
