//! Programs in languages other than Bash.

mod evaluator;
mod filter;
mod inline;
mod interpreter_arguments;
mod library;
mod program_file;
mod python_imports;

pub use python_imports::ImportPath;
