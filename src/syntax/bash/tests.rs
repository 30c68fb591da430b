use super::*;
use crate::util::limits::{self, Limit};

/// Whether some command in the tree starts with the word `text`.
fn runs_program(script: &Script, text: &str) -> bool {
    format!("{script:?}").contains(&format!("words: [Word {{ parts: [Bare({text:?})]"))
}

fn get_first_command(script: &Script) -> &Command {
    &script.statements[0].first.commands[0]
}

fn parse_words(text: &str) -> Vec<String> {
    let script = parse(text);
    let CommandKind::Simple { words, .. } = &get_first_command(&script).kind else { panic!("{script:?}") };
    words.iter().map(|word| word.parts.iter().filter_map(WordPart::text).collect()).collect()
}

#[test]
fn commands_are_found_in_every_position() {
    for text in [
        "a; b & c && d || e | f |& hit",
        "! time -p hit",
        "x=$(case a in a) hit;; esac)",
        "echo \"$(cat <<'E'\n) \" '\nE\nhit\n)\"",
        "echo $(cat <<E\nx\nE); hit",
        "cat <<E\n$\\\n(hit)\nE",
        "cat <<E\nE\\\n\nhit",
        "cat <<-A <<'B'\n\tA\n\\\nB\nhit",
        "cat <<E $(a\nhit)\nE",
        "h\\\nit",
        "echo $((hit); b)",
        "((hit); b)",
        "(( 'a[$(hit)]' ))",
        "echo \"${x:-'$(hit)'}\"",
        "echo ${x:-<(hit)}",
        "echo ${x/a/`hit`} ${x:$(a):1}",
        "echo `a \\`hit\\``",
        "echo \\ #; hit",
        "echo a#b; hit",
        "echo {a ; hit",
        "echo @(a|$(hit))",
        "[[ a =~ (b| c)$(hit) && -n d ]]",
        "a=(1 [b c]=$(hit) # x\n)",
        "a[$(hit)]=1",
        "a[ #]; hit",
        "a || b ${c[}; hit; d ]}",
        "declare -a a=($(hit))",
        "select a in b; do hit; done",
        "for ((;;)) { hit; }",
        "for a do hit; done",
        "coproc name { hit; }",
        "coproc hit a",
        "function f { hit; }",
        "f() ( hit )",
        "if a; then b; elif c; then d; else hit; fi",
        "case a in (b|c) ;& *) hit\nesac",
        ">&-hit",
        "2>f {fd}<g hit",
        "echo $'\\'' $\"$(hit)\"",
    ] {
        let script = parse(text);
        assert!(script.error.is_none() && runs_program(&script, "hit"), "{text}: {script:?}");
    }
}

#[test]
fn data_is_not_a_command() {
    for text in [
        "echo '$(hit)' \"\\$(hit)\" # ; hit",
        "cat <<'E'\n$(hit)\nE",
        "cat <<E\nhit\n E\n\\`hit\\`\nE",
        "cat <<E\nE\r\nhit",
        "echo \"${x#'$(hit)'}\"",
    ] {
        let script = parse(text);
        assert!(script.error.is_none() && !runs_program(&script, "hit"), "{text}: {script:?}");
    }
}

#[test]
fn quotes_are_removed() {
    assert_eq!(parse_words(r#"a\ b 'c\'"\d\"" "" $ é\é"#), ["a b", r#"c\\d""#, "", "$", "éé"]);
    assert_eq!(parse_words(r"$'\x72\155\t\u00e9\q\cA' $'a\0b'c"), ["rm\té\\q\x01", "ac"]);
    assert_eq!(parse_words("rm >f -rf x\r 2>&1"), ["rm", "-rf", "x\r"]);
}

#[test]
fn lines_before_a_syntax_error_are_kept() {
    for broken in
        ["b; 'c", "b $(", "if b; then", "b )", "b &;", "b | | c", "{ b }", "b >", "fi", "b (c)", "${"]
    {
        let script = parse(&format!("a\n{broken}"));
        assert_eq!(script.statements.len(), 1, "{broken}");
        assert!(matches!(
            script.error,
            Some(ParseError { unparsed_from: 2, kind: ParseErrorKind::Syntax(_) })
        ));
    }
}

#[test]
fn a_deferred_syntax_error_affects_only_its_substitution() {
    for text in ["a `(`; hit", "a <<E\n$(\nE\nhit"] {
        let script = parse(text);
        assert!(script.error.is_none() && runs_program(&script, "hit"));
        assert!(format!("{script:?}").contains("Syntax"), "{script:?}");
    }
}

#[test]
fn spans_in_backticks_point_into_the_whole_text() {
    let text = "echo `a \\$b; hit c` >f";
    let script = parse(text);
    let command = get_first_command(&script);
    assert_eq!(command.span.of(text), text);
    let CommandKind::Simple { words, .. } = &command.kind else { panic!() };
    let WordPart::Command { script, .. } = &words[1].parts[0] else { panic!() };
    assert_eq!(script.statements[1].first.commands[0].span.of(text), "hit c");
}

#[test]
fn limits_are_errors() {
    let kind = |text: &str| parse(text).error.map(|error| error.kind);
    for opening in
        ["(", "$(", "$((", "${a:-", "${a[", "{ ", "\"$(", "<(", "f() { ", "coproc ", "case a in a) "]
    {
        assert_eq!(kind(&opening.repeat(10_000)), Some(ParseErrorKind::Limit(Limit::Depth)), "{opening}");
    }
    let backtracking = format!("{}a{}", "$((".repeat(30), ") )".repeat(30));
    assert_eq!(kind(&backtracking), Some(ParseErrorKind::Limit(Limit::Depth)));
    assert_eq!(kind(&" ".repeat(limits::MAX_TEXT_BYTES + 1)), Some(ParseErrorKind::Limit(Limit::Text)));
    assert_eq!(kind(&format!("{}a", "a && a | ".repeat(20_000))), None);
}

#[test]
fn zsh_differences_are_detected() {
    let differing = [
        "a =ls",
        "a *(e:b:)",
        "a ${(e)x}",
        "a ${=x}",
        "a $~x",
        "a >! f",
        "a &! b",
        "a <1-5> b",
        "a $x:h",
        "a \"$x[1]\"",
        "a ${x:t}",
        "a ${x[0]}",
        "a `b $=x`",
        "a | b <<< c",
        "a >/dev/null | b",
        "path=x",
        "a **/b",
        "a $\"b\"",
        "a | x=1",
    ];
    for text in differing {
        assert!(parse(text).zsh_differs, "{text}");
    }
    let portable = [
        "[ a = b ] && echo ===",
        "a 2>&1 | b >/dev/null 2>&1",
        "a '=b' x=y \"$h:/p\" $h:22 ${x:-y} ${x:1:2} \"${a[@]}\"",
        "a <<E | b\n$x\nE",
        "x=$(<f)",
        "a $'\\t' \"^a$\" $1 $# *.log",
        "[[ $a == b* ]]",
    ];
    for text in portable {
        assert!(!parse(text).zsh_differs, "{text}");
    }
}

#[test]
fn batches_equal_the_whole_script() {
    let text = "a; b\ncat <<EOF\nc\nEOF\nif d; then\ne\nfi\n".repeat(40) + "f; (\ng";
    let batches: Vec<Script> = parse_in_batches(&text).collect();
    let joined: Vec<&Statement> = batches.iter().flat_map(|batch| &batch.statements).collect();
    let whole = parse(&text);
    assert!(batches.len() > 1 && whole.error.is_some());
    assert_eq!(format!("{joined:?}"), format!("{:?}", whole.statements));
    assert_eq!(batches.last().unwrap().error, whole.error);
}
