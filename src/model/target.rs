//! A host, database, cluster or account that a command acts on.

use super::sql::Dialect;

/// The environment of targets that are guarded by their name alone.
pub const DEFAULT_ENVIRONMENT: &str = "prod";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: TargetKind,
    /// As a person would name it, with no password: `prod (203.0.113.10)`.
    pub name: String,
    /// One line that says how the target was resolved and why it has its `class`.
    pub resolution: String,
    pub class: TargetClass,
    /// The target is on the machine where its client runs, whatever its `class`.
    pub is_local: bool,
    /// The TCP port of a target on a loopback address, which a tunnel may forward.
    pub loopback_port: Option<u16>,
    /// The configured environments that list the target, sorted. A merged target can have several.
    pub environments: Vec<String>,
    /// The guarded targets that a merged or nested target stands for. Empty if it stands only for itself.
    pub guarded_parts: Vec<GuardedPart>,
    /// The connection for table statistics, if the target is a database that this machine contacts directly.
    pub connection: Option<Connection>,
}

/// One guarded target that a command reaches. A grant must cover every part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuardedPart {
    pub name: String,
    pub environment: String,
}

impl Target {
    /// Returns the guarded targets that this one stands for.
    pub fn list_guarded_parts(&self) -> Vec<GuardedPart> {
        if !self.guarded_parts.is_empty() || !self.class.is_guarded() {
            return self.guarded_parts.clone();
        }
        let environment = self.format_environments().unwrap_or_else(|| DEFAULT_ENVIRONMENT.to_owned());
        vec![GuardedPart { name: self.name.clone(), environment }]
    }

    /// Adds the guarded parts of `other`, which a command on this target reaches too.
    pub(crate) fn add_guarded_parts(&mut self, other: &Self) {
        if self.class.is_guarded() && other.class.is_guarded() {
            if self.guarded_parts.is_empty() {
                self.guarded_parts = self.list_guarded_parts();
            }
            self.guarded_parts.extend(other.list_guarded_parts());
        }
    }

    /// Joins `environments` for display and for the log.
    pub fn format_environments(&self) -> Option<String> {
        (!self.environments.is_empty()).then(|| self.environments.join(" and "))
    }

    /// Returns the effective target of a command whose client runs on `outer` and connects to `self`.
    #[must_use]
    pub fn nest_under(self, outer: &Self) -> Self {
        let keeps_outer = match outer.class {
            TargetClass::Guarded | TargetClass::Verified => self.is_local || outer.class >= self.class,
            TargetClass::Unresolved => !self.class.is_guarded(),
            TargetClass::Unguarded => self.is_local || !self.class.is_guarded(),
            TargetClass::Remote => self.class == TargetClass::Local,
            TargetClass::Local | TargetClass::Ephemeral => false,
        };
        // A read is allowed only if every machine that runs a part of it is the user's own.
        let has_unverified_hop = outer.class != TargetClass::Verified
            || (self.kind == TargetKind::Host
                && matches!(self.class, TargetClass::Remote | TargetClass::Unresolved));
        let target = if keeps_outer {
            let mut target = outer.clone();
            if !self.is_local {
                target.add_guarded_parts(&self);
            }
            target
        } else {
            self
        };
        let is_demoted = has_unverified_hop && target.class == TargetClass::Verified;
        Self { class: if is_demoted { TargetClass::Guarded } else { target.class }, ..target }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Host,
    Database,
    Cluster,
    Account,
    Service,
}

/// In order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetClass {
    /// Listed with `guarded = false`: no opinion at all.
    Unguarded,
    /// A test or in-memory database.
    Ephemeral,
    /// On this machine.
    Local,
    /// Another machine that is not guarded.
    Remote,
    /// The target of an ssh, database or cluster client that is unknown until run time.
    Unresolved,
    /// Guarded, and known to be the user's own: reads are allowed.
    Verified,
    /// Guarded, but reads get no opinion.
    Guarded,
}

impl TargetClass {
    pub fn is_guarded(self) -> bool {
        self >= Self::Verified
    }
}

/// Arguments and variables that make the dialect's own client reach a database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub dialect: Dialect,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
}
