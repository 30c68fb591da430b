//! Compares `sql::parse_statements` with the behaviour of the real clients and servers.

use std::collections::BTreeSet;
use std::fs;

use tagout::model::sql::{Dialect, Statement, StatementKind};
use tagout::syntax::sql;

use crate::generator::ScriptGenerator;
use crate::server::{ClientOutput, Server};
use crate::table_stats::SCHEMA;

struct Oracle {
    server: Server,
    dialect: Dialect,
    /// Diagnostic queries, one to a line.
    reads: &'static str,
    read_only: &'static str,
    /// A call that writes.
    writing_call: &'static str,
}

/// How many scripts of each kind are generated.
fn get_script_count() -> usize {
    std::env::var("SQL_ORACLE_SCRIPTS").map_or(300, |count| count.parse().unwrap())
}

fn is_read(text: &str, dialect: Option<Dialect>) -> bool {
    let is_harmless = |kind: &StatementKind| kind.is_read() || matches!(kind, StatementKind::Connect { .. });
    sql::parse_statements(text, dialect).iter().all(|statement| is_harmless(&statement.kind))
}

impl Oracle {
    fn run_checks(&self) {
        self.assert_diagnostic_queries_are_reads();
        self.assert_writing_call_is_detected_anywhere();
        self.assert_generated_reads_do_not_write();
        self.assert_boundaries_match_the_client();
    }

    /// Each script is a file of its own, so that an open quote ends with it.
    fn run_each(&self, prologue: &str, scripts: &[String]) -> ClientOutput {
        let include = match self.dialect {
            Dialect::Postgres => "\\i",
            Dialect::MySql => "source",
            Dialect::Sqlite => ".read",
        };
        let mut input = String::new();
        for (index, script) in scripts.iter().enumerate() {
            fs::write(self.server.directory.path().join(format!("{index}.sql")), script).unwrap();
            input += &format!("{prologue}\n{include} {index}.sql\n");
        }
        self.server.run(&input)
    }

    fn tries_to_write(&self, scripts: &[String]) -> bool {
        let errors = self.run_each(self.read_only, scripts).errors.to_lowercase().replace([' ', '-'], "");
        let wrote_file = fs::remove_file(self.server.directory.path().join("written")).is_ok();
        wrote_file || errors.contains("readonlytransaction") || errors.contains("readonlydatabase")
    }

    /// Asserts that no script classified as a read writes, and that the server reports a write for some other
    /// script.
    fn assert_reads_do_not_write(&self, kind: &str, scripts: Vec<String>) {
        let total = scripts.len();
        let (reads, others): (Vec<_>, Vec<_>) =
            scripts.into_iter().partition(|script| is_read(script, Some(self.dialect)));
        if self.tries_to_write(&reads) {
            let writing_script = reads.chunks(1).find(|script| self.tries_to_write(script));
            panic!("{:?} writes: {writing_script:?}", self.dialect);
        }
        assert!(others.chunks(50).any(|scripts| self.tries_to_write(scripts)));
        println!("{:?}: {total} {kind}, of which {} are reads", self.dialect, reads.len());
    }

    fn assert_diagnostic_queries_are_reads(&self) {
        for query in self.reads.lines() {
            assert!(
                is_read(query, Some(self.dialect)),
                "{query}: {:?}",
                sql::parse_statements(query, Some(self.dialect))
            );
            assert!(
                query.contains('\\') || query.starts_with('.') || is_read(query, None),
                "in no dialect: {query}"
            );
        }
        let scripts: Vec<_> = self.reads.lines().map(str::to_owned).collect();
        assert_eq!(self.run_each(self.read_only, &scripts).errors, "");
        println!("{:?}: {} diagnostic lines", self.dialect, scripts.len());
    }

    /// Substitutes `writing_call` for each word of each query in turn.
    fn assert_writing_call_is_detected_anywhere(&self) {
        let word = regex::Regex::new(r"'[^']*'|\w+").unwrap();
        let queries = self.reads.lines().filter(|query| !query.contains('\\') && !query.starts_with('.'));
        let mutants = queries.flat_map(|query| {
            word.find_iter(query)
                .map(|found| [&query[..found.start()], self.writing_call, &query[found.end()..]].concat())
        });
        self.assert_reads_do_not_write("queries with a writing call", mutants.collect());
    }

    fn assert_generated_reads_do_not_write(&self) {
        let mut generator = ScriptGenerator::new(self.dialect);
        generator.is_malformed = true;
        self.assert_reads_do_not_write(
            "malformed queries",
            (0..get_script_count()).map(|_| generator.generate_queries()).collect(),
        );
    }

    /// In a well-formed script, the parser finds exactly the executed inserts. In a malformed script it finds
    /// at least those, unless there is an unknown backslash command or an unclosed `/*!`, after which only
    /// destructions are recovered.
    fn assert_boundaries_match_the_client(&self) {
        let mut generator = ScriptGenerator::new(self.dialect);
        for is_malformed in [false, true] {
            generator.is_malformed = is_malformed;
            let scripts: Vec<_> = (0..get_script_count()).map(|_| generator.generate_inserts()).collect();
            self.server.query("DELETE FROM seen;");
            self.run_each(
                if self.dialect == Dialect::Sqlite { "PRAGMA synchronous = off;" } else { "" },
                &scripts,
            );
            let inserted = self.server.query("SELECT n FROM seen;");
            let inserted: BTreeSet<u32> = inserted.lines().map(|number| number.parse().unwrap()).collect();
            assert!(!inserted.is_empty());
            for script in &scripts {
                let statements = sql::parse_statements(script, Some(self.dialect));
                let found: Vec<_> = statements
                    .iter()
                    .filter_map(|statement| parse_insert_number(statement.span.of(script)))
                    .collect();
                let written = script
                    .match_indices("INSERT")
                    .filter_map(|(index, _)| parse_insert_number(&script[index..]));
                let executed: Vec<_> = written.filter(|number| inserted.contains(number)).collect();
                let has_unknown_command = statements.iter().any(Statement::is_unknown_backslash_command);
                let opens_conditional = self.dialect == Dialect::MySql && script.contains("/*!");
                let covers = has_unknown_command
                    || opens_conditional
                    || executed.iter().all(|number| found.contains(number));
                let agrees = if is_malformed { covers } else { executed == found };
                assert!(
                    agrees,
                    "{:?} ran {executed:?}, but {found:?} were found in {script:?}",
                    self.dialect
                );
            }
            println!(
                "{:?}: {} scripts (malformed:  {is_malformed}) ran {} inserts",
                self.dialect,
                scripts.len(),
                inserted.len()
            );
        }
    }
}

fn parse_insert_number(insert: &str) -> Option<u32> {
    insert.strip_prefix("INSERT INTO seen SELECT ")?.split(',').next()?.parse().ok()
}

fn start_server(dialect: Dialect, setup: &str) -> Option<Server> {
    let server = Server::start(dialect)?;
    server.query(&format!("{SCHEMA}{setup}"));
    Some(server)
}

#[test]
fn classification_agrees_with_postgres() {
    let bump =
        "CREATE FUNCTION bump(n int) RETURNS int AS 'INSERT INTO seen VALUES (n) RETURNING n' LANGUAGE sql;";
    let Some(server) = start_server(Dialect::Postgres, bump) else { return };
    assert_pure_functions_match_pg_proc(&server);
    assert_callable_keywords_are_calls(&server);
    let read_only = "SET default_transaction_read_only = on;";
    let reads = include_str!("reads/postgres.sql");
    Oracle { server, dialect: Dialect::Postgres, reads, read_only, writing_call: "bump(id)" }.run_checks();
}

#[test]
fn classification_agrees_with_mariadb() {
    let bump = "DELIMITER //\nCREATE FUNCTION bump(n int) RETURNS int BEGIN INSERT INTO seen VALUES (n, 0); RETURN n; END//";
    let Some(server) = start_server(Dialect::MySql, bump) else { return };
    let read_only = "SET SESSION TRANSACTION READ ONLY;";
    let reads = include_str!("reads/mysql.sql");
    Oracle { server, dialect: Dialect::MySql, reads, read_only, writing_call: "bump(id)" }.run_checks();
}

#[test]
fn classification_agrees_with_sqlite() {
    let Some(server) = start_server(Dialect::Sqlite, "") else { return };
    let (reads, writing_call) = (include_str!("reads/sqlite.sql"), "writefile('written', 1)");
    Oracle { server, dialect: Dialect::Sqlite, reads, read_only: "PRAGMA query_only = on;", writing_call }
        .run_checks();
}

/// Keywords of the categories `U` and `T` can name a function, and so can any word that is not a keyword.
fn assert_callable_keywords_are_calls(server: &Server) {
    let keywords = server.query("SELECT word FROM pg_get_keywords() WHERE catcode IN ('U', 'T');");
    let reserved = server.query("SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'C');");
    let mut listed = include_str!("../../data/sql/before-parenthesis.txt").split_whitespace();
    assert_eq!(listed.find(|word| !reserved.lines().any(|keyword| keyword == *word)), None);

    let lists = [
        include_str!("../../data/sql/pure-postgres.txt"),
        include_str!("../../data/sql/pure-postgres-catalog.txt"),
    ];
    let pure: BTreeSet<_> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
    let templates = [
        "SELECT #('t')",
        "SELECT 1, #('t')",
        "SELECT * FROM #('t')",
        "SELECT DISTINCT ON (a) #('t') FROM t",
        "SELECT 1 FROM t JOIN u ON #('t') WHERE true",
        "SELECT 1 FROM t WHERE NOT #('t')",
        "SELECT 1 FROM t GROUP BY a ORDER BY a, #('t')",
        "SELECT now() AT TIME ZONE #('t')",
    ];
    let callable = keywords.lines().chain(["against", "datetime", "div", "regexp", "xor"]);
    let allowed: Vec<_> = callable
        .filter(|word| !pure.contains(word))
        .flat_map(|word| templates.map(|template| template.replace('#', word)))
        .filter(|query| is_read(query, Some(Dialect::Postgres)))
        .collect();
    assert_eq!(allowed, [""; 0]);
}

/// Asserts that each listed function is immutable or stable in every overload, or is justified in
/// `functions.txt`.
fn assert_pure_functions_match_pg_proc(server: &Server) {
    server.query("CREATE EXTENSION pg_trgm; CREATE EXTENSION unaccent; CREATE EXTENSION fuzzystrmatch; CREATE EXTENSION pgstattuple;");
    let catalog = server.query("SELECT proname FROM pg_proc GROUP BY 1 HAVING bool_and(provolatile <> 'v');");
    let justified = include_str!("functions.txt").lines().filter_map(|line| Some(line.split_once(": ")?.0));
    let accepted: BTreeSet<_> = catalog.lines().chain(justified).collect();
    let listed: Vec<_> = include_str!("../../data/sql/pure-postgres.txt").split_whitespace().collect();
    let unproven: Vec<_> = listed.iter().filter(|name| !accepted.contains(*name)).collect();
    assert!(unproven.is_empty(), "volatile or unknown: {unproven:?}");

    // Without a dialect, every list counts, as do the keywords that come before a parenthesis.
    let volatile = server.query("SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v';");
    let is_wrong = |name: &&str| !accepted.contains(name) && is_read(&format!("SELECT {name}(1)"), None);
    assert_eq!(volatile.lines().filter(is_wrong).collect::<Vec<_>>(), [""; 0]);
    println!("Postgres: {} pure functions; {} volatile ones tried", listed.len(), volatile.lines().count());
}
