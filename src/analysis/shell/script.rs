//! Shell text and shell files, run in a new shell or in this one.

use std::collections::BTreeSet;

use super::{Flow, Jump, union};
use crate::action::{Doubt, Effect};
use crate::analysis::scope::{ARGUMENTS, Scope};
use crate::analysis::site::Site;
use crate::analysis::streams::Piece;
use crate::analysis::{Running, Walker};
use crate::catalog::known::programs;
use crate::paths::file_name;
use crate::shell::{self, ParseErrorKind, Script};
use crate::text::is_name;
use crate::text::shebang_names;
use crate::value::{StreamId, Value};
use crate::{target, wildcard};

const LONG_SCRIPT: usize = 16 << 10;
/// How many different words of unparsed text are tried as targets.
const MOST_WORDS: usize = 4096;

impl<'a> Walker<'a> {
    /// Walks the whole life of a shell, to the handlers that run when it ends.
    pub(in crate::analysis) fn parse_and_walk(&mut self, site: &Site, text: &str) {
        self.with_traps(|walker| walker.walk_text(site, text));
    }

    fn walk_text(&mut self, site: &Site, text: &str) -> Flow<'a> {
        shell::parse_in_portions(text).fold(self.ends(Some(true)), |flow, portion| {
            self.resume(site, flow.into_scope(), |walker| walker.walk_script(site, &portion, text))
        })
    }

    /// Returns the flow that the commands would have had in this shell.
    pub(super) fn subshell(&mut self, walk: impl FnOnce(&mut Self) -> Flow<'a>) -> Flow<'a> {
        self.apart(self.scope.clone(), |walker| walker.with_traps(walk))
    }

    pub(super) fn walk_script(&mut self, site: &Site, script: &Script, text: &str) -> Flow<'a> {
        let may_be_dash = || {
            site.command
                .argv
                .first()
                .is_some_and(|shell| wildcard::any_matches(programs::PLAIN_SHELLS, file_name(&shell.text)))
        };
        if (script.zsh_differs || (script.dash_differs && may_be_dash())) && !site.skips_dead_code {
            self.emit(site, Effect::Unknown(Doubt::Code));
        }
        let flow = self.list(site, &script.statements);
        match script.error.as_ref().map(|error| (error.kind, text.get(error.unparsed_from..).unwrap_or(text)))
        {
            Some((ParseErrorKind::Limit(limit), _)) => self.exceed(site, limit),
            Some((ParseErrorKind::Syntax(_), rest)) => self.unparsed(site, rest),
            None => {}
        }
        flow
    }

    #[inline(never)]
    pub(in crate::analysis) fn unparsed(&mut self, site: &Site, text: &str) {
        let words = text.split(|c: char| c.is_whitespace() || "\"'`;|&()<>={},$".contains(c));
        let distinct: BTreeSet<&str> = words.filter(|word| !word.is_empty()).collect();
        let likely = distinct.iter().filter(|word| target::has_production_word(word));
        let mut targets = likely.chain(&distinct).take(MOST_WORDS).map(|word| self.targets.of_name(word));
        let guarded = targets.find(|target| target.standing.is_guarded()).map(|target| target.name);
        self.emit(site, Effect::Unparsed { text: text.to_owned(), guarded });
    }

    /// Returns the site to walk the text at, if the walk can go on.
    fn prepare(&mut self, site: &Site, text: &Value) -> Option<Site> {
        self.note_run(text);
        if text.could_hold_syntax() || text.is_glob {
            self.streams.print(site.stdout, Piece::Unknown);
            self.emit(site, Effect::Unknown(Doubt::Code));
        }
        self.spend(site, text.text.len() / 8).then(|| site.within(&text.text, self.source))
    }

    /// Output that is a whole script or query is run; output that is a part of one is only used.
    pub(in crate::analysis) fn note_run(&mut self, code: &Value) {
        let is_whole = code
            .stream
            .is_some_and(|stream| self.streams.text(stream, self.host).text.trim() == code.text.trim());
        self.streams.mark(
            code.stream,
            if is_whole { |fate| fate.executed = true } else { |fate| fate.consumed = true },
        );
    }

    /// `eval`.
    pub(super) fn evaluate_text(&mut self, site: &Site, text: &Value) -> Flow<'a> {
        let Some(site) = self.prepare(site, text) else { return Flow::default() };
        self.nested(&site, |walker| walker.walk_text(&site, &text.text))
    }

    /// Text that a new shell runs.
    pub(in crate::analysis) fn shell_text(&mut self, site: &Site, text: &Value) {
        self.shell_with_arguments(site, text, &[]);
    }

    /// The first argument is `$0`.
    pub(in crate::analysis) fn shell_with_arguments(
        &mut self,
        site: &Site,
        text: &Value,
        arguments: &[Value],
    ) {
        let Some(site) = self.prepare(site, text) else { return };
        let mut scope = self.scope.child();
        if let Some((name, arguments)) = arguments.split_first() {
            scope.set("0", name.clone());
            scope.set("BASH_SOURCE", name.clone());
            scope.set_elements(ARGUMENTS, arguments.into());
        }
        self.nested(&site, |walker| walker.apart(scope, |walker| walker.parse_and_walk(&site, &text.text)));
    }

    /// The text of a script file and the site to walk it at. A file can change after it is judged, so
    /// running one is never a proven read.
    fn open_script(&mut self, site: &Site, path: &Value) -> (Site, Value) {
        let stream = self.read_file(site, path, false);
        let mut text = self.code_from(site, stream);
        if text.text.len() > LONG_SCRIPT
            && wildcard::any_matches(programs::INSTALLED_SCRIPTS, &self.absolute(path).text)
        {
            text.text.clear();
        }
        // Bash would choke on a script with Windows line ends, so its commands are what was meant.
        if text.text.contains('\r') {
            text.text = text.text.replace("\r\n", "\n");
        }
        self.emit(site, Effect::Unknown(Doubt::Code));
        (Site { skips_dead_code: !site.place.elsewhere, ..site.clone() }, text)
    }

    /// `arguments` starts with the file's path.
    pub(in crate::analysis) fn shell_file(&mut self, site: &Site, arguments: &[Value]) {
        let Some(path) = arguments.first() else { return };
        let (file, given) =
            (self.absolute(path).text, Value::join(arguments.get(1..).unwrap_or_default(), " "));
        let content = self.written.get(&site.file_key(&file)).copied();
        self.once(Running::Script { path: file, content, arguments: given.text }, |walker| {
            let (site, text) = walker.open_script(site, path);
            walker.shell_with_arguments(&site, &text, arguments);
        });
    }

    /// Whether a command's path names a shell script, or a file that the call itself has fetched.
    #[inline(never)]
    pub(in crate::analysis) fn is_shell_script(&mut self, site: &Site, path: &Value) -> bool {
        let path = self.absolute(path);
        let start = match self.written.get(&path.text) {
            _ if site.place.elsewhere => return false,
            Some(stream) => self.streams.text(*stream, self.host).text.into_bytes(),
            None => self.host.read_ends(path.text.as_ref(), 128).unwrap_or_default(),
        };
        shebang_names(programs::SHELLS, &start).unwrap_or_else(|| {
            !start.is_empty() && !start.contains(&0) && wildcard::any_matches("*.sh|*.bash", &path.text)
        })
    }

    #[inline(never)]
    pub(super) fn source(&mut self, site: &Site, arguments: &[Value]) -> Flow<'a> {
        let Some((path, arguments)) = arguments.split_first() else { return self.ends(None) };
        let (before, since) = (self.scope.clone(), self.jumps.len());
        let ended = self.once(Running::Sourced(self.absolute(path).text), |walker| {
            let (site, text) = walker.open_script(site, path);
            walker.scope.set("BASH_SOURCE", path.clone());
            if !arguments.is_empty() {
                walker.scope.set_elements(ARGUMENTS, arguments.into());
            }
            let flow = walker.evaluate_text(&site, &text);
            let mut scope = union(flow.into_scope(), walker.receive(since, Jump::Return))?;
            for name in ["BASH_SOURCE"].into_iter().chain((!arguments.is_empty()).then_some(ARGUMENTS)) {
                scope.restore(name, &before);
            }
            trace_to_file(&mut scope, &before, text.stream);
            Some(scope)
        });
        self.scope = ended.flatten().unwrap_or(before);
        self.ends(None)
    }
}

/// Printing one of a sourced file's variables prints a part of the file.
fn trace_to_file<'a>(scope: &mut Scope<'a>, before: &Scope<'a>, file: Option<StreamId>) {
    for name in scope.differences(before).iter().filter(|name| is_name(name)) {
        if let [elements] = scope.alternatives(name).as_slice()
            && scope.is_set_by_call(name)
        {
            let traced = |value: &Value| Value { stream: value.stream.or(file), ..value.clone() };
            scope.set_elements(name, elements.iter().map(traced).collect());
        }
    }
}
