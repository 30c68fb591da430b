//! Parses the arguments of `python` and `node` for a filter proof. Any option that is not listed here ends the proof.
//!
//! The catalog's matcher is not used, because each interpreter has its own rule for where its options end.

use crate::model::value::SymbolicString;

#[derive(Debug, PartialEq, Eq)]
pub enum ProgramSource {
    Argument(SymbolicString),
    Stdin,
}

#[derive(Debug)]
pub struct InterpreterArguments {
    pub source: ProgramSource,
    /// The program's `sys.argv` or `process.argv`.
    pub argv: Vec<SymbolicString>,
    /// Python's `-I` or `-P`, which keep the working directory out of `sys.path`.
    pub has_safe_path: bool,
}

#[inline(never)]
pub fn parse_python_arguments(mut arguments: &[SymbolicString]) -> Option<InterpreterArguments> {
    let mut has_safe_path = false;
    let (source, argv) = loop {
        let Some((option, rest)) = arguments.split_first() else {
            break (ProgramSource::Stdin, vec!["".into()]);
        };
        let letters = option.as_literal()?.strip_prefix('-')?;
        let action = letters.trim_start_matches(['B', 'E', 'I', 'O', 'P', 'S', 'q', 's', 'u']);
        has_safe_path |= letters.strip_suffix(action)?.contains(['I', 'P']);
        match (action, rest) {
            ("", _) if letters.is_empty() => break (ProgramSource::Stdin, arguments.to_vec()),
            ("", _) => arguments = rest,
            ("c", [program, rest @ ..]) if !program.may_split => {
                break (ProgramSource::Argument(program.clone()), [&["-c".into()], rest].concat());
            }
            _ => return None,
        }
    };
    Some(InterpreterArguments { source, argv, has_safe_path })
}

#[inline(never)]
pub fn parse_node_arguments(mut arguments: &[SymbolicString]) -> Option<InterpreterArguments> {
    let mut source = ProgramSource::Stdin;
    let is_operand = |word: &SymbolicString| !word.could_be_flag() && !word.text.starts_with('-');
    // Unlike Python, Node still reads options after the program.
    while let Some((option, rest)) = arguments.split_first().filter(|(word, _)| !is_operand(word)) {
        arguments = match (option.as_literal()?, rest) {
            ("-e" | "--eval" | "-p" | "--print" | "-pe", [program, rest @ ..]) if is_operand(program) => {
                if source != ProgramSource::Stdin || program.text.is_empty() {
                    return None;
                }
                source = ProgramSource::Argument(program.clone());
                rest
            }
            ("-p" | "--print" | "--no-warnings" | "--input-type=module" | "--input-type=commonjs", _) => rest,
            ("-", _) if source == ProgramSource::Stdin && rest.iter().all(is_operand) => break,
            _ => return None,
        };
    }
    let runs_program = match (&source, arguments.first()) {
        (_, None) => true,
        (ProgramSource::Stdin, Some(first)) => first.text == "-",
        // `node -e PROGRAM inspect` starts the debugger.
        (_, Some(first)) => !"inspect".starts_with(first.get_known_prefix()),
    };
    let argv = [&["node".into()], arguments].concat();
    runs_program.then_some(InterpreterArguments { source, argv, has_safe_path: false })
}
