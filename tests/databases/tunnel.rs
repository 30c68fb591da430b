//! A real ssh tunnel to a real PostgreSQL server, both on loopback.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use tagout::model::sql::Dialect;

use crate::server::{Server, create_unprivileged_command, find_free_port};
use crate::support::TestEnv;

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn wait_until_listening(port: u16) {
    let is_listening = |_| {
        std::thread::sleep(Duration::from_millis(50));
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    };
    assert!((0..1200).any(is_listening), "nothing listens on port {port}");
}

/// Starts sshd, and writes `ssh_config` with the host `prod` for it.
fn start_sshd(env: &TestEnv, directory: &Path) -> Option<KillOnDrop> {
    let (root, port) = (directory.display(), find_free_port());
    let mut keygen = create_unprivileged_command("ssh-keygen", "-q -t ed25519 -f key -N", directory)?;
    assert!(keygen.arg("").status().unwrap().success());
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/key\nAuthorizedKeysFile {root}/key.pub\nStrictModes no\nPidFile none\n"
    );
    fs::write(directory.join("sshd_config"), settings).unwrap();
    // sshd gets a user database of the test's own, through nss_wrapper.
    let metadata = fs::metadata(directory).unwrap();
    let (user_id, group_id) = (metadata.uid(), metadata.gid());
    fs::write(directory.join("passwd"), format!("tester:*:{user_id}:{group_id}::{root}:/bin/sh\n")).unwrap();
    fs::write(directory.join("group"), format!("tester:*:{group_id}:\n")).unwrap();
    let mut sshd = create_unprivileged_command("sshd", &format!("-De -f {root}/sshd_config"), directory)?;
    sshd.env("LD_PRELOAD", "libnss_wrapper.so");
    sshd.env("NSS_WRAPPER_PASSWD", directory.join("passwd"))
        .env("NSS_WRAPPER_GROUP", directory.join("group"));
    let sshd = KillOnDrop(sshd.spawn().unwrap());
    env.write(
        "ssh_config",
        format!(
            "Host prod\nHostName 127.0.0.1\nPort {port}\nUser tester\nIdentityFile {root}/key\nBatchMode yes\n\
             StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error\n"
        ),
    );
    wait_until_listening(port);
    Some(sshd)
}

#[test]
fn a_write_through_an_open_ssh_tunnel_asks() {
    let (env, directory) = (TestEnv::new(), tempfile::tempdir().unwrap());
    let Some(server) = Server::start(Dialect::Postgres) else { return };
    let Some(_sshd) = start_sshd(&env, directory.path()) else { return };
    let (server_port, port) = (&server.connection.arguments[3], find_free_port().to_string());
    let check_update = |port: &str| {
        let command =
            format!("psql -h localhost -p {port} postgres -c 'update orders set paid = true where id = 1'");
        let output = env.build_tagout_command().args(["check", &command]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(check_update(&port).0, Some(0));

    let forward = format!("{port}:127.0.0.1:{server_port}");
    let tunnel =
        KillOnDrop(env.command("ssh").args(["-F", "ssh_config", "-NL", &forward, "prod"]).spawn().unwrap());
    wait_until_listening(port.parse().unwrap());
    let url = format!("postgres://postgres@127.0.0.1:{port}/postgres");
    assert_eq!(env.command("psql").args(["-XAtc", "select 1", &url]).output().unwrap().stdout, b"1\n");
    let (code, report) = check_update(&port);
    assert_eq!(code, Some(1));
    assert!(report.contains("a tunnel to prod"), "{report}");
    assert_eq!(check_update(server_port).0, Some(0));

    drop(tunnel);
    assert_eq!(check_update(&port).0, Some(0));
}
