//! Every command that real Bash runs must appear in the actions, or be inside code that tagout reports as unknown.

use tagout::model::action::{Action, Effect, UnknownReason};
use tagout::model::value::{Placeholder, SymbolicString};
use tagout::util::wildcard;

use crate::fake_host::{FakeHost, build_shell_call};
use crate::sandbox::{self, RecordedCommand};
use crate::{assert_no_failures, generator, get_seeds};

const BATCH_SIZE: usize = 500;
/// Forms that the generator seldom produces.
const RARE_SCRIPTS: &[&str] = &[r#"alpha "$(echo 'a\"')""#, r#"alpha "$(echo 'a\nb\\c'; echo d)""#];

/// How precisely an action describes an executed command, ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    Exact,
    WithPlaceholders,
    UnknownCode,
    Missed,
}

fn get_coverage(action: &Action, recorded: &RecordedCommand) -> Coverage {
    let argv = &action.command.argv;
    let is_same_host = action.location.has_remote_filesystem == recorded.is_remote;
    if is_same_host && argv.iter().map(|word| &word.text).eq(&recorded.argv) {
        Coverage::Exact
    } else if is_same_host && matches_argv(argv, &recorded.argv) {
        Coverage::WithPlaceholders
    } else if is_unknown(&action.effect) {
        Coverage::UnknownCode
    } else {
        Coverage::Missed
    }
}

/// Whether `effect` reports code that was not analyzed. `UnknownReason::Program` is excluded, since every stub is an
/// unknown program.
fn is_unknown(effect: &Effect) -> bool {
    match effect {
        Effect::Unknown(reason) => *reason != UnknownReason::Program,
        effect => matches!(effect, Effect::Unparsed { .. } | Effect::OverLimit(_)),
    }
}

/// Whether `argv` matches `words`. They are compared pairwise, or joined if a word of `argv` may expand to zero or
/// several words.
fn matches_argv(argv: &[SymbolicString], words: &[String]) -> bool {
    let matches = |value: &SymbolicString, text: &str| {
        let pattern = value.text.replace(|character| Placeholder::from_sentinel(character).is_some(), "*");
        wildcard::matches(&pattern.replace(" *", "*").replace("* ", "*"), text)
    };
    if argv.iter().any(|value| value.may_split || value.is_glob) {
        return matches(&SymbolicString::join(argv, " "), &words.join(" "));
    }
    argv.len() == words.len() && argv.iter().zip(words).all(|(value, word)| matches(value, word))
}

#[test]
fn every_command_that_bash_runs_is_analyzed() {
    if !sandbox::is_available("bash") {
        return;
    }
    let generated = get_seeds(300).map(generator::generate_script);
    let scripts = Vec::from_iter(RARE_SCRIPTS.iter().copied().map(String::from).chain(generated));
    let (mut counts, mut failures) = ([0; 4], Vec::new());
    let recordings = scripts.chunks(BATCH_SIZE).flat_map(|batch| sandbox::run_scripts("bash", batch));
    FakeHost(&[]).with_guard(|guard| {
        for (script, recordings) in scripts.iter().zip(recordings) {
            let call = build_shell_call(script);
            let actions = guard.analyze(&call);
            for recorded in recordings {
                let best = actions
                    .iter()
                    .map(|action| get_coverage(action, &recorded))
                    .min()
                    .unwrap_or(Coverage::Missed);
                counts[best as usize] += 1;
                if best == Coverage::Missed {
                    let analyzed = actions.iter().map(|action| {
                        Vec::from_iter(action.command.argv.iter().map(SymbolicString::to_string))
                    });
                    let mut same_program =
                        Vec::from_iter(analyzed.filter(|argv| argv.first() == recorded.argv.first()));
                    same_program.dedup();
                    failures.push(format!("{script}\n  ran  {:?}\n  seen {same_program:?}", recorded.argv));
                }
            }
        }
    });
    let [exact, with_placeholders, unknown, missed] = counts;
    println!(
        "{} scripts: {exact} commands exact, {with_placeholders} with placeholders, {unknown} in unknown code, {missed} missed",
        scripts.len()
    );
    assert_no_failures(failures);
    assert!(
        exact + with_placeholders > 10 * unknown,
        "too many commands are only covered by an unknown effect"
    );
}
