use proptest::prelude::*;

use super::*;
use crate::model::sql::{Destruction, StatementKind};

const DIALECTS: [Option<Dialect>; 4] =
    [Some(Dialect::Postgres), Some(Dialect::MySql), Some(Dialect::Sqlite), None];

fn format_kind(kind: &StatementKind) -> String {
    match kind {
        StatementKind::Destroy(destruction) => format!("{destruction:?}"),
        StatementKind::Include(text) => format!("Include({text})"),
        StatementKind::Shell(text) => format!("Shell({text})"),
        StatementKind::Output(text) => format!("Output({text})"),
        StatementKind::Connect { database, host, port } => {
            format!(
                "Connect({})",
                [database, host, port].into_iter().flatten().cloned().collect::<Vec<_>>().join(",")
            )
        }
        plain => format!("{plain:?}"),
    }
}

#[test]
fn statement_kinds_match_the_case_file() {
    let (mut dialect, mut failures) = (None, Vec::new());
    for line in include_str!("statement_kinds.cases")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
    {
        let Some((expected, text)) = line.split_once(" <- ") else {
            dialect = DIALECTS[["[postgres]", "[mysql]", "[sqlite]", "[any]"]
                .iter()
                .position(|item| *item == line)
                .unwrap()];
            continue;
        };
        let text = text.replace('⏎', "\n").replace('◊', "\u{FDD0}").replace('§', "\u{FDD1}");
        for text in [text.replace('\n', "\r\n"), format!("\u{FEFF}{text}"), text] {
            let actual: Vec<_> = parse_statements(&text, dialect)
                .iter()
                .map(|statement| format_kind(&statement.kind))
                .collect();
            if actual.join(" ") != expected.trim() {
                failures.push(format!("{dialect:?} {line}\n    got {}", actual.join(" ")));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_statement_has_its_span_summary_and_tables() {
    let text = "SELECT purge('secret');\n-- why\ndrop table if exists a, \"B\".c cascade; DELETE FROM ONLY t";
    let actual = parse_statements(text, Some(Dialect::Postgres));
    let summaries: Vec<_> = actual.iter().map(|statement| statement.summary.as_str()).collect();
    assert_eq!(summaries, ["SELECT calling purge()", "DROP TABLE a, \"B\".c", "DELETE FROM t"]);
    assert_eq!(actual[1].span.of(text), "drop table if exists a, \"B\".c cascade");
    assert_eq!(actual[1].tables, ["a", "\"B\".c"]);
    assert_eq!(split_table_name("App.\"a\"\"B\"", Dialect::Postgres).unwrap(), ["app", "a\"B"]);
}

#[test]
fn sql_is_distinguished_from_shell() {
    let sql = "DROP TABLE users|truncate users|select 1|-- why\nDelete from t|update t set a = -1|VACUUM FULL|CALL f()";
    let shell =
        "truncate -s0 f|truncate f -s 0|select x in a b; do :; done|drop|update-grub|create app|A=1 ls|ls|";
    for text in sql.split('|') {
        assert!(looks_like_sql(text), "{text}");
    }
    for text in shell.split('|') {
        assert!(!looks_like_sql(text), "{text}");
    }
}

#[test]
fn deep_nesting_is_not_a_read_and_does_not_overflow() {
    for opening in [
        "(",
        "EXPLAIN ANALYZE ",
        "COPY (",
        "PREPARE p AS ",
        "DELETE FROM t WHERE (",
        "WITH a AS (UPDATE t SET ",
    ] {
        let actual = parse_statements(&opening.repeat(3000), None);
        assert!(!actual[0].kind.is_read(), "{opening}");
    }
}

fn generate_fragments() -> impl Strategy<Value = String> {
    let pieces = "SELECT |DELETE FROM t |DO |COPY |FROM stdin|WHERE |DELIMITER |\\copy |\\g|.read |go|e|é|1|a|'|\"|`|[|$$|$a$|/*|/*!|*/|--|#|\\|\n|;|(|)|:|.|,|=|\u{FDD0}";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..24)
        .prop_map(|item| item.concat())
}

proptest! {
    #[test]
    fn spans_are_within_any_text(text in generate_fragments()) {
        looks_like_sql(&text);
        for statement in DIALECTS.into_iter().flat_map(|dialect| parse_statements(&text, dialect)) {
            prop_assert!(text.get(statement.span.start..statement.span.end).is_some());
        }
    }
}

#[test]
fn only_duplicates_are_omitted_from_a_long_script() {
    let rows = "INSERT INTO a VALUES (1); INSERT INTO b VALUES (2);\n".repeat(2000);
    let text = format!("{rows}DELETE FROM a; \\c other\n{rows}SELECT 1; INSERT INTO c VALUES (3);");
    let all = parse_statements(&text, Some(Dialect::Postgres));
    let late: Vec<_> = all.iter().skip(1000).map(|statement| statement.summary.as_str()).collect();
    let both = ["INSERT INTO a", "INSERT INTO b"];
    assert_eq!(late, [&both[..], &["DELETE FROM a", "\\c"], &both, &["SELECT", "INSERT INTO c"]].concat());
}

#[test]
fn a_dropped_definition_is_a_write_only_if_every_object_is_created_again() {
    let get_drop_kind = |created: &[&str]| {
        let creations: String =
            created.iter().map(|object| format!("CREATE {object} AS SELECT 1;")).collect();
        let text = format!("DROP VIEW a, b, c, d, E; {creations}");
        parse_statements(&text, Some(Dialect::Postgres)).remove(0).kind
    };
    assert_eq!(get_drop_kind(&["VIEW a", "VIEW b", "VIEW c", "VIEW d", "VIEW e"]), StatementKind::Write);
    let kind = get_drop_kind(&["VIEW a", "VIEW b", "VIEW c", "VIEW d", "TABLE e"]);
    assert_eq!(kind, StatementKind::Destroy(Destruction::DropDefinition));
}

#[test]
fn use_statements_are_recognized() {
    for (text, dialect, expected) in [
        ("Use app", Some(Dialect::MySql), true),
        ("USE app", None, true),
        ("use a b", Some(Dialect::MySql), false),
        ("connect app", Some(Dialect::MySql), false),
    ] {
        assert_eq!(parse_statements(text, dialect)[0].is_use(), expected, "{text}");
    }
}
