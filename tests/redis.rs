//! Checks the catalog's Redis commands against the `COMMAND` reply of a real server.
#![cfg(test)]

#[path = "support/mod.rs"]
mod support;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use support::TestEnv;
use tagout::model::verdict::Decision;

/// Flagged `readonly`, and still not allowed: scripts can block the server, and `touch` changes the eviction order.
const UNALLOWED_READS: &str = "eval_ro evalsha_ro fcall_ro touch lolwut";

/// Not flagged `readonly` because they read no key. Each only reports on the server or sets up its own connection.
const SERVER_READS: &str = "auth dbsize echo info lastsave monitor ping psubscribe quit role select ssubscribe \
    subscribe time acl|cat acl|log acl|users acl|whoami client|getname client|getredir client|id client|info \
    client|list client|trackinginfo cluster|countkeysinslot cluster|getkeysinslot cluster|info cluster|keyslot \
    cluster|links cluster|myid cluster|myshardid cluster|nodes cluster|replicas cluster|shards cluster|slot-stats \
    cluster|slots command|count command|docs command|getkeys command|getkeysandflags command|help command|info \
    command|list commandlog|get commandlog|len config|get function|list function|stats hotkeys|get latency|doctor \
    latency|graph latency|histogram latency|history latency|latest memory|doctor memory|malloc-stats memory|stats \
    module|list object|help pubsub|channels pubsub|help pubsub|numpat pubsub|numsub pubsub|shardchannels \
    pubsub|shardnumsub script|exists slowlog|get slowlog|len xinfo|help";

const MAX_CONNECTION_ATTEMPTS: usize = 1200;
const CONNECTION_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The indexes of a command's name, flags and subcommands in the `COMMAND` reply.
const NAME_INDEX: usize = 0;
const FLAGS_INDEX: usize = 2;
const SUBCOMMANDS_INDEX: usize = 9;

struct ServerProcess(Child);

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Starts a server on a Unix socket, and returns its commands, with each container replaced by its subcommands.
fn query_commands() -> Vec<Value> {
    let directory = tempfile::tempdir().unwrap();
    let mut server = Command::new("redis-server");
    server.args(["--port", "0", "--unixsocket", "socket", "--save", ""]).current_dir(&directory);
    let _server = ServerProcess(server.stdout(Stdio::null()).spawn().unwrap());
    for _ in 0..MAX_CONNECTION_ATTEMPTS {
        let mut client = Command::new("redis-cli");
        let output =
            client.args(["-s", "socket", "--json", "command"]).current_dir(&directory).output().unwrap();
        if let Ok(commands) = serde_json::from_slice::<Vec<Value>>(&output.stdout) {
            let expand = |command: Value| match command[SUBCOMMANDS_INDEX].as_array() {
                Some(subcommands) if !subcommands.is_empty() => subcommands.clone(),
                _ => vec![command],
            };
            return commands.into_iter().flat_map(expand).collect();
        }
        std::thread::sleep(CONNECTION_POLL_INTERVAL);
    }
    panic!("redis-server did not reply to COMMAND");
}

#[test]
fn allows_exactly_the_commands_that_only_read() {
    if !["redis-server", "redis-cli"].into_iter().all(support::require_program) {
        return;
    }
    let (env, commands) = (TestEnv::new(), query_commands());
    assert!(commands.len() > 200, "COMMAND listed only {} commands", commands.len());
    let mut failures = Vec::new();
    for command in commands {
        let name = command[NAME_INDEX].as_str().unwrap().to_lowercase();
        let has_flag = |flag: &str| command[FLAGS_INDEX].as_array().unwrap().contains(&flag.into());
        let is_listed = |list: &str| list.split_whitespace().any(|listed| listed == name);
        let is_read = (has_flag("readonly") && !is_listed(UNALLOWED_READS))
            || (is_listed(SERVER_READS) && !has_flag("write"));
        let expected = if is_read { Decision::Allow } else { Decision::Ask };
        let call = format!("redis-cli -h cache.prod.example.com {} 1", name.replace('|', " "));
        let actual = env.judge(&call).decision;
        if actual != expected {
            failures.push(format!("{name}: expected {expected:?}, got {actual:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
