//! Loopback ports that a running process forwards.

use tagout::host::Process;
use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

const UPDATE: &str = "psql -h localhost -p 5433 app -c 'update orders set paid = true where id = 1'";

/// `lineage` is the listener's command line, then each ancestor's, separated by ` < `.
fn set_listener(env: &mut TestEnv, port: u16, lineage: &str) {
    let parse_process = |line: &str| {
        let (variables, argv): (Vec<&str>, Vec<&str>) =
            line.split(' ').partition(|word| word.starts_with("AWS_"));
        let variables = variables.iter().filter_map(|word| word.split_once('='));
        Process {
            argv: argv.into_iter().map(String::from).collect(),
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            cwd: None,
        }
    };
    env.listeners.insert(port, lineage.split(" < ").map(parse_process).collect());
}

#[test]
fn a_tunnel_to_a_guarded_target_guards_its_port() {
    let mut env = TestEnv::new();
    for lineage in [
        "ssh -fNL 5433:localhost:5432 prod",
        "/usr/bin/ssh -N -L 5433:db.prod.example.com:5432 devbox",
        "ssh: /home/dev/.ssh/sockets/dev@prod:22 [mux]",
        "kubectl --context eu-main port-forward svc/postgres 5433:5432",
        "kubectl port-forward -n production pod/db-0 5433:5432",
        "./cloud-sql-proxy --port 5433 acme-main:europe-west1:orders",
        "cloud_sql_proxy -instances=shop:us-east1:db-prod=tcp:5433",
        "flyctl proxy 5433:5432 -a shop-prod-db",
        "tsh proxy db --tunnel --port 5433 orders-prod",
        "socat TCP-LISTEN:5433,fork TCP:db.prod.example.com:5432",
        "cloudflared access tcp --hostname db.prod.example.com --url localhost:5433",
        "session-manager-plugin {} < aws ssm start-session --target i-1 --profile acme-main",
        "session-manager-plugin {} < AWS_PROFILE=acme-main /usr/bin/python3 /usr/bin/aws ssm start-session --target i-1",
        r#"session-manager-plugin {} < aws ssm start-session --parameters {"host":["db.prod.example.com"]}"#,
        "python3 -S /opt/sdk/lib/gcloud.py compute start-iap-tunnel db-1 5432 --project acme-main",
        "ssh -L 5433:localhost:5432 dev@192.0.2.7 < python3 /opt/sdk/lib/gcloud.py compute ssh db-prod-1",
        "python3 -Im azure.cli network bastion tunnel --resource-group shop-prod --port 5433",
    ] {
        set_listener(&mut env, 5433, lineage);
        assert_eq!(env.find_mismatch(Ask(Rule::PROD_WRITE), UPDATE), None, "{lineage}");
    }
}

#[test]
fn other_listeners_guard_nothing() {
    let mut env = TestEnv::new();
    for lineage in [
        "ssh -i ~/.ssh/prod-key -NL 5433:localhost:5432 devbox",
        "kubectl port-forward svc/postgres 5433:5432",
        "cloud-sql-proxy -c /home/dev/prod.json shop:europe-west1:db-dev",
        "python3 manage.py runserver 5433 --settings=shop.production < bash < sshd: dev@prod",
    ] {
        set_listener(&mut env, 5433, lineage);
        assert_eq!(env.find_mismatch(NoOpinion, UPDATE), None, "{lineage}");
    }
}

#[test]
fn every_client_of_the_port_is_guarded() {
    let mut env = TestEnv::new();
    for port in [5432, 6379, 9200] {
        set_listener(&mut env, port, "ssh -N prod");
    }
    for call in [
        "psql -h 127.0.0.1 app_test -c 'create index on a (b)'",
        "psql postgres://localhost/app -c 'insert into a values (1)'",
        "redis-cli set a 1",
        "curl -X PUT localhost:9200/orders",
        "DATABASE_URL=postgres://localhost:5432/app python manage.py migrate",
    ] {
        env.assert_verdict(Ask(Rule::PROD_WRITE), call);
    }
    for call in [
        "psql -h localhost app -c 'select 1'",
        "psql app -c 'insert into a values (1)'",
        "redis-cli -p 6380 set a 1",
        "ssh devbox redis-cli set a 1",
    ] {
        env.assert_verdict(NoOpinion, call);
    }
}
