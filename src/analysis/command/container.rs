//! Evaluates the command of a container that has an entrypoint, or the settings of a Compose service.

use super::compose::ComposeProject;
use super::mounts::Mount;
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::dataflow::Chunk;
use crate::analysis::frame::Frame;
use crate::catalog::{ParsedCommand, Role};
use crate::model::action::{Effect, UnknownReason};
use crate::model::paths::{get_file_name, normalize_lexically};
use crate::model::value::SymbolicString;
use crate::resolver::is_database_url;
use crate::syntax::formats::compose::Service;
use crate::util::lists::{programs, variables};

/// The settings of a container that its arguments override.
#[derive(Default)]
pub struct ContainerDefaults {
    /// Values of `Role::Directory` and `Role::Env`.
    pub settings: Vec<(Role, SymbolicString)>,
    /// In descending order of precedence.
    pub mounts: Vec<Mount>,
    entrypoint: Vec<SymbolicString>,
    command: Vec<SymbolicString>,
}

impl<'a> Interpreter<'a> {
    /// Returns `false`, and evaluates nothing, if the `command` operands of `call` describe it completely.
    #[inline(never)]
    pub(super) fn eval_container(&mut self, call: &ProgramCall<'_, 'a>) -> bool {
        let explicit_entrypoint = call.command.get_values(Role::Entrypoint).next_back().map(split_entrypoint);
        let mut words = call.command.get_values(Role::Command).peekable();
        // Some clients accept `--` after the service.
        let has_dashes = words.next_if(|word| word.text == "--").is_some();
        let mut defaults =
            match self.load_service_defaults(call).or_else(|| guess_image_defaults(call.command)) {
                Some(defaults) => defaults,
                None if explicit_entrypoint.is_some() || has_dashes => ContainerDefaults::default(),
                None => return false,
            };
        // An explicit entrypoint also clears the default command.
        if let Some(entrypoint) = explicit_entrypoint {
            (defaults.entrypoint, defaults.command) = (entrypoint, Vec::new());
        }
        let arguments = Vec::from_iter(words.cloned());
        let arguments = if arguments.is_empty() { &defaults.command } else { &arguments };
        self.eval_inside(call, &defaults, |interpreter, frame| {
            interpreter.eval_entrypoint(frame, &defaults.entrypoint, arguments)
        });
        true
    }

    /// Evaluates `compose up`, whose services may connect to a database that the call selects.
    #[inline(never)]
    pub(super) fn eval_compose_up(&mut self, call: &ProgramCall<'_, 'a>) {
        self.eval_by_roles(call);
        let frame = call.client_frame;
        if call.target_frame.location.is_guarded() {
            return;
        }
        for path in call.command.get_flag_values("--env-file") {
            for word in self.read_env_file(frame, path) {
                let (name, value) = word.text.split_once('=').unwrap_or_default();
                if !self.shell.scope.is_exported(name) && self.is_target_setting(frame, name, value) {
                    self.export_word(frame, &word);
                }
            }
        }
        if let Some(database_frame) = self.find_passed_database(frame) {
            self.emit(&database_frame, Effect::Unknown(UnknownReason::Program));
        }
    }

    fn eval_entrypoint(
        &mut self,
        frame: &Frame,
        entrypoint: &[SymbolicString],
        arguments: &[SymbolicString],
    ) {
        let argv = [entrypoint, arguments].concat();
        if argv.is_empty() {
            self.dataflow.print(frame.stdout, Chunk::Unknown);
            return self.emit_unknown_program(frame, &[]);
        }
        // A script or an unknown program that is followed by a known program most likely ends in `exec "$@"`.
        let parse_words =
            |words: &[SymbolicString]| self.parse_invocation(&frame.with_command(words.to_vec()).command);
        let is_transparent = !entrypoint.is_empty()
            && parse_words(&argv).is_none_or(|command| command.get_values(Role::ScriptFile).next().is_some())
            && parse_words(arguments).is_some();
        self.eval_wrapped_command(frame, if is_transparent { arguments } else { &argv });
    }

    /// The local files are not read for a guarded engine. Its writes ask anyway, and a running container may differ
    /// from the files, so they must not prove a read.
    fn load_service_defaults(&mut self, call: &ProgramCall<'_, 'a>) -> Option<ContainerDefaults> {
        let frame = call.client_frame;
        let name = call.command.get_values(Role::Service).next()?;
        let name = name.as_literal().filter(|_| !call.target_frame.location.is_guarded())?;
        let project = self.load_compose_project(frame, call.command)?;
        let service = self.resolve_compose_service(frame, &project, name)?;
        let mut defaults = ContainerDefaults::default();
        let directory = find_working_directory(&project, &service);
        defaults.settings.extend(directory.map(|path| (Role::Directory, path.into())));
        for (name, value) in self.resolve_service_environment(frame, &project, &service) {
            if self.is_target_setting(frame, &name, &value) {
                defaults.settings.push((Role::Env, SymbolicString::from_external(format!("{name}={value}"))));
            }
        }
        defaults.mounts.extend(service.volumes.iter().rev().map(|volume| Mount {
            destination: normalize_lexically(&volume.destination),
            writable_source: volume.writable_source.as_deref().map(|path| self.shell.expand_tilde(path)),
        }));
        if call.command.subcommand.last().is_some_and(|verb| verb == "run") {
            let convert = |words: Vec<String>| words.into_iter().map(SymbolicString::from_external).collect();
            (defaults.entrypoint, defaults.command) =
                (convert(service.get_entrypoint()), convert(service.get_command()));
        }
        Some(defaults)
    }

    /// Whether a service's variable selects a guarded target or a test database. The others are omitted, because a
    /// local stack often has `NODE_ENV=production`, and its `DB_HOST=db` would be taken for a remote server.
    fn is_target_setting(&self, frame: &Frame, name: &str, value: &str) -> bool {
        let is_address = variables::SERVICE_TARGETS.matches(name) || is_database_url(value);
        (value.contains("test") && (is_address || name.ends_with("ENV")))
            || (is_address && self.find_first_guarded(frame, [value].into_iter()).is_some())
    }
}

/// Returns the entrypoint of an image that is named after its program, such as `bitnami/kubectl:1.31`.
fn guess_image_defaults(command: &ParsedCommand) -> Option<ContainerDefaults> {
    let reference = command.get_values(Role::Image).next()?;
    let program = get_file_name(&reference.text).split([':', '@']).next()?.trim_end_matches("-cli");
    // An image of that name may also have no entrypoint, and then its command names the program or a shell.
    let first_word = get_file_name(&command.get_values(Role::Command).next()?.text);
    (programs::IMAGE_ENTRYPOINTS.matches(program)
        && first_word != program
        && !programs::SHELLS.matches(first_word))
    .then(|| ContainerDefaults { entrypoint: vec![program.into()], ..ContainerDefaults::default() })
}

/// Without `working_dir`, the image's working directory is assumed to be where the project is mounted.
fn find_working_directory<'s>(project: &ComposeProject, service: &'s Service) -> Option<&'s str> {
    let mut volumes = service.volumes.iter();
    service.get_working_directory().or_else(|| {
        Some(
            &volumes.rfind(|volume| volume.writable_source.as_ref() == Some(&project.directory))?.destination,
        )
    })
}

/// Compose splits the value into words, and Podman also takes a JSON array. Docker takes one program.
fn split_entrypoint(value: &SymbolicString) -> Vec<SymbolicString> {
    let words = serde_json::from_str::<Vec<String>>(&value.text).ok().or_else(|| shlex::split(&value.text));
    words.map_or_else(
        || vec![value.clone()],
        |words| words.into_iter().map(|word| value.with_text(word)).collect(),
    )
}
