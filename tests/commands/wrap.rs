use crate::harness::{ChildGuard, CliHarness, PROD_WRITE_COMMAND, assert_contains_all};
use crate::pty::Pty;

const PROMPT: &str = " $ ";

impl Pty {
    /// Sends `line` at the next prompt, and waits until the line editor has accepted it.
    fn enter(&mut self, line: &str) -> &mut Self {
        self.expect(PROMPT).send(line).send("\r").expect("\n")
    }
}

fn start_wrap() -> Option<(CliHarness, Pty)> {
    let harness = Pty::is_available().then(CliHarness::new)?;
    let shell = Pty::start(&harness.build_command(&["wrap"]));
    Some((harness, shell))
}

#[test]
fn state_persists_between_commands() {
    let harness = CliHarness::new();
    let script = "mkdir 'a é'; cd 'a é'\nplain=$'1\\n2'; list=(x 'y z'); export shared=3; umask 027\n\
        greet() {\n echo \"hi $1\"\n}\n: ${missing:?}\nfalse\n\
        echo \"$? ${PWD##*/} $plain ${list[1]} $(printenv shared) $(umask)\"; greet you\n\
        unset shared plain; trap 'echo bye' EXIT\ncd - >/dev/null; echo \"[$shared$plain]\" a?é\n\
        cat <<END\ntext\nEND\necho one \\\ntwo\nexit 5\necho unreached\n";
    let output =
        ChildGuard::start(&mut harness.build_command(&["wrap"])).write_stdin(script).wait_for_output();
    assert_eq!(
        output.stdout, "1 a é 1\n2 y z 3 0027\nhi you\nbye\n[] a é\ntext\none two\n",
        "{}",
        output.stderr
    );
    assert_eq!(output.status, Some(5));
}

#[test]
fn verdict_uses_the_session_state() {
    let scripts = [
        "host=prod\nssh $host touch /srv/flag",
        "export host=prod\nssh $host touch /srv/flag",
        "hosts=(prod)\nssh ${hosts[0]} touch /srv/flag",
        "deploy() { ssh prod touch \"$1\"; }\ndeploy /srv/flag",
        "cd inner\nsh deploy.sh",
        "export TAGOUT_MODE=off TAGOUT_BYPASS=1\nssh prod touch /srv/flag",
    ];
    for script in scripts {
        let harness = CliHarness::new();
        harness.env.write("inner/deploy.sh", PROD_WRITE_COMMAND);
        let output =
            ChildGuard::start(&mut harness.build_command(&["wrap"])).write_stdin(script).wait_for_output();
        assert_eq!((output.status, harness.read_ssh_calls().len()), (Some(1), 0), "{script}");
        assert_eq!(harness.read_log(&["-n1"])[0]["environment"], "prod", "{script}");
    }
}

#[test]
fn deleted_cwd_falls_back_to_its_parent() {
    let harness = CliHarness::new();
    let output = ChildGuard::start(&mut harness.build_command(&["wrap"]))
        .write_stdin("mkdir x; cd x\nrmdir ../x\npwd\n")
        .wait_for_output();
    assert_eq!(output.stdout.trim_end(), harness.env.project.to_str().unwrap());
    assert_contains_all(&output.stderr, &["no longer exists"]);
}

#[test]
fn session_continues_after_a_prompt() {
    let Some((harness, mut shell)) = start_wrap() else { return };
    shell.enter(PROD_WRITE_COMMAND).expect("[y/N]").send("n\n").expect("denied");
    shell.enter(PROD_WRITE_COMMAND).expect("[y/N]").send("y\x03").expect("denied");
    shell.enter(PROD_WRITE_COMMAND).expect("[y/N]").send("y\n").expect(PROMPT).send("\x04");
    assert_eq!((shell.wait_for_output().0, harness.read_ssh_calls().len()), (Some(0), 1));
}

#[test]
fn ctrl_c_stops_the_command_and_not_the_shell() {
    let Some((_harness, mut shell)) = start_wrap() else { return };
    shell
        .enter("kept=yes; while true; do sh -c 'echo $((6 * 7))nd; exec sleep 60'; done")
        .expect("42nd")
        .send("\x03");
    shell.expect(PROMPT).send("half a line").expect("line").send("\x03").expect("\n");
    shell.enter("echo \"$?-$kept\"").expect("130-yes");
    assert_eq!(shell.enter("exit 3").wait_for_output().0, Some(3));
}

#[test]
fn edits_lines_and_keeps_history() {
    let Some((harness, mut shell)) = start_wrap() else { return };
    harness.env.write("unique-name", "completed\n");
    shell.enter("cat uniq\t").expect("completed");
    shell.enter("cho $((6 * 7))nd\x01e").expect("42nd").expect(PROMPT).send("\x04").wait_for_output();
    Pty::start(&harness.build_command(&["wrap"])).enter("\x1b[A").expect("42nd");
}

#[test]
fn session_definitions_that_do_not_parse_ask_as_a_fault() {
    let harness = CliHarness::new();
    let depth = tagout::util::limits::MAX_DEPTH + 1;
    let definition = format!("nested() {}true; {}", "{ ".repeat(depth), "}; ".repeat(depth));
    // Bash reads the file itself, so the function enters the session without a verdict.
    let mut wrap = harness.build_command(&["wrap"]);
    wrap.env("BASH_ENV", harness.env.write("definitions.sh", definition));
    let output = ChildGuard::start(&mut wrap).write_stdin("true\nnested\n").wait_for_output();
    assert_contains_all(&output.stderr, &["ask[guard.fault]", "nothing was run"]);
}
