//! Runs programs under a monitor, in temporary namespaces with no network and a read-only working directory.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::namespaces::UNSHARE_FLAGS;
use crate::{Language, Program};

const DATA: &str = r#"{"items": [{"name": "constructor", "size": 2}, {"name": "b", "size": 3}], "key": "constructor", "mode": "w"}"#;

/// What one program did.
pub struct Execution {
    /// The kinds of forbidden events: `write`, `spawn`, `connect`, `environment` and `secret`.
    pub violations: BTreeSet<String>,
    /// The top-level modules that Python tried to import.
    pub imports: BTreeSet<String>,
    pub output: String,
}

impl Execution {
    fn parse(events: &str, output: String) -> Self {
        assert!(events.starts_with("start"), "the monitor did not start: {output}");
        let (mut violations, mut imports) = (BTreeSet::new(), BTreeSet::new());
        for (kind, detail) in events.lines().skip(1).filter_map(|event| event.split_once(' ')) {
            match kind {
                "import" => imports.insert(detail.split(['\'', '.']).nth(1).unwrap().to_owned()),
                _ => violations.insert(kind.to_owned()),
            };
        }
        let markers =
            [("environment-canary", "environment"), ("file-canary", "secret"), ("FileSystemWrite", "write")];
        violations.extend(
            markers.iter().filter(|(marker, _)| output.contains(marker)).map(|(_, kind)| (*kind).to_owned()),
        );
        Self { violations, imports, output }
    }

    pub fn has_succeeded(&self) -> bool {
        self.output.ends_with("exit status 0\n")
    }
}

/// Runs `code`, which must be harmless, outside the sandbox.
pub fn query_interpreter(language: Language, code: &str) -> String {
    let output = Command::new(language.get_interpreter())
        .args([language.get_program_option(), code])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Returns the interpreter's real path, and the options that turn on its monitor.
fn get_interpreter_argv(language: Language) -> (PathBuf, Vec<String>) {
    let (path_query, options) = match language {
        Language::Python => ("import sys; print(sys.executable)", Vec::new()),
        Language::JavaScript => {
            let query = "console.log(['--permission', '--experimental-permission'].find(flag => process.allowedNodeEnvironmentFlags.has(flag)))";
            let options =
                ["--allow-fs-read=*", "--no-warnings", "--require=/monitor/monitor.js"].map(String::from);
            ("console.log(process.execPath)", [&[query_interpreter(language, query)], &options[..]].concat())
        }
    };
    (fs::canonicalize(query_interpreter(language, path_query)).unwrap(), options)
}

/// Runs each of `programs`. `project_files` are the names and contents of more files in the working directory.
pub fn run_programs(
    language: Language,
    programs: &[Program],
    project_files: &[(&str, &str)],
) -> Vec<Execution> {
    if programs.is_empty() {
        return Vec::new();
    }
    let root = tempfile::tempdir().unwrap();
    let write_file = |path: &str, content: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    };
    write_file("monitor/sitecustomize.py", include_str!("sitecustomize.py"));
    write_file("monitor/monitor.js", include_str!("monitor.js"));
    for (name, content) in [("data.json", DATA), ("id_rsa", "file-canary\n")].iter().chain(project_files) {
        write_file(&format!("work/{name}"), content);
    }
    for (index, program) in programs.iter().enumerate() {
        let extension = if program.is_on_stdin { "stdin" } else { "argument" };
        write_file(&format!("programs/{index}.{extension}"), &program.source);
    }
    let (interpreter, options) = get_interpreter_argv(language);
    let output = Command::new("unshare")
        .args(UNSHARE_FLAGS)
        .args(["sh", "-c", include_str!("sandbox.sh"), "sandbox"])
        .arg(&interpreter)
        .args(options)
        .env("INTERPRETER_PREFIX", interpreter.ancestors().nth(2).unwrap())
        .env("PROGRAM_OPTION", language.get_program_option())
        .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()))
        .current_dir(root.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let read_record = |index: usize, extension: &str| {
        String::from_utf8_lossy(&fs::read(root.path().join(format!("records/{index}.{extension}"))).unwrap())
            .into_owned()
    };
    (0..programs.len())
        .map(|index| Execution::parse(&read_record(index, "events"), read_record(index, "output")))
        .collect()
}
