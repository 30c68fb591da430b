use std::collections::BTreeSet;
use std::net::TcpListener;

use tagout::approval::table_stats::{self, DatabaseStatements, TableStats, Visibility};
use tagout::model::sql::Dialect;
use tagout::model::target::Connection;
use tagout::syntax::sql;

use crate::server::Server;
use crate::support::{TestEnv, require_program};

pub const SCHEMA: &str = include_str!("schema.sql");

fn query_stats(connection: &Connection, text: &str) -> Vec<TableStats> {
    let statements = sql::parse_statements(text, Some(connection.dialect));
    table_stats::query_tables(&[DatabaseStatements {
        name: "shop",
        connection,
        statements: statements.iter().collect(),
    }])
}

fn get_stat<'a>(table: &'a TableStats, label: &str) -> &'a str {
    &table.rows.iter().find(|(row_label, _)| *row_label == label).unwrap_or_else(|| panic!("{table:?}")).1
}

fn assert_reports_rows_and_dependents(server: &Server) {
    let tables = query_stats(
        &server.connection,
        "DROP TABLE orders; DROP TABLE users; TRUNCATE seen; DROP TABLE gone",
    );
    let get_result =
        |index: usize| ["Rows", "Foreign keys from", "Views"].map(|label| get_stat(&tables[index], label));
    assert_eq!(get_result(0), ["2", "none", "none"]);
    assert_eq!(get_result(1), ["3", "orders", "active_users"]);
    assert_eq!(get_result(2), ["0", "none", "none"]);
    assert_eq!(tables[3].to_string(), "gone in shop: table not found");
}

fn assert_reports_nested_views(server: &Server) {
    server.query(
        "CREATE TABLE base (n integer); CREATE VIEW inner_view AS SELECT n FROM base;
         CREATE VIEW outer_view AS SELECT n FROM inner_view; CREATE VIEW unrelated AS SELECT id AS base FROM users;",
    );
    let tables = query_stats(&server.connection, "DROP TABLE base");
    assert_eq!(get_stat(&tables[0], "Views"), "inner_view, outer_view");
}

fn assert_table_name_is_escaped(server: &Server) {
    let quote = if server.connection.dialect == Dialect::MySql { "`" } else { "\"" };
    let name = format!("{quote}é {{name}} :x'{quote}{quote}); DROP TABLE seen; --{quote}");
    server.query(&format!("CREATE TABLE {name} (n integer); INSERT INTO {name} VALUES (1);"));
    let tables = query_stats(&server.connection, &format!("DROP TABLE {name}, {quote}a\n\\! touch b{quote}"));
    assert_eq!([get_stat(&tables[0], "Rows"), get_stat(&tables[1], "Rows")], ["1", "unknown"]);
    assert_eq!(server.query("SELECT count(*) FROM seen;"), "0\n");
}

fn get_large_table_row_count(server: &Server) -> String {
    let digits = "(SELECT 1 AS n UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5)";
    let factors = ["a", "b", "c", "d", "e", "f", "g"].map(|alias| format!("{digits} {alias}")).join(", ");
    let analyze = if server.connection.dialect == Dialect::MySql { "ANALYZE TABLE" } else { "ANALYZE" };
    server.query(&format!("CREATE TABLE big AS SELECT a.n FROM {factors}, orders; {analyze} big;"));
    get_stat(&query_stats(&server.connection, "DELETE FROM big")[0], "Rows").to_owned()
}

fn assert_locked_table_rows_are_unknown(server: &Server) {
    let mut holder = server.lock("users");
    let tables = query_stats(&server.connection, "DROP TABLE users");
    holder.wait().unwrap();
    assert_eq!(get_stat(&tables[0], "Rows"), "unknown");
    assert!(["orders", "unknown"].contains(&get_stat(&tables[0], "Foreign keys from")));
}

/// Returns the server, and the reported row count of a table with 156,250 rows.
fn run_common_checks(dialect: Dialect) -> Option<(Server, String)> {
    let server = Server::start(dialect)?;
    server.query(SCHEMA);
    assert_reports_rows_and_dependents(&server);
    assert_reports_nested_views(&server);
    assert_table_name_is_escaped(&server);
    assert_locked_table_rows_are_unknown(&server);
    let row_count = get_large_table_row_count(&server);
    Some((server, row_count))
}

fn assert_stats_are_unknown(connection: &Connection) {
    let tables = query_stats(connection, "DROP TABLE users");
    assert!(tables[0].rows.iter().all(|(_, value)| value == "unknown"), "{tables:?}");
    assert_eq!(tables[0].to_string(), "users in shop: rows unknown");
}

#[test]
fn postgres_reports_table_stats() {
    let Some((mut server, row_count)) = run_common_checks(Dialect::Postgres) else { return };
    assert_eq!(row_count, "about 156,250");

    server.query(
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY tenant ON orders USING (false);
         CREATE ROLE app LOGIN; GRANT SELECT ON orders TO app;
         CREATE TRIGGER skip BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();",
    );
    let orders = &query_stats(&server.connection, "TRUNCATE Public.ORDERS")[0];
    assert_eq!(
        ["Table", "Policies", "Size", "Triggers"].map(|label| get_stat(orders, label)),
        ["public.orders", "tenant", "24 kB", "skip"]
    );
    assert!(get_stat(orders, "Activity").starts_with("2 inserted, 0 updated, 0 deleted"), "{orders:?}");

    let mut as_app = server.connection.clone();
    as_app.arguments.extend(["-U".to_owned(), "app".to_owned()]);
    assert_eq!(
        get_stat(&query_stats(&as_app, "TRUNCATE orders")[0], "Rows"),
        "unknown",
        "a policy hides the rows"
    );

    server.stop();
    assert_stats_are_unknown(&server.connection);
}

#[test]
fn mariadb_reports_table_stats() {
    let Some((mut server, row_count)) = run_common_checks(Dialect::MySql) else { return };
    assert!(row_count.starts_with("about 1"), "{row_count}");
    server.stop();
    assert_stats_are_unknown(&server.connection);
}

#[test]
fn sqlite_reports_table_stats() {
    let Some((server, row_count)) = run_common_checks(Dialect::Sqlite) else { return };
    assert_eq!(row_count, "more than 100,000");
    let file = server.directory.path().join("app.db");
    std::fs::remove_file(&file).unwrap();
    assert_stats_are_unknown(&server.connection);
    assert!(!file.exists());
}

/// SQLite is the oracle: a view depends on `users` if it can no longer be queried once the table is dropped.
#[test]
fn sqlite_views_are_those_that_a_drop_breaks() {
    let Some(server) = Server::start(Dialect::Sqlite) else { return };
    server.query("CREATE TABLE users (id); CREATE TABLE teams (id, users); CREATE TABLE users_old (id);");
    let queries = Vec::from_iter(include_str!("sqlite_views.sql").lines().enumerate());
    server.query(&String::from_iter(
        queries.iter().map(|(index, query)| format!("CREATE VIEW v{index} AS {query}\n")),
    ));
    let find_broken_views = || {
        let is_broken = |name: &String| !server.run(&format!("SELECT * FROM {name};")).errors.is_empty();
        BTreeSet::from_iter(queries.iter().map(|(index, _)| format!("v{index}")).filter(is_broken))
    };
    assert_eq!(find_broken_views(), BTreeSet::new());
    let tables = query_stats(&server.connection, "DROP TABLE Users");
    server.query("DROP TABLE users;");
    assert_eq!(
        BTreeSet::from_iter(get_stat(&tables[0], "Views").split(", ").map(String::from)),
        find_broken_views()
    );
}

#[test]
fn sqlite_reports_triggers_that_use_the_table() {
    let Some(server) = Server::start(Dialect::Sqlite) else { return };
    server.query(
        "CREATE TABLE users (id PRIMARY KEY); CREATE TABLE teams (id PRIMARY KEY, users);
         CREATE VIEW everyone AS SELECT id FROM users;
         CREATE TRIGGER own AFTER DELETE ON Users BEGIN SELECT 1; END;
         CREATE TRIGGER inserts AFTER INSERT ON teams BEGIN INSERT INTO users (id) VALUES (1); END;
         CREATE TRIGGER updates AFTER INSERT ON teams BEGIN UPDATE OR IGNORE users SET id = 1; END;
         CREATE TRIGGER reads_view AFTER INSERT ON teams WHEN 1 IN everyone BEGIN SELECT 1; END;
         CREATE TRIGGER on_view INSTEAD OF DELETE ON everyone BEGIN SELECT 1; END;
         CREATE TRIGGER column_only AFTER UPDATE OF users ON teams BEGIN
           DELETE FROM teams; UPDATE teams SET id = 1, users = new.users;
           INSERT INTO teams (id, users) VALUES (1, 2) ON CONFLICT (id) DO UPDATE SET id = 3, users = 4;
         END;",
    );
    assert_eq!(
        get_stat(&query_stats(&server.connection, "DROP TABLE users")[0], "Triggers"),
        "own, inserts (on teams), updates (on teams), reads_view (on teams), on_view (on everyone)"
    );
}

#[test]
fn an_unresponsive_server_times_out() {
    if !require_program("psql") {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = vec![format!("host=127.0.0.1 port={}", listener.local_addr().unwrap().port())];
    // Without tagout's timeout, psql would block indefinitely.
    assert_stats_are_unknown(&Connection { dialect: Dialect::Postgres, arguments, variables: Vec::new() });
}

#[test]
fn the_reason_includes_stats_only_if_live_facts_is_set() {
    let Some(server) = Server::start(Dialect::Sqlite) else { return };
    server.query(SCHEMA);
    let env = TestEnv::new();
    std::fs::copy(server.directory.path().join("app.db"), env.project.join("data/shop.db")).unwrap();
    env.write("drop.sql", "DROP TABLE orders;\nDROP TABLE users;\n");
    let get_result = |visibility| {
        table_stats::query_for_verdict(
            &env.judge("sqlite3 data/shop.db < drop.sql"),
            &env.load_config(),
            visibility,
        )
        .len()
    };
    assert_eq!([get_result(Visibility::Reason), get_result(Visibility::Page)], [0, 2]);

    env.write("../.config/tagout/config.toml", "[environments.shop]\ndatabases = [\"shop.db\"]\n");
    assert_eq!([get_result(Visibility::Reason), get_result(Visibility::Page)], [0, 0]);

    env.write(
        "../.config/tagout/config.toml",
        "[environments.shop]\ndatabases = [\"shop.db\"]\nlive_facts = true\n",
    );
    let reason = table_stats::format_reason_with_stats(
        &env.judge("sqlite3 data/shop.db < drop.sql"),
        &env.load_config(),
    );
    let stats_line = reason.lines().last().unwrap().replace(&format!("{}/", env.project.display()), "");
    assert_eq!(
        stats_line,
        "Live facts: orders in data/shop.db: rows 2. \
         users in data/shop.db: rows 3; foreign keys from orders; views active_users."
    );
}

#[test]
fn the_number_of_queried_databases_and_tables_is_limited() {
    let Some(server) = Server::start(Dialect::Sqlite) else { return };
    server.query(SCHEMA);
    let missing: String = (0..500).map(|number| format!("DROP TABLE t{number};")).collect();
    let tables = query_stats(&server.connection, &format!("{missing} DROP TABLE users"));
    assert_eq!(tables[500].to_string(), "users in shop: rows unknown");

    let env = TestEnv::new();
    let drop_in = |number| {
        format!("sqlite3 {} 'DROP TABLE users';", env.write(format!("data/{number}.db"), "x").display())
    };
    let verdict = env.judge(&(0..20).map(drop_in).collect::<String>());
    assert_eq!(table_stats::query_for_verdict(&verdict, &env.load_config(), Visibility::Page).len(), 8);
}
