//! When input exceeds a limit, the hook asks and names the limit.

use serde_json::json;
use tagout::util::limits::{MAX_CALL_DEPTH, MAX_JSON_VALUES, MAX_PAYLOAD_BYTES, MAX_PROBES, MAX_TEXT_BYTES};

use crate::{PRODUCTION_WRITE, TestEnv, assert_replies, repeat_numbered, run_hook};

const TEXT_LIMIT_MESSAGE: &str = "limit of 4 MiB";
const SYNTAX_DEPTH_MESSAGE: &str = "limit of 64 levels of nesting";
const CALL_DEPTH_MESSAGE: &str = "limit of 128 levels of nested commands";
const STEP_LIMIT_MESSAGE: &str = "limit of expansions";

#[test]
fn oversized_input_asks() {
    let env = TestEnv::new();
    let repeat_over_limit = |line: &str| line.repeat(MAX_TEXT_BYTES / line.len() + 1);
    let replies = [
        (
            run_hook(&env, "Write", json!({"file_path": "a", "content": "a".repeat(MAX_PAYLOAD_BYTES)})),
            "64 MiB",
        ),
        (
            run_hook(&env, "mcp__db__query", json!({"sql": repeat_over_limit("SELECT 1;")})),
            TEXT_LIMIT_MESSAGE,
        ),
        (
            run_hook(&env, "mcp__ssh__run", json!({"host": "prod", "command": repeat_over_limit("ls;")})),
            TEXT_LIMIT_MESSAGE,
        ),
        (run_hook(&env, "mcp__db__insert", json!({"rows": vec![0; MAX_JSON_VALUES]})), "JSON values"),
    ];
    for (reply, limit) in replies {
        assert!(reply.starts_with("ask") && reply.contains(limit), "{reply}");
    }
    for (file, line) in [("a.sh", "ls\n"), ("Makefile", "a:\n"), ("package.json", " ")] {
        env.write(file, repeat_over_limit(line));
    }
    let commands = [&repeat_over_limit("ls\n"), "bash a.sh", ". ./a.sh", "make a", "npm test"];
    assert_replies(&env, commands.map(|command| (command, TEXT_LIMIT_MESSAGE)));
}

#[test]
fn deeply_nested_shell_asks() {
    let env = TestEnv::new();
    let constructs = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("cat <(", ")"),
        ("echo ${a:-$(", ")}"),
        ("if a; then ", "; fi"),
        ("for a in b; do ", "; done"),
        ("case a in a) ", ";; esac"),
        ("f() { ", "; }; f"),
        ("sudo ", ""),
        ("env ", ""),
        ("eval ", ""),
        ("ssh box ", ""),
        ("xargs ", ""),
    ];
    let nest = |depth| {
        constructs.map(|(open, close)| [&open.repeat(depth), PRODUCTION_WRITE, &close.repeat(depth)].concat())
    };
    assert_replies(&env, nest(8).map(|command| (command, "tagout [prod.")));
    // A wrapper has no closing text, and nests commands instead of syntax.
    let messages =
        constructs.map(|(_, close)| if close.is_empty() { CALL_DEPTH_MESSAGE } else { SYNTAX_DEPTH_MESSAGE });
    assert_replies(&env, nest(MAX_CALL_DEPTH + 1).into_iter().zip(messages));
    assert_replies(&env, nest(10_000).map(|command| (command, "guard.limit")));
    (0..2 * MAX_CALL_DEPTH)
        .for_each(|index| _ = env.write(format!("{index}.sh"), format!("sh {}.sh", index + 1)));
    assert_replies(
        &env,
        [
            ("sh 0.sh".to_owned(), CALL_DEPTH_MESSAGE),
            (repeat_numbered(1000, "f#() { f%; }; ") + "f0", CALL_DEPTH_MESSAGE),
        ],
    );
}

#[test]
fn deep_nesting_in_other_languages_does_not_overflow_the_stack() {
    let nest = |start: &str, open: &str, close: &str, end: &str| {
        (format!("{start}{}1{}{end}; {PRODUCTION_WRITE}", open.repeat(3000), close.repeat(3000)), "ask: ")
    };
    let cases = [
        nest("echo ", "${a:-", "}", ""),
        nest("echo ", "{a,", "}", ""),
        nest("echo $((", "(", ")", "))"),
        nest("[[ ", "( ", " )", " ]]"),
        nest("test ", "! ", "", ""),
        nest("find . ", "\\( ", " \\)", " -delete"),
        nest("psql -c 'SELECT ", "(", ")", "'"),
        nest("psql -c 'DELETE FROM t WHERE ", "NOT (", ")", "'"),
        nest("psql -c '", "EXPLAIN (ANALYZE) ", "", "'"),
        nest("psql -c '", "WITH a AS (DELETE FROM t WHERE (", "))", "'"),
        nest("python3 -c '", "f([", "])", "'"),
        nest("node -e '", "f({a:`${", "}`})", "'"),
        nest("mongosh --eval '", "db.a.find({a:", "})", "'"),
        nest("jq '", "\"\\(", ")\"", "'"),
        nest("awk '", "{", "}", "'"),
        nest("sed '", "{", "}", "'"),
    ];
    assert_replies(&TestEnv::new(), cases);
}

#[test]
fn exponential_expansion_asks() {
    let ten = "0 1 2 3 4 5 6 7 8 9";
    let commands = [
        format!("a=(b); {}", "a=(\"${a[@]}\" \"${a[@]}\"); ".repeat(60)),
        format!("set -- a; {}", "set -- \"$@\" \"$@\"; ".repeat(60)),
        format!("a=b; {}", "a=$(echo $a$a); ".repeat(60)),
        format!("a=b; {}{}", "a=\"$a$a\"; ".repeat(21), "b=\"$a\"; ".repeat(500)),
        repeat_numbered(12, &format!("for v# in {ten}; do ")) + "echo $v0" + &"; done".repeat(12),
        repeat_numbered(20, "f#() { f%; f%; f%; f%; }; ") + "f0",
        repeat_numbered(20, "v#='eval $v%; eval $v%; eval $v%'; ")
            .replace("$v", "\"$v")
            .replace("; e", "\"; e")
            .replace("';", "\"';")
            + "eval \"$v0\"",
    ];
    let env = TestEnv::new();
    assert_replies(&env, commands.map(|command| (command, STEP_LIMIT_MESSAGE)));
    let doublings = ["a=$a$a; ", "a+=$a; "].map(|doubling| format!("a=b; {}", doubling.repeat(60)));
    assert_replies(&env, doublings.map(|command| (command, TEXT_LIMIT_MESSAGE)));
    assert_replies(
        &env,
        [(format!("rm -r {}", "dist/../docs ".repeat(MAX_PROBES + 1)), "limit of 10000 directories")],
    );
}

#[test]
fn oversized_word_lists_become_unknown() {
    let words = [
        "{a,b}".repeat(64),
        "{1..9999999999}".into(),
        "{1..999}{1..999}{1..999}".into(),
        "$(seq 9999999999)".into(),
        "$(printf %9999999999s)".into(),
        "/*/*/*/*/*/*/*/*".into(),
    ];
    assert_replies(
        &TestEnv::new(),
        words.map(|word| (format!("for a in {word}; do {PRODUCTION_WRITE}; done"), "ask: ")),
    );
}

#[test]
fn the_memory_of_a_whole_call_is_bounded() {
    let env = TestEnv::new();
    // The comment adds the steps that expanding the variable takes.
    let script = format!("#{}\n{}", " ".repeat(4_000_000), "true \"$a\"\n".repeat(50));
    (0..3).for_each(|index| _ = env.write(format!("{index}.sh"), &script));
    let command = format!("a=b; {}{}", "a=\"$a$a\"; ".repeat(21), repeat_numbered(3, ". ./#.sh; "));
    assert_replies(&env, [(command, "MiB of analyzed commands")]);
}
