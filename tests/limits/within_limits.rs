//! A large call that is within the limits is analyzed completely.

use crate::{PRODUCTION_WRITE, TestEnv, assert_replies, repeat_numbered};

#[test]
fn long_scripts_are_analyzed_completely() {
    let lines = [
        "echo # && ",
        "V#=a; A=b ls && echo $V# | cat\n",
        "export V#=a; sh -c ls\n",
        "if [ -f x# ]; then V#=a; fi; ls\n",
        "f#() { local a=$1; }; f# b && A=#\n",
        "FILES+=(src/file#)\n",
        "FILES=\"$FILES src/file#\"\n",
        "export PATH=$PATH:/opt/tool#/bin\n",
        "if [ -f x# ]; then export V#=a; fi; ls\n",
        "cp src/main.py out/#.py; rm out/#.py\n",
        "echo # >> out.txt\n",
        "ssh prod uptime; kubectl get pod p#\n",
    ];
    assert_replies(
        &TestEnv::new(),
        lines.map(|line| (repeat_numbered(1000, line) + PRODUCTION_WRITE, "prod.write")),
    );
}

#[test]
fn many_exports_do_not_slow_unknown_programs() {
    let exports = repeat_numbered(8000, "export V#=x; mytool\n");
    let command = exports + "export CACHE=redis://db.prod.example.com; mytool";
    assert_replies(&TestEnv::new(), [(command, "prod.unproven")]);
}

#[test]
fn long_commands_are_analyzed_completely() {
    let commands = [
        format!("cat > a <<END\n{}END\n{PRODUCTION_WRITE}", repeat_numbered(20_000, "line # of $HOME\n")),
        repeat_numbered(5000, "grep a# | ") + PRODUCTION_WRITE,
        format!("ls {}; {PRODUCTION_WRITE}", repeat_numbered(50_000, "f# ")),
        format!("for a in {}; do echo $a; done; {PRODUCTION_WRITE}", repeat_numbered(5000, "w# ")),
        format!(
            "psql -h prod <<END\n{}INSERT INTO t VALUES (1);\nEND",
            repeat_numbered(20_000, "SELECT #;\n")
        ),
        format!(
            "python3 <<END\nimport os\n{}os.system('{PRODUCTION_WRITE}')\nEND",
            repeat_numbered(10_000, "x# = f('a', [1])\n")
        ),
    ];
    assert_replies(&TestEnv::new(), commands.map(|command| (command, "prod.write")));
}

#[test]
fn a_loop_over_a_large_directory_is_analyzed_completely() {
    let env = TestEnv::new();
    (0..2000).for_each(|index| _ = env.write(format!("data/{index}"), ""));
    assert_replies(
        &env,
        [(format!("for f in data/*; do {} done; {PRODUCTION_WRITE}", ":; ".repeat(30)), "prod.write")],
    );
}

#[test]
fn copies_of_a_large_file_use_bounded_memory() {
    let env = TestEnv::new();
    env.write("large", "a".repeat(4_000_000));
    assert_replies(&env, [(repeat_numbered(400, "cat large > copy#; ") + PRODUCTION_WRITE, "prod.write")]);
}
