//! Large SQL files get the verdict of small ones, and a limit that stops the analysis is named.

use tagout::model::rule::Rule;
use tagout::util::limits::{MAX_SQL_BYTES, MAX_TEXT_BYTES};

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

fn create_dump() -> String {
    let insert = format!("INSERT INTO t VALUES ('{}');\n", "a".repeat(1000));
    insert.repeat(MAX_TEXT_BYTES / insert.len() + 1)
}

#[test]
fn a_large_dump_gets_the_verdict_of_a_small_one() {
    let env = TestEnv::new();
    env.write("big.sql", create_dump());
    env.write("drop.sql", create_dump() + "DROP TABLE users;\n");
    for template in
        ["psql app -f #", "psql app -c '\\i #'", "mysql app -e 'source #'", "sqlite3 app.db '.read #'"]
    {
        env.assert_verdict(NoOpinion, &template.replace('#', "big.sql"));
        env.assert_verdict(Ask(Rule::SQL_DROP), &template.replace('#', "drop.sql"));
    }
    env.assert_verdict(NoOpinion, "psql app -f <(cat big.sql big.sql)");
    env.assert_verdict(Ask(Rule::SQL_DROP), "psql app -f <(cat big.sql drop.sql)");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "psql -h db.prod.example.com -f big.sql");
}

#[test]
fn an_oversized_file_asks_and_the_reason_names_the_limit() {
    let env = TestEnv::new();
    let file = std::fs::File::create(env.write("huge.sql", "")).unwrap();
    file.set_len(MAX_SQL_BYTES as u64 + 1).unwrap();
    env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), "psql app -f huge.sql");
    assert!(env.judge("psql app -f huge.sql").reason().contains("256 MiB"));
}

#[test]
fn a_destruction_past_a_structural_limit_asks() {
    let env = TestEnv::new();
    let inserts = "a AS (INSERT INTO t VALUES (1)), ".repeat(70);
    for sql in [
        format!("WITH {inserts} b AS (DELETE FROM t) SELECT 1"),
        "EXPLAIN ANALYZE ".repeat(70) + "DELETE FROM t",
    ] {
        env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), &format!("psql app -c '{sql}'"));
    }
}

#[test]
fn ascii_appended_to_a_utf16_file_is_not_a_read() {
    let env = TestEnv::new();
    let content: Vec<_> = "\u{FEFF}SELECT 1; -- ".encode_utf16().flat_map(u16::to_le_bytes).collect();
    env.write("a.sql", content);
    let command = "echo 'DROP TABLE users;' >> a.sql; psql app -f a.sql";
    env.assert_verdict(Ask(Rule::SQL_DROP), command);
}
