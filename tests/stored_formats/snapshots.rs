//! Opens a snapshot store of format version 1. It holds `rm -rf drafts`, and the restore that followed.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::support::TestEnv;

#[test]
fn version_1_store_is_listed_and_restored() {
    let env = TestEnv::new();
    let store = env.home.join(".local/state/tagout/snapshots/v1");
    for entry in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored_formats/snapshots-v1")).unwrap()
    {
        let path = entry.unwrap().path();
        let content = match path.extension() {
            Some(_) => {
                fs::read_to_string(&path).unwrap().replace("$PROJECT", env.project.to_str().unwrap()).into()
            }
            None => fs::read(&path).unwrap(),
        };
        env.write(store.join(path.file_name().unwrap()), content);
    }
    let run_undo = |argument: &str| {
        let output = env.build_tagout_command().args(["undo", argument]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let snapshots =
        Vec::from_iter(run_undo("--json").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!([&snapshots[0]["source"], &snapshots[1]["command"]], ["undo", "rm -rf drafts"]);

    run_undo(snapshots[1]["id"].as_str().unwrap());

    let drafts = env.project.join("drafts");
    let get_mode =
        |name: &[u8]| drafts.join(OsStr::from_bytes(name)).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([get_mode(b"."), get_mode(b"notes.md"), get_mode(b"caf\xe9 100%")], [0o750, 0o640, 0o755]);
    assert_eq!(fs::read_link(drafts.join("latest")).unwrap(), Path::new("notes.md"));
    assert_eq!(fs::read_to_string(drafts.join("latest")).unwrap(), "A day of edits\n");
}
