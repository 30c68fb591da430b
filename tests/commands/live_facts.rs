//! From `tagout run` through the page to a real server.

use tagout::model::sql::Dialect;

use crate::harness::{ChildGuard, CliHarness, PageClient, assert_contains_all};
use crate::server::{Server, client};

const TABLES: &str = "CREATE TABLE users (id integer PRIMARY KEY); INSERT INTO users VALUES (1), (2), (3);
    CREATE TABLE orders (id integer, FOREIGN KEY (id) REFERENCES users (id)); INSERT INTO orders VALUES (1), (1);";

/// Starts a command that drops both tables, and returns the page's HTML section for each table.
fn start_drop_tables(harness: &CliHarness, server: &Server) -> (ChildGuard, PageClient, Vec<String>) {
    let dialect = server.connection.dialect;
    let mut command = harness.build_command(&["run", "--reason", "They are unused", "--", client(dialect)]);
    command.args(&server.connection.arguments).arg(if dialect == Dialect::Postgres { "-c" } else { "-e" });
    let (child, link) = harness.start_approval(command.arg("DROP TABLE orders; DROP TABLE users"));
    let page_client = PageClient::new(&link);
    let tables =
        page_client.html.split("<h3>").skip(1).map(|table| table.split("</section>").next().unwrap());
    let tables = tables.map(|table| table.replace("</dt><dd>", ": ")).collect();
    (child, page_client, tables)
}

fn assert_table_stats_and_approval(dialect: Dialect) {
    let Some(mut server) = Server::start(dialect) else { return };
    let harness = CliHarness::new();
    server.query(TABLES);
    for (answer, status, rows_left) in [("deny", 1, "3\n2\n"), ("approve", 0, "")] {
        let (child, page_client, tables) = start_drop_tables(&harness, &server);
        assert_contains_all(&tables[0], &["orders</h3>", "Rows: 2<"]);
        assert_contains_all(&tables[1], &["users</h3>", "Rows: 3<", "Foreign keys from: orders"]);
        page_client.post_decision(answer);
        assert_eq!(child.wait_for_output().status, Some(status));
        assert_eq!(server.run("SELECT count(*) FROM users;\nSELECT count(*) FROM orders;").output, rows_left);
    }

    server.query(TABLES);
    let mut holder = server.lock("users");
    assert_contains_all(&start_drop_tables(&harness, &server).2[1], &["Rows: unknown"]);
    holder.wait().unwrap();
    server.stop();
    assert_contains_all(&start_drop_tables(&harness, &server).2[0], &["Rows: unknown"]);
}

#[test]
fn postgres() {
    assert_table_stats_and_approval(Dialect::Postgres);
}

#[test]
fn mariadb() {
    assert_table_stats_and_approval(Dialect::MySql);
}
