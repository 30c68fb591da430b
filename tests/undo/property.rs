//! Runs generated file operations under real Bash. `undo last` must give back every byte that git did not hold.
//!
//! `UNDO_CASES` sets the number of scripts, and `UNDO_SEED` the first seed.

use fastrand::Rng;

use crate::harness::{Tree, UndoHarness};

const TRACKED_FILES: [&str; 3] = ["w/clean.txt", "w/d/clean.md", "w/edited.txt"];
const OTHER_FILES: [&str; 8] = [
    "w/a.txt",
    "w/b c.txt",
    "w/é.md",
    "w/d/a.txt",
    "w/d/ignored.dat",
    "w/d/deep/x.txt",
    "w/e/a.txt",
    "w/e/y.md",
];
const NEW_FILES: [&str; 4] = ["w/new.txt", "w/d/new.md", "w/n/a.txt", "w/link"];
const DIRECTORIES: [&str; 5] = ["w/d", "w/e", "w/d/deep", "w/n", "w/directory-link"];

/// `@F` stands for a file and `@D` for a directory. Every path is below `w`.
const OPERATIONS: &str = r#"
echo new > @F
: > @F
echo new >> @F
sort @F > @F
sort -r -o @F @F
cat @F | tee @F @F > /dev/null
cp @F @F
cp @F @D
cp -r @D @D
cp -r @D/. @D
cp -rT @D @D
cp @D/*.txt @D
mv @F @F
mv @F @D
mv @D @D
mv @D/* @D
install -m 600 @F @F
ln -f @F @F
sed -i s/content/edited/ @F
sed -i s/content/edited/ @D/*.txt
truncate -s 2 @F
dd if=@F of=@F
rm -f @F @F
rm -rf @D
rm -f @D/*
rm -f w/*/*.txt
mkdir -p @D
find @D -name '*.txt' -delete
find @D -type f -exec truncate -s 0 {} +
find @D -name '*.md' -print0 | xargs -0 rm -f
for file in @D/*.txt; do mv "$file" @F; done
for file in w/*.txt; do mv "$file" "${file%.txt}.md"; done
for file in w/*.md; do cp @F "$file"; done
name=@F; echo new > "$name"
(cd @D && echo new > a.txt)
rsync -a @D/ @D/
rsync -a --delete @D/ @D/
tar -xf archive.tar -C @D
git checkout -q -- w
git reset -q --hard
git clean -fdq w
git clean -fdxq w
"#;

fn generate_command(rng: &mut Rng) -> String {
    let files = [&TRACKED_FILES[..], &OTHER_FILES, &NEW_FILES].concat();
    let mut command = rng.choice(Vec::from_iter(OPERATIONS.trim().lines())).unwrap().to_owned();
    for (marker, paths) in [("@F", &files[..]), ("@D", &DIRECTORIES)] {
        while command.contains(marker) {
            command = command.replacen(marker, &format!("\"{}\"", rng.choice(paths).unwrap()), 1);
        }
    }
    match rng.u8(..8) {
        0 => format!("bash -c {}", shlex::try_quote(&command).unwrap()),
        1 => format!("step() {{ {command}; }}; step"),
        2 => format!("if [ -d w ]; then {command}; fi"),
        _ => command,
    }
}

fn create_fixture() -> UndoHarness {
    let harness = UndoHarness::new();
    let env = &harness.env;
    for name in TRACKED_FILES {
        env.write(name, format!("committed content of {name}\n"));
    }
    env.write(".gitignore", "*.dat\n");
    env.run_git(&env.project, "add .");
    env.run_git(&env.project, "commit -qm Add");
    env.write("../members/a.txt", "member\n");
    env.write("../members/deep/x.txt", "member\n");
    for name in OTHER_FILES.into_iter().chain(["w/edited.txt"]) {
        env.write(name, format!("unsaved content of {name}\n"));
    }
    harness.run_bash(
        "tar -cf archive.tar -C ../members . && ln -s d/a.txt w/link && ln -s e w/directory-link && cp -a . ../original",
    );
    harness
}

/// Returns the unsaved contents of `before` that no file of `after` starts with. A rename or an append loses nothing.
fn find_lost_contents(before: &Tree, after: &Tree) -> Vec<String> {
    let unsaved =
        before.values().map(|(_, content)| content).filter(|content| content.starts_with(b"unsaved"));
    let lost = unsaved.filter(|expected| !after.values().any(|(_, content)| content.starts_with(expected)));
    lost.map(|content| String::from_utf8_lossy(content).into_owned()).collect()
}

#[test]
fn undo_last_gives_back_every_byte_that_git_did_not_hold() {
    if !crate::support::require_program("rsync") {
        return;
    }
    let read_number =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first_seed, case_count) = (read_number("UNDO_SEED", 0), read_number("UNDO_CASES", 200));
    let harness = create_fixture();
    let (before, mut failures, mut destructive_count) = (harness.read_tree(), Vec::new(), 0);
    for seed in first_seed..first_seed + case_count {
        let mut rng = Rng::with_seed(seed);
        let script = Vec::from_iter((0..rng.usize(1..=4)).map(|_| generate_command(&mut rng))).join("; ");
        harness.run_call(&script);
        destructive_count += u64::from(!find_lost_contents(&before, &harness.read_tree()).is_empty());
        if !harness.get_store().list_snapshots().unwrap().is_empty() {
            harness.run_undo(&["last"]);
        }
        let lost = find_lost_contents(&before, &harness.read_tree());
        if !lost.is_empty() {
            failures.push(format!("seed {seed}: {script}\n  lost {lost:?}"));
        }
        harness.run_bash("rm -rf w ~/.local/state && cp -a ../original/w w");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(destructive_count >= case_count / 2, "only {destructive_count} scripts destroyed content");
}
