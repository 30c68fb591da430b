//! The catalog of programs, compiled at build time, and the matcher that applies it to an argv.

mod condition;
mod entry;
mod flags;
mod grammar;
mod matcher;
mod parsed_command;
mod schema;
mod subcommand;
mod table;
mod validate;

use std::sync::OnceLock;

// Public only for the tests that read the catalog's data.
#[doc(hidden)]
pub use condition::ConditionContext;
pub(crate) use condition::Tristate;
pub(crate) use entry::CatalogEntry;
#[doc(hidden)]
pub use entry::{EntryDefinition, Override};
#[doc(hidden)]
pub use grammar::{Arity, Flag};
#[doc(hidden)]
pub use parsed_command::ParsedCommand;
#[doc(hidden)]
pub use schema::{Access, Client, CopyLayout, FlagSyntax, Handler, OutputKind, Role, TargetParameter};
#[doc(hidden)]
pub use table::parse_entry_key;
use table::{Entries, Table};

#[doc(hidden)]
pub use crate::model::language::Language;
use crate::model::rule::Rule;
use crate::model::value::SymbolicString;
use crate::util::wildcard;

/// The compiled built-in catalog. It is a named static so that the linker script can position it.
static BUILT_IN: [u8; include_bytes!(concat!(env!("OUT_DIR"), "/catalog")).len()] =
    *include_bytes!(concat!(env!("OUT_DIR"), "/catalog"));

/// The user's entries, which are searched together with the built-in entries.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(try_from = "Entries")]
pub struct Programs {
    /// In ascending order of precedence.
    layers: Vec<ProgramLayer>,
}

/// The entries of one config file. Most calls run none of their programs, so they are compiled on first use.
#[derive(Clone, Debug)]
struct ProgramLayer {
    entries: Entries,
    /// The `wildcard` patterns of the program names in `entries`.
    programs: Vec<String>,
    table: OnceLock<Vec<u8>>,
}

impl ProgramLayer {
    fn get_table_for(&self, program: &str) -> Option<&[u8]> {
        let compile = || table::compile_table(&self.entries, &[]).unwrap_or_default();
        self.programs
            .iter()
            .any(|pattern| wildcard::matches(pattern, program))
            .then(|| self.table.get_or_init(compile).as_slice())
    }
}

impl Programs {
    pub fn extend(&mut self, overriding: Self) {
        self.layers.extend(overriding.layers);
    }

    /// Matches `arguments` against the entries of `program`. Returns `None` if the catalog does not list
    /// `program`.
    #[doc(hidden)]
    pub fn parse_command(
        &self,
        program: &str,
        arguments: &[SymbolicString],
        context: &dyn ConditionContext,
    ) -> Option<Box<ParsedCommand<'_>>> {
        let tables = [&BUILT_IN[..]]
            .into_iter()
            .chain(self.layers.iter().filter_map(|layer| layer.get_table_for(program)));
        let sources: Vec<_> = tables.filter_map(|table| Table::new(table).find_program(program)).collect();
        let mut command: Box<ParsedCommand> = (!sources.is_empty()).then(Box::default)?;
        matcher::parse_argv(&mut command, &sources, arguments, context);
        Some(command)
    }
}

impl TryFrom<Entries> for Programs {
    type Error = String;

    fn try_from(entries: Entries) -> Result<Self, String> {
        let mut programs = Vec::new();
        for (key, entry) in &entries {
            validate::validate_entry(entry, &|id| Rule::from_id(id).is_some())
                .map_err(|cause| format!("{key}: {cause}"))?;
            let named = parse_entry_key(key)
                .map(|(program, _)| program)
                .chain(entry.aliases.split_ascii_whitespace());
            programs.extend(named.flat_map(|patterns| patterns.split('|')).map(String::from));
        }
        Ok(Self { layers: vec![ProgramLayer { entries, programs, table: OnceLock::new() }] })
    }
}
