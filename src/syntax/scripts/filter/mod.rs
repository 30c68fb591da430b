//! Proves that an inline Python or JavaScript program only reads files and standard input, and prints.
//!
//! The proof is about capabilities: nothing that can write, spawn, connect or read the environment ever becomes a
//! value, so the program may pass around and call all values that it has. Every check returns `None` for "not proven".

mod javascript;
mod python;
mod tokens;
mod values;

use values::ProofState;

use super::tree::{Grammar, TreeCache};
use crate::model::value::SymbolicString;

/// A longer program is not proven.
const MAX_PROGRAM_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python3,
    /// Python 2 or 3. Python 2 has more builtins, and its `input` evaluates what it reads.
    AnyPython,
    Node,
}

/// The inputs and outputs of a proven filter, other than standard output.
#[derive(Debug, Default)]
pub struct Filter {
    /// Every file that the program may open.
    pub files: Vec<SymbolicString>,
    pub reads_stdin: bool,
    pub writes_stderr: bool,
}

/// Returns the inputs and outputs of `program`, if it only filters. `argv` is its `sys.argv` or `process.argv`.
pub fn prove_filter(
    dialect: Dialect,
    program: &SymbolicString,
    argv: &[SymbolicString],
    trees: &mut TreeCache,
) -> Option<Filter> {
    let source = program.text.as_str();
    require(source.len() <= MAX_PROGRAM_BYTES && !program.could_hold_syntax() && !program.is_glob)?;
    require(!source.contains(tokens::is_ambiguous_character))?;
    let grammar = if dialect == Dialect::Node { Grammar::JavaScript } else { Grammar::Python };
    let tree = trees.parse_and_keep(grammar, source).ok().filter(|tree| !tree.has_error())?;
    let mut state = ProofState::new(program, argv);
    match dialect {
        Dialect::Node => javascript::check_program(tree.root(), source, &mut state)?,
        _ => python::check_program(tree.root(), source, dialect, &mut state)?,
    }
    state.into_filter()
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
