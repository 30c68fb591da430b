//! Compares tagout with the real clients on generated configs. `ORACLE_CASES` sets the number of cases.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use fastrand::Rng;

use crate::support::require_program;
use crate::{TestEnv, resolve_target};

fn get_seeds() -> std::ops::Range<u64> {
    0..std::env::var("ORACLE_CASES").map_or(25, |count| count.parse().unwrap())
}

fn choose<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    rng.choice(choices).unwrap().clone()
}

/// Returns the result of `generate` or an empty string, with equal probability.
fn generate_optional(rng: &mut Rng, generate: impl FnOnce(&mut Rng) -> String) -> String {
    if rng.bool() { generate(rng) } else { String::new() }
}

/// Runs `line` in sh, and returns its stdout if it succeeds.
fn run_shell(env: &TestEnv, line: &str) -> Option<String> {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).env_clear().env("PATH", std::env::var("PATH").unwrap()).env("HOME", &env.home);
    let output = shell.current_dir(&env.project).stdin(Stdio::null()).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

fn generate_ssh_config(rng: &mut Rng, includes: &[String]) -> String {
    let patterns =
        ["web1", "web2", "db", "web*", "*", "w?b1", "!web2", "!db", "WEB1", "*.example.com", "h1.*"];
    let line = |rng: &mut Rng| {
        let separator = choose(rng, &[" ", "\t", "=", " = "]);
        let [first, second] = [(); 2].map(|()| choose(rng, &patterns));
        let name = choose(
            rng,
            &["h1.example.com", "H2.example.com", "%h.example.com", "\"192.0.2.1\"", "db # note"],
        );
        match rng.usize(..10) {
            0 | 1 => format!("{}{separator}{first} {second}", choose(rng, &["Host", "host"])),
            2 => format!("Host{separator}{first}"),
            3 => format!(
                "Match {} {first},{second}",
                choose(rng, &["host", "originalhost", "!host", "user ops host"])
            ),
            4 => choose(
                rng,
                &["Match all", "Match final", "Match canonical all", "Match user me", "# Host db"],
            )
            .to_owned(),
            5 if !includes.is_empty() => format!("Include{separator}{}", choose(rng, includes)),
            _ => format!("  {}{separator}{name}", choose(rng, &["HostName", "hostname"])),
        }
    };
    let mut lines: Vec<String> = (0..=rng.usize(..9)).map(|_| line(rng)).collect();
    lines.insert(0, format!("Host {}", choose(rng, &patterns)));
    lines.join(choose(rng, &["\n", "\r\n"])) + "\n"
}

/// `ssh -G` only prints its settings.
#[test]
fn host_name_matches_ssh() {
    if !require_program("ssh") {
        return;
    }
    let env = TestEnv::new();
    let directory = env.home.join("generated");
    let includes = ["a", "*", "?", "missing"].map(|name| format!("{}/{name}", directory.display()));
    for seed in get_seeds() {
        let rng = &mut Rng::with_seed(seed);
        let config = generate_ssh_config(rng, &includes);
        env.write_in_home(".ssh/config", &config);
        ["generated/a", "generated/b"]
            .iter()
            .for_each(|file| env.write_in_home(file, &generate_ssh_config(rng, &[])));
        for alias in ["web1", "web2", "db", "WEB1"] {
            let option = choose(rng, &["", "", "", "-oHostName=%h.example.com", "-o 'hostname other'"]);
            let destination = choose(rng, &["me@{}", "-l ops {}", "ssh://ops@{}:2222"]).replace("{}", alias);
            let printed =
                run_shell(&env, &format!("ssh -G -F ~/.ssh/config {option} {destination}")).unwrap();
            let expected = printed.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap();
            let name = resolve_target(&env, &format!("ssh {option} {destination} id")).unwrap().name.clone();
            let actual = name.trim_end_matches(')').rsplit('(').next().unwrap();
            assert_eq!(actual, expected, "seed {seed}: ssh {option} {destination}\n{config}");
        }
    }
}

/// Listeners on the same ports of three loopback addresses. Each reports the first packet that it gets.
struct Listeners {
    ports: Vec<u16>,
    packets: mpsc::Receiver<(String, Vec<u8>)>,
}

const ADDRESSES: [&str; 3] = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];

impl Listeners {
    fn start() -> Self {
        let (sender, packets) = mpsc::channel();
        let listen = |_| {
            let mut port = 0;
            for address in ADDRESSES {
                let (listener, sender) = (TcpListener::bind((address, port)).unwrap(), sender.clone());
                port = listener.local_addr().unwrap().port();
                std::thread::spawn(move || {
                    for mut stream in listener.incoming().flatten() {
                        let mut packet = [0; 1024];
                        let length = stream.read(&mut packet).unwrap_or_default();
                        sender.send((format!("{address}:{port}"), packet[..length].to_vec())).ok();
                    }
                });
            }
            port
        };
        Self { ports: (0..3).map(listen).collect(), packets }
    }
}

fn generate_kubeconfig(rng: &mut Rng, port: u16) -> String {
    let current = choose(rng, &["a", "b", ""]);
    let clusters = ["eu", "us"].map(|name| (name, format!("https://{}:{port}", choose(rng, &ADDRESSES))));
    let contexts = [choose(rng, &["a", "b"]), "c"]
        .map(|name| (name, choose(rng, &["eu", "us"]), choose(rng, &["", "shop", "pay"])));
    let clusters =
        clusters.map(|(name, server)| format!("- cluster:\n    server: {server}\n  name: {name}\n")).concat();
    let context = |(name, cluster, namespace)| {
        let namespace =
            if str::is_empty(namespace) { String::new() } else { format!("    namespace: {namespace}\n") };
        format!("- context:\n    cluster: {cluster}\n{namespace}  name: {name}\n")
    };
    let contexts = contexts.map(context).concat();
    let current = if current.is_empty() { "\"\"" } else { current };
    let text = format!(
        "apiVersion: v1\nclusters:\n{clusters}contexts:\n{contexts}current-context: {current}\nkind: Config\n"
    );
    match rng.usize(..4) {
        0 => text.replace("\n-", "\n -").replace("\n  ", "\n   "),
        1 => text.replace('\n', "\r\n"),
        _ => text,
    }
}

/// Some builds of kubectl request the server's version first, so every server address is on loopback.
#[test]
fn cluster_matches_kubectl() {
    if !require_program("kubectl") {
        return;
    }
    // The listener is dropped at once, so `port` is closed.
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let env = TestEnv::new();
    let mut compared_count = 0;
    for seed in get_seeds() {
        let rng = &mut Rng::with_seed(seed);
        for file in [".kube/config", ".kube/one", ".kube/two"] {
            env.write_in_home(file, &generate_kubeconfig(rng, port));
        }
        let list = choose(
            rng,
            &["", "~/.kube/one", "~/.kube/one:~/.kube/two", "~/.kube/none::~/.kube/two:~/.kube/config"],
        );
        let file = choose(rng, &["", "", "--kubeconfig ~/.kube/two"]);
        let context = choose(rng, &["", "", "--context a", "--context=c"]);
        let kubectl = format!("KUBECONFIG={} kubectl {file} {context}", list.replace('~', "$HOME"));
        let fields = "{.current-context}/{..namespace} {..server}";
        let Some(printed) =
            run_shell(&env, &format!("{kubectl} config view --minify -o 'jsonpath={fields}'"))
        else {
            continue;
        };
        let (context_and_namespace, server) = printed.split_once(" https://").unwrap();
        let expected = format!(
            "{} ({})",
            context_and_namespace.trim_end_matches('/'),
            server.split(':').next().unwrap()
        );
        assert_eq!(
            resolve_target(&env, &format!("{kubectl} get pods")).unwrap().name,
            expected,
            "seed {seed}: {kubectl}"
        );
        compared_count += 1;
    }
    println!("kubectl accepted {compared_count} of {} cases", get_seeds().end);
    assert!(compared_count > get_seeds().end / 3);
}

/// PGHOST and PGPORT are always set, so psql can reach nothing but the listeners.
fn generate_psql_command(rng: &mut Rng, ports: &[u16]) -> (String, String) {
    let host = |rng: &mut Rng| choose(rng, &ADDRESSES);
    let pairs = |rng: &mut Rng, separator: &str| {
        let [host, hostaddr] = [(); 2].map(|()| host(rng));
        let all = [
            format!("host={host}"),
            format!("hostaddr={hostaddr}"),
            format!("port={}", choose(rng, ports)),
            format!("dbname=d{}", rng.usize(..9)),
        ];
        let chosen: Vec<String> = all.into_iter().filter(|_| rng.usize(..3) == 0).collect();
        [vec!["application_name=x".to_owned()], chosen].concat().join(separator)
    };
    let service = format!("[one]\n{}\n[two]\n{}\n", pairs(rng, "\n"), pairs(rng, "\n"));
    let database = match rng.usize(..5) {
        0 => String::new(),
        1 => "named".to_owned(),
        2 => format!("'{} {}'", pairs(rng, " "), choose(rng, &["", "service=one", "dbname = q\\ r"])),
        3 => {
            let server = generate_optional(rng, |rng| host(rng).to_owned())
                + &generate_optional(rng, |rng| format!(":{}", choose(rng, ports)));
            format!(
                "'postgresql://{}{server}/{}?{}'",
                choose(rng, &["", "u@", "u:p%40@"]),
                choose(rng, &["", "in%5Furl"]),
                pairs(rng, "&")
            )
        }
        _ => {
            format!(
                "postgres://{}:{},{}:{}/many",
                host(rng),
                choose(rng, ports),
                host(rng),
                choose(rng, ports)
            )
        }
    };
    let variables = [
        format!(
            "PGSSLMODE=disable PGGSSENCMODE=disable PGUSER=me PGHOST={} PGPORT={}",
            host(rng),
            choose(rng, ports)
        ),
        generate_optional(rng, |_| "PGDATABASE=variable".to_owned()),
        if database.contains(',') {
            String::new()
        } else {
            generate_optional(rng, |_| "PGSERVICE=two".to_owned())
        },
    ];
    let flags = [
        generate_optional(rng, |rng| format!("-h {}", host(rng))),
        generate_optional(rng, |rng| format!("--port={}", choose(rng, ports))),
    ];
    let flag = if database.is_empty() { "" } else { choose(rng, &["", "-d"]) };
    (service, format!("{} psql -Xw -c 'SELECT 1' {} {flag} {database}", variables.join(" "), flags.join(" ")))
}

#[test]
fn database_matches_psql() {
    if !require_program("psql") {
        return;
    }
    let (env, listeners) = (TestEnv::new(), Listeners::start());
    for seed in get_seeds() {
        let (service, line) = generate_psql_command(&mut Rng::with_seed(seed), &listeners.ports);
        env.write_in_home(".pg_service.conf", &service);
        run_shell(&env, &line);
        let (server, packet) =
            listeners.packets.try_recv().unwrap_or_else(|_| panic!("no connection from {line}"));
        listeners.packets.try_iter().for_each(drop);
        let startup = String::from_utf8_lossy(&packet).into_owned();
        let database = startup.split('\0').skip_while(|word| *word != "database").nth(1).unwrap();
        let actual = resolve_target(&env, &line).unwrap();
        assert_eq!(actual.name, format!("{server}/{database}"), "seed {seed}: {line}\n{service}");
    }
}
