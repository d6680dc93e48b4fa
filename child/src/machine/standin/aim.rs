//! Which instance an external child is after.

use gangway_protocol::Name;
use gangway_protocol::link::workspace::WorkspaceClaim;

use crate::reach::instance::{Instance, Target};
use crate::reach::place::Place;

pub(super) struct Aim {
    target: Target,
    /// The target to go back to if the one that `gangway_connect` named cannot be reached.
    before_pick: Option<Target>,
    /// The instance that the command line fixes.
    fixed: Option<Name>,
    place: Place,
    /// Whether the last attempt failed because someone has to choose an instance.
    is_undecided: bool,
    /// Whether the present link or attempt belongs to a place that the client has left.
    is_leaving: bool,
}

impl Aim {
    pub(super) fn new(fixed: Option<Name>, place: Place) -> Self {
        let target = fixed.clone().map_or(Target::Any, Target::Named);
        Self { target, before_pick: None, fixed, place, is_undecided: false, is_leaving: false }
    }

    pub(super) fn target(&self) -> &Target {
        &self.target
    }

    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    pub(super) fn binding(&self) -> WorkspaceClaim {
        self.target.binding(&self.place)
    }

    /// The target of a child that has not connected or picked yet.
    pub(super) fn first_target(&self) -> Target {
        self.fixed.clone().map_or(Target::Any, Target::Named)
    }

    /// Starts anew in another place. With `stay`, that is where the present link leads.
    pub(super) fn move_to(&mut self, place: Place, stay: Option<&Instance>) {
        (self.place, self.target, self.before_pick) = (place, self.first_target(), None);
        self.is_leaving = stay.is_none();
        stay.into_iter().for_each(|instance| self.on_connected(instance));
    }

    /// Whether the child has stayed with a workspace that contains its place.
    pub(super) fn is_in_its_workspace(&self) -> bool {
        matches!(&self.target, Target::Pinned(pinned) if pinned.contains(&self.place))
    }

    /// Whether an instance has that very workspace open. A folder above it is another project.
    pub(super) fn has_its_workspace(&self, instance: &Instance) -> bool {
        self.binding().holds(&instance.workspaces) && instance.contains(&self.place)
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.is_leaving
    }

    /// Returns whether the link that has ended was being left.
    pub(super) fn take_leaving(&mut self) -> bool {
        std::mem::take(&mut self.is_leaving)
    }

    pub(super) fn allows(&self, name: &Name) -> bool {
        self.fixed.as_ref().is_none_or(|fixed| fixed == name)
    }

    pub(super) fn is_picking(&self) -> bool {
        self.before_pick.is_some()
    }

    pub(super) fn is_undecided(&self) -> bool {
        self.is_undecided
    }

    pub(super) fn set_undecided(&mut self, is_undecided: bool) {
        self.is_undecided = is_undecided;
    }

    pub(super) fn pick(&mut self, name: Name) {
        let before = std::mem::replace(&mut self.target, Target::Named(name));
        self.before_pick.get_or_insert(before);
    }

    pub(super) fn undo_pick(&mut self) {
        if let Some(before) = self.before_pick.take() {
            self.target = before;
        }
    }

    /// From its first connect on, the child stays with that instance and that workspace.
    pub(super) fn on_connected(&mut self, instance: &Instance) {
        if !matches!(&self.target, Target::Pinned(pinned) if !pinned.workspaces.is_empty()) {
            self.target = Target::pin(instance, &self.place);
        }
    }

    pub(super) fn on_link_up(&mut self) {
        self.before_pick = None;
        self.is_undecided = false;
    }
}
