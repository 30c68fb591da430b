//! Checks that each command of data/generated gets the verdict of its list, and that no other entry shadows it.

use std::fs;

use crate::entries::get_project_path;
use crate::support::TestEnv;
use crate::support::expectation::Expectation;

/// The lists whose commands are allowed when they have no arguments.
const ALLOWED_LISTS: [&str; 4] = ["aws/read", "az/read", "gcloud/read", "gcloud/environment-table"];
/// Of an allowed list, every command at a multiple of this index is judged. The other lists are judged in full.
const ALLOWED_SAMPLE_INTERVAL: usize = 13;

pub struct GeneratedList {
    /// For example `aws/read`.
    pub name: String,
    pub commands: Vec<String>,
}

pub fn load_lists() -> Vec<GeneratedList> {
    let root = get_project_path("data/generated");
    let directories = fs::read_dir(&root).unwrap().map(|directory| directory.unwrap().path());
    let mut paths = Vec::from_iter(
        directories.flat_map(|directory| fs::read_dir(directory).unwrap()).map(|file| file.unwrap().path()),
    );
    paths.sort();
    let expand_verbs = |line: &str| {
        let (group, verbs) = line.rsplit_once(' ').unwrap();
        Vec::from_iter(verbs.split('|').map(|verb| format!("{group} {verb}")))
    };
    let lists = paths.iter().map(|path| {
        let text = fs::read_to_string(path).unwrap();
        GeneratedList {
            name: path.strip_prefix(&root).unwrap().with_extension("").display().to_string(),
            commands: text.lines().filter(|line| !line.starts_with('#')).flat_map(expand_verbs).collect(),
        }
    });
    lists.collect()
}

#[test]
fn generated_commands_get_the_verdict_of_their_list() {
    let env = TestEnv::new();
    let mut failures = Vec::new();
    let lists = load_lists();
    for list in &lists {
        let is_allowed = ALLOWED_LISTS.contains(&list.name.as_str());
        let (label, interval) = if is_allowed { ("allow", ALLOWED_SAMPLE_INTERVAL) } else { ("noallow", 1) };
        for command in list.commands.iter().step_by(interval) {
            let text = format!("ssh prod {command}");
            let (expected, call) = Expectation::parse(label, &text);
            failures.extend(env.find_mismatch(expected, call));
        }
    }
    assert!(ALLOWED_LISTS.iter().all(|name| lists.iter().any(|list| list.name == *name)));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
