//! The options and the output of `tagout undo`.

use std::fs;

use crate::harness::{UndoHarness, assert_contains_all};

#[test]
fn list_shows_each_file_with_its_status() {
    let harness = UndoHarness::new();
    assert_eq!(harness.run_undo(&[]), "");
    for name in ["a.txt", "b.txt", "c.txt"] {
        harness.env.write(name, name);
    }
    harness.run_call("echo older > README.md");
    harness.run_call("echo new > a.txt; rm b.txt; sed -i s/none// c.txt");
    let snapshots = harness.list_snapshots();
    let short_id = snapshots[0]["id"].as_str().unwrap().split_at(8).0;
    let listing = harness.run_undo(&["-n", "1"]);
    let lines = Vec::from_iter(listing.lines());
    assert!(lines[0].starts_with(&format!("{short_id} 20")), "{listing}");
    assert!(lines[0].ends_with("Z claude   echo new > a.txt; rm b.txt; sed -i s/none// c.txt"), "{listing}");
    assert_eq!(lines[1..], ["  changed    a.txt", "  missing    b.txt", "  unchanged  c.txt"]);
    assert_eq!(snapshots[1]["files"][0]["path"], harness.env.project.join("README.md").to_str().unwrap());
}

#[test]
fn dry_run_prints_a_diff_and_writes_nothing() {
    let harness = UndoHarness::new();
    harness.env.write("a.txt", "same\nold \u{1b}[2K\n");
    harness.env.write("image.png", [0, 159]);
    harness.run_call("printf 'same\\nnew\\n' > a.txt; rm image.png");
    let expected = harness.read_tree();
    let diff = harness.run_undo(&["last", "--dry-run"]);
    assert_contains_all(
        &diff,
        &["--- a.txt", " same\n-new\n+old \\u{1b}[2K\n", "image.png\tnow: missing", "binary"],
    );
    assert_eq!((harness.read_tree(), harness.list_snapshots().len()), (expected, 1));
}

#[test]
fn id_and_paths_select_what_is_restored() {
    let harness = UndoHarness::new();
    for name in ["drafts/a.txt", "drafts/sub/b.txt", "drafts/sub2/c.txt"] {
        harness.env.write(name, name);
    }
    harness.run_call("rm -rf drafts");
    let id = harness.list_snapshots()[0]["id"].as_str().unwrap().split_at(8).0.to_owned();
    harness.run_call("echo new > README.md");
    for arguments in [&["undo", &id, "src"][..], &["undo", "unknown"], &["undo", ""], &["undo", "--dry-run"]]
    {
        assert_eq!(harness.run_tagout(arguments).status.code(), Some(2), "{arguments:?}");
    }
    assert_contains_all(
        &harness.run_undo(&[&id, "./drafts/sub/"]),
        &["restored drafts/sub/b.txt\nTo revert"],
    );
    assert_eq!(fs::read_dir(harness.env.project.join("drafts")).unwrap().count(), 1);
    assert_eq!(harness.read_file("README.md"), "new\n");
    assert_contains_all(&harness.run_undo(&[&id, "drafts/sub/b.txt"]), &["Nothing to restore"]);
}

#[test]
fn restore_keeps_modes_symlinks_and_names_and_can_be_undone() {
    let harness = UndoHarness::new();
    harness.run_bash(
        r#"mkdir -p tree/empty tree/private elsewhere && cd tree && echo a >private/a && echo b >../elsewhere/a
        for name in -rf 'a b' '100%25' $'new\nline' $'\xff\xfe' 日本語 '*' "$(printf 'x%.0s' {1..255})"; do echo "$name" >"./$name"; done
        : >empty.txt; ln -s $'miss\xffing' dangling; ln -s private link; chmod 4711 ./-rf; chmod 400 'a b'; chmod 700 private"#,
    );
    let original = harness.read_tree();
    harness.run_call("rm -rf tree; mkdir tree; ln -s ../elsewhere tree/private; mkdir tree/empty.txt");
    let damaged = harness.read_tree();
    for expected in [&original, &damaged, &original] {
        harness.run_undo(&["last"]);
        assert_eq!(&harness.read_tree(), expected);
    }
}

#[test]
fn directory_that_took_the_name_of_a_file_is_kept() {
    let harness = UndoHarness::new();
    harness.env.write("report", "old\n");
    harness.run_call("rm report; mkdir report; echo new > report/page");
    harness.run_undo(&["last"]);
    assert_eq!(harness.read_file("report"), "old\n");
    assert_eq!(harness.run_bash("cat tagout-replaced-*/page").stdout, b"new\n");
}

#[test]
fn corrupt_copy_is_not_restored() {
    let harness = UndoHarness::new();
    harness.env.write("a.txt", "old\n");
    harness.env.write("b.txt", "other\n");
    harness.run_call("echo new | tee a.txt b.txt");
    harness.run_bash("sed -i s/^old$/bad/ ~/.local/state/tagout/snapshots/v1/*");
    let output = harness.run_tagout(&["undo", "last"]);
    assert_eq!(output.status.code(), Some(1));
    assert_contains_all(&String::from_utf8_lossy(&output.stderr), &["a.txt", "corrupt"]);
    assert_eq!([harness.read_file("a.txt"), harness.read_file("b.txt")], ["new\n", "other\n"]);
}

#[test]
fn last_restores_only_the_current_project() {
    let harness = UndoHarness::new();
    harness.run_call("echo new > README.md");
    let run_undo_in = |directory| {
        harness.env.build_tagout_command().current_dir(directory).args(["undo", "last"]).output().unwrap()
    };
    assert_eq!(run_undo_in(harness.env.home.join("clean")).status.code(), Some(2));
    assert_eq!(harness.read_file("README.md"), "new\n");
    assert!(run_undo_in(harness.env.project.join("docs")).status.success());
    assert_eq!(harness.read_file("README.md"), "# app\n");
}

#[test]
fn backup_file_is_restored_unless_it_is_in_a_cache() {
    let harness = UndoHarness::new();
    for name in ["drafts/thesis.bak", "main.c.orig", "node_modules/index.js.bak"] {
        harness.env.write(name, name);
    }
    harness.run_call("rm -rf drafts main.c.orig node_modules/index.js.bak");
    assert_contains_all(&harness.run_undo(&["last"]), &["drafts/thesis.bak", "main.c.orig"]);
    assert_eq!(harness.read_file("drafts/thesis.bak"), "drafts/thesis.bak");
    assert!(!harness.env.project.join("node_modules/index.js.bak").exists());
}
