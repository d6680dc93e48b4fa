//! One simulated run: the machine, the clock and the choice of the next event.

use std::time::{Duration, Instant};

use gangway_bridge::{Approval, Permission};
use gangway_protocol::link::handshake::Role;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::app::App;
use super::client::Client;
use super::lines::{self, MAX_MESSAGE};
use super::link::Link;
use super::referee::{Referee, Seen};
use super::server::Server;
use crate::catalog::{Catalog, Entry};
use crate::machine::fit::Settings;
use crate::machine::{Action, Config, Detach, Event, External, Found, Location, Machine};
use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::instance::Choice;
use crate::reach::launch::LaunchError;
use crate::reach::unreachable::{Unreachable, UnreachableKind};

pub(super) struct World<'a> {
    rng: StdRng,
    now: Instant,
    referee: Referee<'a>,
    app: App,
    permission: Permission,
    /// The catalog's files, newest first. They outlast each child.
    catalog: Vec<String>,
    child: Child,
}

/// One run of the child, with its client and its socket.
struct Child {
    role: Role,
    client_workspace: ClientWorkspace,
    machine: Machine,
    client: Client,
    /// The attempt under way, with its choice if the child is external.
    dialing: Option<Option<Choice>>,
    dials: u64,
    link: Option<Link>,
    /// Whether the last call of [`Client::call`] got the tool's result.
    has_recovered: bool,
}

impl Child {
    fn start(role: Role, catalog: &[String], rng: &mut StdRng, referee: &mut Referee<'_>) -> Self {
        let is_vague = rng.random_bool(0.2);
        let client_workspace =
            ClientWorkspace { folders: vec![if is_vague { "/" } else { "/a" }.into()], is_vague };
        let call_timeout = rng.random_bool(0.3).then_some(Duration::from_secs(3));
        let secret = format!("secret{}", referee.next_serial());
        let after = Duration::from_millis(rng.random_range(200..2000));
        let detach = rng.random_bool(0.5).then_some(Detach { after, secret });
        // The app has three tools, so a limit of two folds its list.
        let max_tools = *[None, None, None, Some(2), Some(2), Some(3)].choose(rng).unwrap();
        let config = Config {
            title: "Sim".into(),
            call_timeout,
            detach,
            max_message: MAX_MESSAGE,
            fit: Settings { max_tools, ..Settings::default() },
        };
        let settings = External {
            instance: None,
            client_workspace: client_workspace.clone(),
            is_workspace_fixed: false,
            starts_anywhere: |_| false,
            wait: Duration::from_secs(rng.random_range(0..6)),
            max_backoff: Duration::from_secs(30),
            launch_wait: rng.random_bool(0.2).then_some(Duration::from_secs(8)),
            wants_live_lists: false,
            is_for_one_call: false,
            was_just_blocked: rng.random_bool(0.1),
        };
        let saved = Catalog::new(catalog.iter().map(|file| load(file)).collect(), false);
        let machine = match role {
            Role::Managed => Machine::managed(config),
            Role::External => Machine::external(config, settings, saved),
        };
        let client = Client::new(rng.random_bool(0.5), max_tools.is_some(), referee);
        let (dialing, link) = (None, None);
        Self {
            role,
            client_workspace,
            machine,
            client,
            dialing,
            dials: 0,
            link,
            has_recovered: false,
        }
    }
}

impl<'a> World<'a> {
    pub(super) fn new(seed: u64, mut referee: Referee<'a>) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let role = if seed.is_multiple_of(4) { Role::Managed } else { Role::External };
        let modes = [Permission::Auto, Permission::Confirm, Permission::Observe];
        let mut world = Self {
            child: Child::start(role, &[], &mut rng, &mut referee),
            app: App::new(rng.random_range(1..=3)),
            permission: *modes.choose(&mut rng).unwrap(),
            catalog: Vec::new(),
            now: Instant::now(),
            referee,
            rng,
        };
        world.settle();
        world
    }

    pub(super) fn step(&mut self) {
        let is_external = self.child.role == Role::External;
        let (client, rng, referee) = (&mut self.child.client, &mut self.rng, &mut self.referee);
        match rng.random_range(0..1000) {
            0..140 => {
                client.ask(&if is_external { self.app.names() } else { vec![] }, rng, referee)
            }
            140..160 => client.cancel(rng, referee),
            160..185 => client.answer(rng),
            185..320 => self.child_writes(false),
            320..450 => self.child_reads(3),
            450..520 => self.dial_ends(true),
            520..920 => self.bridge_acts(),
            920..935 => self.start_instance(),
            // A managed child has one link, so its faults are rare enough to leave it some work.
            935..945 if is_external || rng.random_bool(0.2) => self.link_fails(),
            945..950 => {
                self.child.machine.handle(Event::LaunchFailed(LaunchError::sample()), self.now)
            }
            950..953 => self.end_stdin(),
            _ => {
                let pause = Duration::from_millis(rng.random_range(0..1500));
                self.pass_time(pause);
            }
        }
        self.settle();
    }

    /// Lets the faults stop, and then ends the app for good. Every request must get its answer.
    pub(super) fn finish(mut self) {
        if self.child.role == Role::External {
            self.check_recovery();
        }
        self.app.names().iter().for_each(|name| self.app.stop(name));
        // A managed child that is still dialling gets its link in the first round.
        for _ in 0..2 {
            self.kill_link();
            self.run_calmly();
        }
        // The results of jobs are kept for an hour.
        self.pass_time(Duration::from_secs(3600));
        let Child { role, client, machine, dials, .. } = &self.child;
        let unanswered = client.unanswered(true);
        self.referee.check(unanswered.is_empty(), &format!("no answer to {unanswered:?}"));
        self.referee.check(machine.deadline().is_none(), "an idle child has a timer");
        if *role == Role::Managed {
            self.referee.check(!client.has_streams(), "a managed child kept a stream");
            self.referee.check(*dials == 1, "a managed child dialled again");
        }
    }

    /// Checks that, with the app up and no more faults, a call works and the client's list is not
    /// outdated.
    fn check_recovery(&mut self) {
        if self.child.link.as_ref().is_some_and(Link::has_lost_a_line) {
            self.kill_link();
        }
        self.run_calmly();
        self.app.names().iter().for_each(|name| self.app.start(name));
        self.report_discovery();
        self.child.client.initialize(&mut self.referee);
        self.run_calmly();
        // The check ends here for a client in a vague folder, which would have to pick an instance,
        // and for one that has not opened its session.
        if self.child.client_workspace.is_vague || !self.child.client.is_opened() {
            return;
        }
        self.child.client.call("last", &mut self.referee);
        self.run_calmly();
        self.referee.check(self.child.has_recovered, "the child did not recover");
        self.referee.count(Seen::Recovery);
        let server = self.child.link.as_mut().unwrap().server();
        let tools = self.app.tools(server.instance());
        let is_current = self.child.client.knows(&tools);
        self.referee.check(is_current, "the client was not told that the tools changed");
    }

    /// Runs for 40 s in which everything arrives at once and nothing fails.
    fn run_calmly(&mut self) {
        for _ in 0..40 {
            for _ in 0..20 {
                self.settle();
                self.dial_ends(false);
                self.child_writes(true);
                if let Some(link) = &mut self.child.link {
                    link.set_busy(false, self.now, &mut self.referee);
                    link.gate_reads(self.now, &mut self.referee);
                    let tools = self.app.tools(link.server().instance());
                    while link.server().answer(&tools, &mut self.rng) {}
                    while link.server_writes(false, &mut self.rng, self.now, &mut self.referee) {}
                }
                self.child_reads(usize::MAX);
            }
            self.pass_time(Duration::from_secs(1));
        }
    }

    /// The client closes stdin. The child must answer everything and exit within a second, and the
    /// next one starts with the catalog that it saved.
    fn end_stdin(&mut self) {
        self.child.machine.handle(Event::ClientClosed { drained: true }, self.now);
        let limit = self.now + Duration::from_secs(1);
        while self.child.machine.outcome().is_none() {
            self.referee.check(self.now < limit, "the child outlived its stdin");
            self.child_writes(false);
            self.bridge_acts();
            self.child_reads(3);
            self.drain();
            self.pass_time(Duration::from_millis(50));
        }
        let unanswered = self.child.client.unanswered(false);
        self.referee.check(unanswered.is_empty(), &format!("no answer to {unanswered:?} at exit"));
        self.referee.count(Seen::EndOfStdin);
        self.close_socket();
        self.child = Child::start(self.child.role, &self.catalog, &mut self.rng, &mut self.referee);
    }

    fn child_writes(&mut self, all: bool) {
        let Some(link) = &mut self.child.link else { return };
        let room = if all { usize::MAX } else { self.rng.random_range(1..1500) };
        let Some(queue) = self.child.machine.app_queue() else { return };
        let bytes: Vec<u8> = queue.with_batch(|batch| {
            batch.iter().flat_map(|slice| slice.iter().copied()).take(room).collect()
        });
        queue.advance(bytes.len());
        link.write(&bytes);
    }

    fn child_reads(&mut self, most: usize) {
        let Some(link) = &mut self.child.link else { return };
        for line in std::iter::from_fn(|| link.read()).take(most) {
            let reply: Value = serde_json::from_str(&line).unwrap_or_default();
            let is_result = reply["result"]["instance"].is_string() && line.len() <= MAX_MESSAGE;
            if is_result && self.child.machine.has_socket() {
                self.referee.on_result_read(reply["result"]["serial"].as_u64().unwrap());
            }
            self.child
                .machine
                .handle(Event::FromApp(lines::frame(line.trim_end(), MAX_MESSAGE)), self.now);
        }
        if link.has_ended() {
            self.child.machine.handle(Event::LinkLost, self.now);
        }
        self.drain();
    }

    fn bridge_acts(&mut self) {
        let Some(link) = &mut self.child.link else { return };
        let (rng, referee, now) = (&mut self.rng, &mut self.referee, self.now);
        let instance = link.server().instance().to_owned();
        match rng.random_range(0..200) {
            0..43 => link.gate_reads(now, referee),
            43 => link.stop_calls(now, referee),
            44..50 => link.set_busy(rng.random_bool(0.15), now, referee),
            50..110 => _ = link.server().answer(&self.app.tools(&instance), rng),
            110..175 => (0..3).for_each(|_| _ = link.server_writes(true, rng, now, referee)),
            175..188 => {
                let answers = [Approval::Once, Approval::Once, Approval::Deny, Approval::Always];
                link.decide(answers.get(rng.random_range(0..5)).copied(), now, referee);
            }
            188..194 => link.server().ask(referee.next_serial()),
            194..197 => {
                self.app.change_tools(&instance);
                link.server().report_change();
            }
            197 => link.server().end_stream(),
            _ => link.damage_reply(rng),
        }
    }

    fn dial_ends(&mut self, may_fail: bool) {
        let Some(choice) = self.child.dialing.take() else { return };
        let found = match choice {
            None => Ok(None),
            Some(_) if may_fail && self.rng.random_bool(0.15) => {
                Err(*[UnreachableKind::Transient, UnreachableKind::Unpublished]
                    .choose(&mut self.rng)
                    .unwrap())
            }
            Some(choice) => self.app.find(&choice, &self.child.client_workspace).map(Some),
        };
        match found {
            Ok(instance) => {
                let name = instance.as_ref().map_or("a".into(), |found| found.name.to_string());
                let server = Server::new(name, self.rng.random_range(2..5));
                let back_in = self.rng.random_bool(0.3).then_some(Duration::from_secs(7));
                let has_allow_list = self.child.client.wraps_calls();
                self.child.link = Some(Link::new(self.permission, has_allow_list, server, back_in));
                self.referee.count(Seen::Link);
                let found = |instance| Found { instance, title: String::new(), takes_claim: false };
                self.child.machine.handle(Event::Connected(instance.map(found)), self.now);
            }
            Err(kind) => {
                self.child.machine.handle(Event::DialFailed(Unreachable::sample(kind)), self.now)
            }
        }
    }

    fn link_fails(&mut self) {
        let Some(link) = &mut self.child.link else { return };
        match self.rng.random_range(0..7) {
            0..2 => return link.say_goodbye(false, self.now, &mut self.referee),
            2..4 => link.say_goodbye(true, self.now, &mut self.referee),
            4..6 => link.kill(&mut self.rng),
            _ => link.freeze_in_goodbye(self.now, &mut self.referee),
        }
        self.app.stop(link.server().instance());
    }

    fn kill_link(&mut self) {
        if let Some(link) = &mut self.child.link {
            link.kill(&mut self.rng);
        }
    }

    fn start_instance(&mut self) {
        let name = self.app.names().choose(&mut self.rng).unwrap().clone();
        self.app.start(&name);
        self.report_discovery();
    }

    fn report_discovery(&mut self) {
        if self.child.machine.wants_watch() {
            self.child.machine.handle(Event::DiscoveryChanged, self.now);
        }
    }

    fn pass_time(&mut self, pause: Duration) {
        let end = self.now + pause;
        while let Some(deadline) = self.deadline().filter(|deadline| *deadline <= end) {
            self.now = self.now.max(deadline);
            let is_due = |deadline: Option<Instant>| deadline.is_some_and(|at| at <= self.now);
            if let Some(link) = self.child.link.as_mut().filter(|link| is_due(link.deadline())) {
                link.on_time(self.now, &mut self.referee);
            }
            if is_due(self.child.machine.deadline()) {
                self.child.machine.handle(Event::Time, self.now);
            }
            self.drain();
            self.referee.check(self.deadline().is_none_or(|next| next > self.now), "a timer spins");
        }
        self.now = end;
    }

    fn deadline(&self) -> Option<Instant> {
        let gate = self.child.link.as_ref().and_then(Link::deadline);
        gate.into_iter().chain(self.child.machine.deadline()).min()
    }

    /// Gives the machine what the client has written, until neither has more to say.
    fn settle(&mut self) {
        self.drain();
        while let Some(line) = self.child.client.next_output() {
            self.child
                .machine
                .handle(Event::FromClient(lines::frame(&line, MAX_MESSAGE)), self.now);
            self.drain();
        }
    }

    /// Lets the client read, and does what the machine asks.
    fn drain(&mut self) {
        while let Some(line) = lines::pop(self.child.machine.client_queue()) {
            let message: Value = serde_json::from_str(&line).unwrap();
            self.child.has_recovered |=
                message["id"] == "last" && message["result"]["instance"].is_string();
            self.child.client.receive(&message, &mut self.referee);
        }
        while let Some(action) = self.child.machine.next_action() {
            let is_for_any_child = matches!(action, Action::Dial(None) | Action::Close);
            let is_allowed = is_for_any_child || self.child.role == Role::External;
            self.referee.check(is_allowed, "a managed child touched the home");
            self.perform(action);
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Dial(choice) => {
                let is_free = self.child.link.is_none() && self.child.dialing.is_none();
                self.referee.check(is_free, "a second socket");
                self.child.dialing = Some(choice);
                self.child.dials += 1;
            }
            Action::Close => self.close_socket(),
            Action::Find(choice) => {
                let found = self
                    .app
                    .find(&choice, &self.child.client_workspace)
                    .map(drop)
                    .map_err(Unreachable::sample);
                self.child.machine.handle(Event::Found(found), self.now);
                self.drain();
            }
            Action::Locate(roots, choice) => {
                self.referee.check(roots.is_none(), "a client without roots was given some");
                let location = Location {
                    client_workspace: self.child.client_workspace.clone(),
                    chosen: self.app.find(&choice, &self.child.client_workspace).ok(),
                    running: self.app.running().cloned().collect(),
                };
                self.child.machine.handle(Event::Located(location), self.now);
                self.drain();
            }
            Action::Fit(task) => self.child.machine.handle(Event::Fitted(task.run()), self.now),
            Action::Launch(_) | Action::NoteBlocked => {}
            Action::SaveCatalog(entry) => {
                self.referee.check(entry.is_sound(), "an unsound entry was saved");
                self.catalog.retain(|file| !load(file).has_key_of(&entry));
                self.catalog.insert(0, serde_json::to_string(&entry).unwrap());
            }
            Action::ForgetCatalog(entry) => self.catalog.retain(|it| !load(it).has_key_of(&entry)),
        }
    }

    fn close_socket(&mut self) {
        self.child.dialing = None;
        if let Some(link) = self.child.link.take() {
            link.close(self.now, &mut self.referee);
        }
    }
}

fn load(file: &str) -> Entry {
    Entry::read(file.into()).unwrap()
}
