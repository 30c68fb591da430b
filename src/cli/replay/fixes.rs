//! Finds the one command that removes a needless ask. A candidate counts only if the call passes with its entry.

use tagout::action::{Action, Invocation};
use tagout::call::ToolCall;
use tagout::config::{Config, DeclaredCommand};
use tagout::host::Host;
use tagout::model::change::{Classification, UnknownCommand};
use tagout::model::risk::Risk;
use tagout::model::rule::Rule;
use tagout::model::value::quote_shell_word;
use tagout::util::redact::redact_secrets;
use tagout::verdict::{Decision, Finding};
use tagout::{Guard, ReplayedCall};

use super::report::FixKey;

/// An unknown command that ran only once may well be a change.
const MIN_READS_COUNT: usize = 2;
/// A whitelist entry waives a command that may be a change, so it is suggested only for this many calls.
const MIN_WHITELIST_COUNT: usize = 3;
const MAX_ENTRY_BYTES: usize = 160;

/// `load_config` returns a new copy of the config under which `replayed` was judged.
pub fn find_fix(
    call: &ToolCall,
    replayed: &ReplayedCall,
    host: &dyn Host,
    load_config: impl Fn() -> Config,
) -> Option<FixKey> {
    let finding = replayed.findings.first().filter(|finding| finding.decision >= Decision::Ask)?;
    if !replayed.findings.iter().all(may_be_needless) {
        return None;
    }
    let actions = Vec::from_iter(replayed.actions.iter().filter(|action| action.span == finding.span));
    let mut unknown_commands = actions.iter().filter_map(|action| get_unknown_command(action));
    if unknown_commands.clone().any(|command| command.suspected_change.is_some()) {
        return None;
    }
    let passes_with = |config: &Config| Guard::new(host, config).replay(call).decision < Decision::Ask;
    let create_key = |list: &str, entry: &str, min_count| FixKey {
        fix: format!("tagout {list} add --user {}", quote_shell_word(entry)),
        min_count,
    };
    // The finding suggests an entry only if redaction hides none of its words.
    let is_suggested =
        |entry: &&String| finding.suggestion.as_ref().is_some_and(|text| text.contains(*entry));
    if let Some(entry) = unknown_commands.find_map(|command| command.read_entry.as_ref().filter(is_suggested))
    {
        let mut config = load_config();
        config.reads.commands.extend(DeclaredCommand::try_from(entry.clone()));
        return passes_with(&config).then(|| create_key("reads", entry, MIN_READS_COUNT));
    }
    let entry = format_whitelist_entry(&actions.last()?.command, &call.tool.format_text())?;
    let mut config = load_config();
    config.whitelist.commands.push(entry.clone());
    passes_with(&config).then(|| create_key("whitelist", &entry, MIN_WHITELIST_COUNT))
}

/// False for a known change to a guarded target, a session, a disclosure or a loss of data.
fn may_be_needless(finding: &Finding) -> bool {
    match finding.rule {
        Rule::GIT_PROTECTED_BRANCH => true,
        Rule::PROD_UNPROVEN | Rule::SECRETS_POSSIBLE | Rule::FILES_PERMISSIONS => {
            finding.risk <= Risk::Medium
        }
        _ => false,
    }
}

fn get_unknown_command<'a>(action: &'a Action) -> Option<&'a UnknownCommand> {
    match action.classification.as_ref()? {
        Classification::Unknown(command) => Some(command),
        Classification::Change(_) => None,
    }
}

/// Returns the outermost wrapper of `command`, which names the target. Returns `None` if it has a wildcard, a secret,
/// or a word that is not in `call_text` and may therefore come from the environment.
fn format_whitelist_entry(command: &Invocation, call_text: &str) -> Option<String> {
    let outermost = command.iter_with_wrappers().last()?;
    let is_plain = |word: &&str| call_text.contains(word) && !word.contains(['*', '?', '\n']);
    let words = outermost.argv.iter().map(|word| word.as_literal().filter(is_plain));
    let entry = shlex::try_join(words.collect::<Option<Vec<_>>>()?).ok()?;
    (entry.len() <= MAX_ENTRY_BYTES
        && redact_secrets(call_text) == call_text
        && redact_secrets(&entry) == entry)
        .then_some(entry)
}
