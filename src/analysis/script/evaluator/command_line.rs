//! The program's command line, and what an option parser such as argparse or commander makes of it.

use super::Evaluator;
use super::arguments::LibraryCall;
use super::value::Value;
use crate::model::library::ArgumentRole;
use crate::model::value::SymbolicString;

/// The access path of an option parser, and of its result.
pub const OPTIONS_PATH: &str = "<options>";
/// The access path of a subcommand that the command line does not select.
const UNSELECTED_PATH: &str = "<unselected>";

pub struct CommandLine {
    /// The words after the script.
    words: Vec<SymbolicString>,
    declarations: Vec<OptionDeclaration>,
}

struct OptionDeclaration {
    /// The result of `normalize_option_name`.
    name: String,
    /// Empty for a positional argument.
    flags: Vec<String>,
    is_switch: bool,
    /// The option is stored in some other way than as its one value or `true`.
    is_opaque: bool,
    default: Value,
}

impl CommandLine {
    pub fn new(words: Vec<SymbolicString>) -> Self {
        Self { words, declarations: Vec::new() }
    }

    pub fn get_subcommand(&self) -> Option<&str> {
        self.list_operands().first()?.as_literal()
    }

    /// Records argparse's `add_argument("-n", "--name", …)` or commander's `option("-n, --name <value>", …)`.
    pub fn declare_option(&mut self, call: &LibraryCall) {
        let operands = call.get_operands();
        let words = Vec::from_iter(
            operands.iter().filter_map(Value::as_literal).flat_map(|text| text.split([',', ' ', '|'])),
        );
        let flags =
            Vec::from_iter(words.iter().filter(|word| word.starts_with('-')).map(|flag| (*flag).to_owned()));
        let name = call.get(ArgumentRole::Name).and_then(Value::as_literal);
        let name = name.or(words.iter().find(|word| word.starts_with("--")).or(words.first()).copied());
        let action = call.get(ArgumentRole::Action).map(|action| action.as_literal().unwrap_or_default());
        let is_commander = !call.entry.roles.is_empty();
        let has_value = words.iter().any(|word| word.starts_with(['<', '[']));
        self.declarations.push(OptionDeclaration {
            name: normalize_option_name(name.unwrap_or_default()),
            is_switch: action.is_some_and(|action| action.starts_with("store_"))
                || (is_commander && !has_value),
            is_opaque: call.get(ArgumentRole::Count).is_some_and(|count| count.as_literal() != Some("?"))
                || action.is_some_and(|action| !matches!(action, "store" | "store_true"))
                || (is_commander && flags.is_empty()),
            flags,
            default: call.get(ArgumentRole::Default).cloned().unwrap_or(Value::Null),
        });
    }

    pub fn get_option(&self, name: &str) -> Value {
        let name = normalize_option_name(name);
        let mut declarations = self.declarations.iter().filter(|declaration| declaration.name == name);
        let declaration = declarations.next();
        if declarations.next().is_some()
            || declaration.is_some_and(|declaration| declaration.is_opaque)
            || self.words.iter().any(SymbolicString::could_be_flag)
        {
            return Value::Unknown;
        }
        let value = match declaration {
            Some(declaration) if declaration.flags.is_empty() => {
                let positionals = self.declarations.iter().filter(|declaration| declaration.flags.is_empty());
                let index = positionals.take_while(|earlier| earlier.name != name).count();
                self.list_operands().get(index).map(|word| Value::from_text((*word).clone()))
            }
            _ => self.find_flag_value(&name, declaration),
        };
        value.or(declaration.map(|declaration| declaration.default.clone())).unwrap_or_default()
    }

    fn find_flag_value(&self, name: &str, declaration: Option<&OptionDeclaration>) -> Option<Value> {
        self.words.iter().enumerate().rev().find_map(|(index, word)| {
            let (flag, attached) =
                word.text.split_once('=').map_or((&*word.text, None), |(flag, value)| (flag, Some(value)));
            let is_match = match declaration {
                Some(declaration) => declaration.flags.iter().any(|declared| declared == flag),
                None => flag.starts_with('-') && normalize_option_name(flag) == name,
            };
            let is_switch = declaration.is_some_and(|declaration| declaration.is_switch);
            let next =
                self.words.get(index + 1).filter(|next| !is_switch && !next.text.starts_with('-')).cloned();
            is_match.then(|| {
                attached
                    .map(|value| word.with_text(value))
                    .or(next)
                    .map_or(Value::Boolean(true), Value::from_text)
            })
        })
    }

    /// Returns the words that are neither a flag nor the value of a declared flag.
    fn list_operands(&self) -> Vec<&SymbolicString> {
        let mut is_flag_value = false;
        let is_operand = |word: &&SymbolicString| {
            let takes_value = |declaration: &OptionDeclaration| {
                !declaration.is_switch && declaration.flags.contains(&word.text)
            };
            !std::mem::replace(&mut is_flag_value, self.declarations.iter().any(takes_value))
                && !word.text.starts_with('-')
        };
        self.words.iter().filter(is_operand).collect()
    }
}

impl Evaluator<'_, '_> {
    /// Returns the argument list, with an element for each of the `leading_words` before the script's own arguments.
    pub(super) fn list_arguments(&mut self, leading_words: &str) -> Value {
        if let Some(list) = self.heap[self.main_scope].members.get(OPTIONS_PATH) {
            return list.clone();
        }
        // Node has no element for the script of `-e`, unlike for `-`.
        let has_script =
            self.activation.source.kind != super::SourceKind::Argument || !leading_words.contains(' ');
        let leading = leading_words.split_whitespace().filter(|word| has_script || *word != "script");
        let is_inexact = self.command_line.words.iter().any(|word| word.may_split);
        let words = leading.map(SymbolicString::from).chain(self.command_line.words.iter().cloned());
        let list = self.heap.create_list(words.map(Value::from_text), is_inexact);
        self.heap[self.main_scope].members.insert(OPTIONS_PATH.into(), list.clone());
        list
    }

    pub(super) fn declare_subcommand(&mut self, call: &LibraryCall) -> Value {
        let name = call.get_operand(0).as_literal().and_then(|usage| usage.split(' ').next());
        // Rake's `task name: prerequisites` has the name as a key.
        let name = name.or(call.arguments.keywords.first().map(|(name, _)| &**name));
        let is_named =
            |word: &&SymbolicString| word.text.rsplit(':').next() == name || Some(word.text.as_str()) == name;
        let operands = self.command_line.list_operands();
        if operands.iter().any(is_named)
            || (operands.is_empty() && name == Some("default"))
            || name == Some("$0")
        {
            self.finish_call(Value::from_path(OPTIONS_PATH, None), call.arguments)
        } else {
            Value::from_path(UNSELECTED_PATH, None)
        }
    }
}

/// Makes `--dry-run`, `dry_run` and `dryRun` equal.
fn normalize_option_name(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}
