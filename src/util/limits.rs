//! The limits on the work for one verdict. They are counts, so that system load cannot change a verdict.

pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;
/// The size of one shell or SQL text, and of any file that is read for a verdict.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// Nesting of syntax.
pub const MAX_DEPTH: usize = 64;
/// Nesting of commands and functions that run others.
pub const MAX_CALL_DEPTH: usize = 128;
/// Levels of the syntax tree of a program in Python or another language. Each link of a method chain takes two.
pub const MAX_SYNTAX_TREE_DEPTH: usize = 400;
/// The expressions that evaluating one such program may take, with one more for each 32 bytes of text that it builds.
pub const MAX_PROGRAM_STEPS: usize = 8_000_000;
/// After this many steps without an effect, a loop or function of such a program is evaluated with unknown values.
pub const PROGRAM_STEPS_BEFORE_WIDENING: usize = 5000;
/// A variable of such a program that may have more values than this is unknown.
pub const MAX_VALUE_ALTERNATIVES: usize = 16;
/// A file that such a program splits or parses is data if it is larger, and its content is unknown.
pub const MAX_PROGRAM_DATA_BYTES: usize = 64 << 10;
/// A larger file in an output directory is a compiled bundle, which is not evaluated.
pub const MAX_BUNDLE_BYTES: usize = 128 << 10;
/// The targets of a Makefile or justfile that one goal may need.
pub const MAX_RECIPE_TARGETS: usize = 200_000;
/// The text that expanding the variables of a Makefile or justfile may produce.
pub const MAX_RECIPE_EXPANSION_BYTES: usize = 64 << 20;
/// Distinct words of shell text that does not parse, each of which is tried as a target.
pub const MAX_UNPARSED_WORDS: usize = 50_000;
/// Chunks and streams that one call may visit while it traces pipes, substitutions and files.
pub const MAX_STREAM_VISITS: usize = 20_000_000;
/// The evaluation steps of a call, in addition to one step per byte of its text and its scripts.
pub const BASE_STEP_BUDGET: usize = 50_000;
/// The text and scripts of one call that add steps. Further text is evaluated only while steps remain.
pub const MAX_CREDITED_BYTES: usize = 4 * MAX_TEXT_BYTES;
/// The estimated memory of the actions and streams of one call. It bounds the policies' memory too.
pub const MAX_RETAINED_BYTES: usize = 256 << 20;
/// The text that the assignments and heredocs of one call may copy. Each append copies the whole value.
pub const MAX_COPIED_BYTES: usize = 768 << 20;
/// The values in the JSON input of one tool call, each of which takes up to 700 bytes when it is decoded.
pub const MAX_JSON_VALUES: usize = 500_000;
/// A longer `PATH` counts as one that can change what programs do, so a series of appends does not scan it each time.
pub const MAX_SEARCH_PATH_BYTES: usize = 16 << 10;
/// The cost of searching the process table for the listener on one port.
pub const STEPS_PER_LISTENER_SEARCH: usize = 200;
/// The steps added to the budget per item of the call's longest loop, for up to `MAX_LOOP_ITEMS` items.
pub const STEPS_PER_LOOP_ITEM: usize = 64;
pub const MAX_LOOP_ITEMS: usize = 5000;
/// A wrapped command costs one step, plus one for each word beyond this many.
pub const MAX_WORDS_PER_STEP: usize = 16;
/// Scanning this many bytes of a diff costs one step.
pub const DIFF_BYTES_PER_STEP: usize = 16 << 10;
/// The cost of computing the files that a command such as `grep -rl` lists.
pub const STEPS_PER_FILE_LISTING: usize = 1000;
/// The pipes and files between an env file and a filter whose output is computed.
pub const MAX_ENV_FILTER_STREAMS: usize = 16;
/// The pipes through which a list of paths or words keeps its symbolic value. Past them it becomes unknown.
pub const MAX_LIST_FILTER_STREAMS: usize = 128;
/// The conditional context switches that are each tried as not having run, for one command.
pub const MAX_CONDITIONAL_SWITCHES: usize = 16;
/// A `find` filter with more name patterns than this is widened to match any name.
pub const MAX_FIND_NAMES: usize = 64;
/// If `find` has more pairs of root and name than this, one glob represents all its results.
pub const MAX_FIND_GLOBS: usize = 64;
/// The total size of written file content that is tracked for one call. Further content is unknown.
pub const MAX_WRITTEN_BYTES: usize = 4 * MAX_TEXT_BYTES;
/// The possible values that are tracked for one shell variable. Further values become one unknown value.
pub const MAX_VARIABLE_ALTERNATIVES: usize = 8;
/// The evaluations of one command, one per combination of variable values. Its other variables are unknown.
pub const MAX_FORKS: usize = 32;
/// The certain iterations of a `while` loop, as in argument parsing, that are evaluated without merging scopes.
pub const MAX_UNROLLED_ITERATIONS: usize = 32;
/// The words that brace expansion may produce from one word.
pub const MAX_BRACE_WORDS: usize = 4096;
/// The length of a word that is subject to brace expansion.
pub const MAX_BRACE_WORD_CHARS: usize = 4096;
/// A longer numeric range, such as `{1..100}`, expands to one unknown number.
pub const MAX_BRACE_RANGE_ITEMS: u64 = 16;
/// An operation such as `${name%pattern}` tries every split, so its result is unknown for a longer value.
pub const MAX_PARAMETER_OPERAND_BYTES: usize = 1024;
/// A larger script of an installed tool counts as a program, and is not evaluated.
pub const MAX_INSTALLED_SCRIPT_BYTES: usize = 16 << 10;
/// The directory trees and repositories that the policies of one call may scan.
pub const MAX_PROBES: usize = 10_000;
/// A call that writes more temporary files than this is not allowed.
pub const MAX_TEMPORARY_FILES: usize = 256;
/// A call is not allowed if one of its local reads covers more files than this, since each is checked for secrets.
pub const MAX_SECRET_SCAN_FILES: usize = 500;
/// The output of a filter is computed only for an env file up to this size.
pub const MAX_ENV_FILE_BYTES: usize = 256 << 10;
/// The files of one snapshot.
pub const MAX_SNAPSHOT_FILES: usize = 20_000;
/// The files of one snapshot that git holds or that the call only may overwrite.
pub const MAX_OPTIONAL_SNAPSHOT_FILES: usize = 2000;
/// Together, such files may take the store's size limit divided by this.
pub const OPTIONAL_SNAPSHOT_SIZE_DIVISOR: u64 = 8;
/// The directory entries that may be listed to find the files of one snapshot.
pub const MAX_SNAPSHOT_SCAN_ENTRIES: usize = 50_000;
/// A file that is named like settings, and is checked for credentials before it is printed.
pub const MAX_SETTINGS_FILE_BYTES: usize = 32 << 20;
/// The settings files and variables that one call may check for credentials.
pub const MAX_CREDENTIAL_SCAN_BYTES: usize = 128 << 20;
/// A file with another name is data if it is larger, or if the call reads more such files. It is then not checked.
pub const MAX_CREDENTIAL_DATA_BYTES: usize = 256 << 10;
pub const MAX_CREDENTIAL_DATA_FILES: usize = 200;
/// The levels below its root, and the directories, in which a recursive search is checked for credentials.
pub const MAX_CREDENTIAL_SEARCH_DEPTH: usize = 3;
pub const MAX_CREDENTIAL_SEARCH_DIRECTORIES: usize = 100;
/// The credentials and the password candidates of one text that are followed.
pub const MAX_CREDENTIALS_PER_TEXT: usize = 256;
/// The filters that are evaluated on text with a credential. Any further one is taken to print all of its input.
pub const MAX_CREDENTIAL_FILTER_STEPS: usize = 10_000;
/// The terms that are evaluated for one jq filter of such text.
pub const MAX_JQ_STEPS: usize = 2000;
/// Git processes that the policies of one call may start.
pub const MAX_GIT_PROCESSES: usize = 500;
/// The output of one child process. More is an error, since truncated output could be mistaken for all of it.
pub const MAX_CHILD_OUTPUT_BYTES: u64 = 256 << 20;
/// The one limit that is not a count. All the git processes of one call share it, and a timeout asks.
pub const GIT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);
/// Directory entries that the analysis of one call may list, and again its policies.
pub const MAX_DIRECTORY_ENTRIES: usize = 1_000_000;
/// A file with a marker of sops, which is parsed to tell whether it is a vault.
pub const MAX_VAULT_BYTES: usize = 256 << 20;
/// A diff that is scanned for the files that it edits.
pub const MAX_DIFF_BYTES: usize = 256 << 20;
/// The files that one ssh or MySQL config, inventory directory or playbook may include.
pub const MAX_CLIENT_CONFIG_FILES: usize = 10_000;
/// The host names that `Match` blocks with an unknown result may give one ssh destination. With more, it is unresolved.
pub const MAX_POSSIBLE_HOST_NAMES: usize = 32;
/// The hosts of one Ansible inventory, with its ranges expanded.
pub const MAX_INVENTORY_HOSTS: usize = 100_000;
/// The SQL that one database client reads from files and pipes.
pub const MAX_SQL_BYTES: usize = 256 << 20;
/// The statements of one SQL text, not counting repeats.
pub const MAX_SQL_STATEMENTS: usize = 250_000;
/// The tokens of one SQL statement other than `INSERT`.
pub const MAX_SQL_STATEMENT_TOKENS: usize = 4 << 20;

/// A limit that the input exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Payload,
    Text,
    Depth,
    CallDepth,
    Expansions,
    Memory,
    JsonValues,
    RecipeTargets,
    RecipeExpansion,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Payload => write!(formatter, "{} MiB of payload", MAX_PAYLOAD_BYTES >> 20),
            Self::Text => write!(formatter, "{} MiB of shell or SQL", MAX_TEXT_BYTES >> 20),
            Self::Depth => write!(formatter, "{MAX_DEPTH} levels of nesting"),
            Self::CallDepth => write!(formatter, "{MAX_CALL_DEPTH} levels of nested commands"),
            Self::RecipeTargets => write!(formatter, "{MAX_RECIPE_TARGETS} make or just targets"),
            Self::RecipeExpansion => write!(
                formatter,
                "{} MiB of expanded make or just variables",
                MAX_RECIPE_EXPANSION_BYTES >> 20
            ),
            Self::Memory => write!(formatter, "{} MiB of analyzed commands", MAX_RETAINED_BYTES >> 20),
            Self::JsonValues => write!(formatter, "{MAX_JSON_VALUES} JSON values"),
            Self::Expansions => formatter.write_str("expansions and loop iterations"),
        }
    }
}
