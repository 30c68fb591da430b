//! Forking: a command that uses a variable with several possible values is evaluated once for each value.

use super::state::Flow;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::analysis::key::{Key, KeyRef};
use crate::syntax::bash::{
    AssignedValue, Assignment, Command, CommandKind, Operation, RedirectKind, Word, WordPart,
};
use crate::util::limits::MAX_FORKS;
use crate::util::lists::programs;

impl<'a> Interpreter<'a> {
    pub(super) fn for_each_fork(
        &mut self,
        frame: &Frame,
        command: &Command,
        eval: &dyn Fn(&mut Self) -> Flow<'a>,
    ) -> Flow<'a> {
        if self.shell.scope.has_forked() { self.eval_forks(frame, command, eval) } else { eval(self) }
    }

    #[inline(never)]
    fn eval_forks(
        &mut self,
        frame: &Frame,
        command: &Command,
        eval: &dyn Fn(&mut Self) -> Flow<'a>,
    ) -> Flow<'a> {
        let words = get_own_words(command);
        let is_simple = matches!(command.kind, CommandKind::Simple { .. });
        let inherited_keys =
            if is_simple || !words.is_empty() { self.shell.scope.get_inheritable_forks() } else { &[] };
        let ignores_environment = self.ignores_environment(command, &words);
        let inherited_keys =
            inherited_keys.iter().map(KeyRef::from).filter(|key| *key == Key::Cwd || !ignores_environment);
        let mut read_keys = Vec::from_iter((!words.is_empty()).then_some(Key::Name("IFS")));
        words.iter().for_each(|word| collect_read_keys(word, &mut read_keys));
        let (mut scopes, mut forked_keys) = (vec![self.shell.scope.clone()], Vec::new());
        for key in read_keys.into_iter().chain(inherited_keys) {
            if 2 * scopes.len() > MAX_FORKS {
                break;
            }
            let alternatives = self.shell.scope.get_alternatives(key);
            if alternatives.len() > 1
                && scopes.len() * alternatives.len() <= MAX_FORKS
                && !forked_keys.contains(&key)
            {
                forked_keys.push(key);
                let pairs = scopes.iter().flat_map(|scope| {
                    alternatives.iter().map(|alternative| (scope.clone(), alternative.clone()))
                });
                let narrowed = pairs.map(|(mut scope, alternative)| {
                    scope.set_elements(key, alternative);
                    scope
                });
                scopes = narrowed.collect();
            }
        }
        if scopes.len() == 1 {
            drop(scopes);
            return eval(self);
        }
        self.consume_steps(frame, scopes.len());
        self.with_branch(|interpreter| {
            scopes.into_iter().fold(Flow::default(), |flow, scope| {
                flow.merge(interpreter.eval_from_scope(frame, Some(scope), eval))
            })
        })
    }

    /// Whether exported variables cannot change the actions of `command`, which expands `words`.
    fn ignores_environment(&self, command: &Command, words: &[&Word]) -> bool {
        let is_listed = |name: &str| {
            programs::WITHOUT_VARIABLES.matches(name) && self.shell.scope.get_function(name).is_none()
        };
        let runs_command =
            |part: &WordPart| matches!(part, WordPart::Command { .. } | WordPart::Process { .. });
        words.first().and_then(|word| word.as_bare_text()).is_some_and(is_listed)
            && !matches!(command.kind, CommandKind::For { .. } | CommandKind::Case { .. })
            && !words.iter().flat_map(|word| &word.parts).any(runs_command)
    }
}

/// Returns the words that `command` itself expands, excluding those of its nested commands.
fn get_own_words(command: &Command) -> Vec<&Word> {
    fn get_assigned_words(assignment: &Assignment) -> &[Word] {
        match &assignment.value {
            AssignedValue::Scalar(word) => std::slice::from_ref(word),
            AssignedValue::Array(words) => words,
        }
    }
    let mut own_words: Vec<&Word> = match &command.kind {
        CommandKind::Simple { assignments, words } | CommandKind::Declaration { assignments, words, .. } => {
            words.iter().chain(assignments.iter().flat_map(get_assigned_words)).collect()
        }
        CommandKind::For { words, .. } | CommandKind::Test(words) => words.iter().collect(),
        CommandKind::Case { subject, .. } => vec![subject],
        _ => Vec::new(),
    };
    own_words.extend(command.redirects.iter().filter_map(|redirect| match &redirect.kind {
        RedirectKind::HereDocument(body) => body.get(),
        RedirectKind::Read(word)
        | RedirectKind::Write(word)
        | RedirectKind::Append(word)
        | RedirectKind::ReadWrite(word)
        | RedirectKind::Duplicate(word)
        | RedirectKind::HereString(word) => Some(word),
    }));
    own_words
}

/// Appends to `keys` the variables that `word` reads.
fn collect_read_keys<'w>(word: &'w Word, keys: &mut Vec<KeyRef<'w>>) {
    // `shift` reads the arguments without naming them.
    keys.extend((word.as_bare_text() == Some("shift")).then_some(Key::Arguments));
    for part in &word.parts {
        let WordPart::Parameter { parameter, .. } = part else { continue };
        let is_argument = parameter.name.starts_with(|c: char| matches!(c, '1'..='9' | '@' | '*' | '#'));
        keys.push(if is_argument { Key::Arguments } else { Key::Name(&parameter.name) });
        if let Some(Operation::Fallback { word, .. }) = &parameter.operation {
            collect_read_keys(word, keys);
        }
    }
}
