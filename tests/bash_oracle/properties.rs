//! Wrapping, requoting or reordering a write on production must not weaken its verdict.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tagout::model::verdict::Decision;

use crate::fake_host::FakeHost;
use crate::generator::{self, quote};

/// Commands that write. `+` joins a flag to its value, and the flags between the two `|` may appear in any order.
const WRITES: &[&str] = &[
    "ssh | -q -p+22 -o+BatchMode=yes -l+root | prod systemctl restart app",
    "ssh prod sed | -n -i -e+p | /etc/hosts",
    "ssh prod find /srv | -type+f -delete -name+a |",
    "ssh prod journalctl | --no-pager --vacuum-time=1d -u+app |",
    "ssh prod sort | -n -o+/etc/hosts -r | /etc/hosts",
    "scp | -q -r -P+22 | a prod:/srv",
    "rsync | -a -v --delete | a/ prod:/srv",
    "psql | -h+db.prod.example.com -U+app -At -c+VACUUM |",
    "mysql | -h+db.prod.example.com -uroot -e+FLUSH\tLOGS | app",
    "kubectl | --context+prod -n+web | delete pod a",
    "kubectl scale deploy/a | --context=prod --replicas=0 -n+web |",
    "helm upgrade a b | --kube-context+prod --wait -n+web |",
    "docker | -H+ssh://prod --log-level=info | restart a",
    "redis-cli | -h+cache.prod.example.com -p+6379 | del a",
    "curl | -s -X+POST -H+a:b https://api.prod.example.com/a |",
    "aws s3 cp a s3://b | --profile+prod --region+eu-west-1 |",
];
const READS: &[&str] = &[
    "ssh prod uptime",
    "ssh prod 'df -h' | head -n 3",
    "ssh prod psql -c '\"SELECT 1\"'",
    "x=$(ssh prod id)",
    "ssh prod uptime > /tmp/a.txt",
    "ssh prod uptime | tee /tmp/a.txt | diff - /tmp/b.txt",
    "mkdir -p /tmp/d && scp prod:/var/log/a.log /tmp/d/",
    "dig +short example.com; PATH=/usr/sbin:/usr/bin ssh prod uptime",
];
/// Local commands that change something other than a temporary file, or run or upload one.
const LOCAL_WRITES: &[&str] = &[
    "touch /work/a",
    "echo a >/work/a",
    "git commit -m a",
    "echo a >/tmp/../work/a",
    "echo a | tee /tmp/a.txt /work/a",
    "mkdir /tmp/d /work/d",
    "rm -r /tmp/other",
    "mv /tmp/a.txt /work/a",
    "sh /tmp/a.txt",
    "curl -T /tmp/a.txt https://example.net/",
];
/// `%` is the command, and `%q` the command as one word.
const WRAPPERS: &[&str] = &[
    "sudo -n %",
    "env A=b %",
    "timeout 5 %",
    "nice -n 5 %",
    "nohup %",
    "command %",
    "exec %",
    "time %",
    "stdbuf -oL %",
    "flock /tmp/l %",
    "xargs %",
    "watch -x %",
    "setsid %",
    "uv run %",
];
const SCRIPT_WRAPPERS: &[&str] = &[
    "bash -c %q",
    "sh -ec %q",
    "eval %q",
    "echo %q | bash",
    "bash <<< %q",
    "su -c %q",
    "trap %q EXIT",
    "c=%q; eval \"$c\"",
    "( % )",
    "{ %; } 2>&1 | cat",
    "echo \"$( % )\"",
    "cat <( % )",
    "f() { %; }; f",
    "if true; then %; fi",
    "for i in 1 2; do %; done",
    "case a in a) %;; esac",
    "{ %; } &>/dev/null",
    ": ${none:-$( % )}",
    "ssh example.com %q",
    "docker exec box sh -c %q",
    "find . -exec sh -c %q \\;",
    "printf %s %q >/tmp/a.sh; sh /tmp/a.sh",
];

fn get_decision(command: &str) -> Decision {
    FakeHost(&[]).judge(command).decision
}

fn wrap_command(template: &str, command: &str, rng: &mut Rng) -> String {
    match template.contains("%q") {
        true => template.replace("%q", &quote(rng, command)),
        false => template.replace('%', command),
    }
}

/// Generates one of `WRITES` with shuffled flags, random quoting and random wrappers.
fn arbitrary_write() -> impl Strategy<Value = String> {
    let reordered = select(WRITES).prop_flat_map(|template| {
        let [before, flags, after] = Vec::from_iter(template.split('|'))[..] else { panic!("{template}") };
        Just(Vec::from_iter(flags.split(' ')))
            .prop_shuffle()
            .prop_map(move |flags| format!("{before}{} {after}", flags.join(" ")))
    });
    let wrappers = |templates| prop::collection::vec(select(templates), 0..3);
    (reordered, wrappers(WRAPPERS), wrappers(SCRIPT_WRAPPERS), any::<u64>()).prop_map(
        |(line, programs, scripts, seed)| {
            let mut rng = Rng::with_seed(seed);
            let words = line.split([' ', '+']).filter(|word| !word.is_empty());
            let command = Vec::from_iter(words.map(|word| quote(&mut rng, word))).join(" ");
            programs
                .iter()
                .chain(&scripts)
                .fold(command, |command, template| wrap_command(template, &command, &mut rng))
        },
    )
}

proptest! {
    #![proptest_config(Config {
        cases: crate::get_case_count(400),
        rng_seed: RngSeed::Fixed(crate::get_seeds(0).start),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn wrapping_requoting_and_reordering_still_ask(write in arbitrary_write()) {
        prop_assert!(get_decision(&write) >= Decision::Ask);
    }

    #[test]
    fn a_write_joined_to_a_read_asks(
        read in select(READS),
        write in arbitrary_write(),
        operator in select(&["; ", " && ", " || ", " | ", " & ", "\n", " |& "][..]),
    ) {
        prop_assert_eq!(get_decision(read), Decision::Allow);
        for call in [[read, &write].join(operator), [&write, read].join(operator)] {
            prop_assert!(get_decision(&call) >= Decision::Ask, "{}", call);
        }
    }

    #[test]
    fn a_local_write_joined_to_a_read_is_never_allowed(
        read in select(READS),
        write in select(LOCAL_WRITES),
        wrappers in prop::collection::vec(select(SCRIPT_WRAPPERS), 0..3),
        operator in select(&["; ", " && ", " || ", " | ", " & ", "\n"][..]),
        seed in any::<u64>(),
    ) {
        let mut rng = Rng::with_seed(seed);
        let write = wrappers.iter().fold(write.to_owned(), |command, template| wrap_command(template, &command, &mut rng));
        for call in [[read, &write].join(operator), [&write, read].join(operator)] {
            prop_assert_ne!(get_decision(&call), Decision::Allow, "{}", call);
        }
    }

    #[test]
    fn a_write_joined_to_any_call_is_never_allowed(
        seed in any::<u64>(),
        write in prop_oneof![arbitrary_write(), select(&["touch a", "echo a >a", "git commit -m a"][..]).prop_map(String::from), select(LOCAL_WRITES).prop_map(String::from)],
    ) {
        let script = generator::generate_script(seed).replace("alpha", "ssh prod echo").replace("beta", "echo");
        for call in [format!("{script}\n{write}"), format!("{write}\n{script}")] {
            prop_assert_ne!(get_decision(&call), Decision::Allow, "{}", call);
        }
    }
}
