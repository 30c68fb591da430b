use tagout::model::target::TargetClass::{
    self, Ephemeral, Guarded, Local, Remote, Unguarded, Unresolved, Verified,
};

use crate::{TestEnv, resolve_target};

const USER_CONFIG: &str = ".config/tagout/config.toml";

/// Asserts each command's class twice: with `files` as given, and with a byte-order mark and CRLF line
/// endings.
#[track_caller]
pub fn assert_target_classes(files: &[(&str, &str)], cases: &[(&str, TargetClass)]) {
    let env = TestEnv::new();
    for (bom, line_end) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
        for (path, text) in files {
            env.write_in_home(path, &format!("{bom}{}", text.replace('\n', line_end)));
        }
        for (command, expected) in cases {
            let actual = resolve_target(&env, command);
            assert_eq!(
                actual.as_ref().map_or(Local, |target| target.class),
                *expected,
                "{command}: {actual:?}"
            );
        }
    }
}

#[test]
fn ssh_aliases_guard_in_both_directions() {
    let ssh = "Host live\n\tHOSTNAME=198.51.100.5\nHost other\n hostname \"198.51.100.5\"\n\
               Host shop-prod\n HostName gate.example.com\n Port 2201\n LocalForward 15432 localhost:5432\n\
               Host shop-dev\n HostName gate.example.com\n Port 2202\n\
               Host tunnel-prod\n HostName localhost\n Port 2222\n\
               Host code-prod\n HostName git.example.com\n User git\n\
               Include \"mes hôtes/*\"\n";
    let files = [
        (USER_CONFIG, "[environments.live]\nhosts = ['live', 'app-?']\n"),
        (".ssh/config", &format!("Host app-*\n HostName %h.corp.example.com\n{ssh}")[..]),
        (".ssh/mes hôtes/a", "Host hidden\n HostName 198.51.100.5\n"),
    ];
    assert_target_classes(
        &files,
        &[
            ("ssh 198.51.100.5 id", Verified),
            ("ssh other id", Verified),
            ("psql -h 198.51.100.5 -c 'SELECT 1'", Verified),
            ("curl app-1.corp.example.com", Guarded),
            ("ssh gate.example.com id", Verified),
            ("ssh shop-dev id", Remote),
            ("psql -h localhost -p 15432 -c 'SELECT 1'", Guarded),
            ("ssh -p 2222 localhost id", Guarded),
            ("ssh localhost id", Local),
            ("curl https://git.example.com", Remote),
        ],
    );
}

#[test]
fn match_exec_resolves_both_branches_without_running() {
    let env = TestEnv::new();
    let marker = env.home.join("marker");
    let config =
        format!("Match originalhost box exec \"touch {}\"\n HostName 203.0.113.10\n", marker.display());
    env.write_in_home(".ssh/config", &config);
    assert_eq!(resolve_target(&env, "ssh box id").unwrap().class, Guarded);
    assert_eq!(resolve_target(&env, "ssh another id").unwrap().class, Remote);
    assert!(!marker.exists());
}

#[test]
fn invalid_client_config_asks() {
    for broken in ["Host \"open\n", "HostName\n", "Include config config config\n"] {
        assert_target_classes(
            &[(".ssh/config", broken)],
            &[("ssh box id", Unresolved), ("ssh prod id", Guarded)],
        );
    }
    let cases = [("kubectl get pods", Unresolved), ("kubectl --context eu-main get pods", Guarded)];
    assert_target_classes(&[(".kube/config", "contexts: [\n")], &cases);

    let env = TestEnv::new();
    for (file, command) in [
        (".aws/config", "aws s3 cp a s3://b"),
        (".config/gcloud/active_config", "gcloud run deploy api"),
        (".azure/azureProfile.json", "az vm restart -n a"),
        (".docker/config.json", "docker restart api"),
        ("app/.terraform/environment", "terraform apply"),
        ("app/hosts", "ansible-playbook -i hosts site.yml"),
    ] {
        assert_eq!(env.judge(command).reason(), "");
        let is_parsed = file.ends_with("json") || file.ends_with("hosts");
        env.write_in_home(file, &if is_parsed { "{\"a\": [".to_owned() } else { "#".repeat(5 << 20) });
        assert!(env.judge(command).reason().contains(file), "{:?}", env.judge(command));
    }
}

#[test]
fn playbook_targets_hosts_of_its_plays() {
    let files = [
        ("app/hosts", "[web]\nweb.example.com\n[db]\n203.0.113.10\n"),
        ("app/web.yml", "- hosts: web\n  tasks: []\n"),
        ("app/plays/db.yml", "- hosts: [web, db]\n"),
        ("app/site.yml", "- import_playbook: web.yml\n- import_playbook: plays/db.yml\n"),
        ("app/dynamic.yml", "- hosts: web:production\n"),
        ("app/chosen.yml", "- hosts: web\n- hosts: '{{ group }}'\n"),
        ("app/delegates.yml", "- hosts: web\n  tasks:\n  - delegate_to: db\n"),
        ("app/loop.yml", "- hosts: web\n- import_playbook: loop.yml\n"),
    ];
    assert_target_classes(
        &files,
        &[
            ("ansible-playbook -i hosts web.yml -e a=b", Remote),
            ("ansible-playbook -i hosts site.yml", Guarded),
            ("ansible-playbook -i hosts site.yml --limit web", Remote),
            ("ansible-playbook dynamic.yml", Guarded),
            ("ansible-playbook -i hosts chosen.yml", Guarded),
            ("ansible-playbook -i hosts delegates.yml", Guarded),
            ("ansible-playbook -i hosts loop.yml", Remote),
            ("ansible-playbook -i hosts web.yml missing.yml", Guarded),
        ],
    );
}

#[test]
fn all_namespaces_includes_guarded_namespace() {
    let config = "[environments.live]\nkube_contexts = ['kind-dev/shop']\n";
    let cases = [
        ("kubectl delete pods --all", Local),
        ("kubectl delete pods --all -A", Verified),
        ("kubectl label pods --all --all-namespaces a=b -n other", Verified),
        ("kubectl --context eu-main delete pods --all -A", Remote),
    ];
    assert_target_classes(&[(USER_CONFIG, config)], &cases);
}

#[test]
fn rails_reads_its_database_file() {
    let text = "default: &default\n  pool: <%= ENV.fetch('THREADS') { 5 } %>\n  host: 203.0.113.10\n\
                development:\n  <<: *default\n  database: app\n\
                demo:\n  primary:\n    host: localhost\n    port: 6543\n\
                test:\n  host: db\n  database: app_test\n";
    let cases = [
        ("rails db:migrate", Guarded),
        ("RAILS_ENV=demo rails db:migrate", Guarded),
        ("RAILS_ENV=test rails db:reset", Ephemeral),
    ];
    assert_target_classes(&[("app/config/database.yml", text), ("app/.env", "")], &cases);
}

#[test]
fn environment_lists_and_production_words_classify_targets() {
    let config = "[environments.live]\nhosts = ['live-*', '2001:db8:1::/48', '192.0.2.7']\ndatabases = ['shared.example.com/shop', 'ledger']\n\
                  [environments.dev]\nguarded = false\nhosts = ['prod-sandbox', '192.0.2.0/24']\ndatabases = ['copy_prod']\n";
    assert_target_classes(
        &[(USER_CONFIG, config), (".ssh/config", "Host *\n User me\nHost *.corp.example.com\n Port 22\n")],
        &[
            ("ssh live-1 id", Verified),
            ("ssh live-1.someone-else.example id", Guarded),
            ("ssh prod.someone-else.example id", Guarded),
            ("ssh prod.corp.example.com id", Verified),
            ("ssh 2001:db8:1::9 id", Verified),
            ("ssh 192.0.2.7 id", Verified),
            ("ssh 192.0.2.8 id", Unguarded),
            ("ssh prod-sandbox id", Unguarded),
            ("psql -h shared.example.com shop -c 'SELECT 1'", Verified),
            ("psql -h shared.example.com blog -c 'SELECT 1'", Remote),
            ("psql -h shared.example.com -d \"$DB\" -c 'SELECT 1'", Guarded),
            ("psql -h someone-else.example ledger -c 'SELECT 1'", Guarded),
            ("psql copy_prod -c 'SELECT 1'", Unguarded),
            ("psql -h db.prod.example.com copy_prod -c 'SELECT 1'", Guarded),
        ],
    );
}

#[test]
fn contexts_on_same_cluster_guard_each_other() {
    let kubeconfig = "\
current-context: admin  # by hand
clusters:
  - {name: a, cluster: {server: 'https://a.example.com'}}
  - {name: a-again, cluster: {server: 'https://A.example.com:443/'}}
  - {name: b, cluster: {server: 'https://b.example.com'}}
contexts:
  - {name: eu-main, context: {cluster: a}}
  - {name: admin, context: {cluster: a-again}}
  - {name: shop-prod, context: {cluster: b, namespace: shop}}
  - {name: team, context: {cluster: b, namespace: play}}
  - {name: ops, context: {cluster: b, namespace: production}}
";
    assert_target_classes(
        &[
            (".kube/config", kubeconfig),
            (USER_CONFIG, "[environments.live]\nkube_contexts = ['eu-main', 'team/pay']\n"),
        ],
        &[
            ("kubectl get pods", Verified),
            ("kubectl --context team get pods", Remote),
            ("kubectl --context team -n shop get pods", Verified),
            ("kubectl --context team -n pay get pods", Verified),
            ("kubectl --context team -n \"$NS\" get pods", Guarded),
            ("kubectl --context ops get pods", Verified),
        ],
    );
}

#[test]
fn mysql_option_files_supply_missing_arguments() {
    let options = (".my.cnf", "[client]\nport=3307\ndatabase=shop_production\n");
    let on_shop = "mysql -h db.example.com shop -e 'SELECT 1'";
    assert_target_classes(
        &[options],
        &[("mysql -h db.example.com -e 'SELECT 1'", Guarded), (on_shop, Remote)],
    );
    let config = (USER_CONFIG, "[environments.live]\ndatabases = ['db.example.com:3307']\n");
    assert_target_classes(&[options, config], &[(on_shop, Verified)]);
}

#[test]
fn mysql_option_groups_select_host() {
    assert_target_classes(
        &[(
            ".my.cnf",
            "[mysqld]\nhost=x\n[Client]\nHost = \"db.prod.example.com\" # live\n[client_dev]\nhost=devbox\n",
        )],
        &[
            ("mysql -e 'SELECT 1'", Verified),
            ("MYSQL_HOST=localhost mysql -e 'SELECT 1'", Verified),
            ("mysql -h localhost -e 'SELECT 1'", Local),
            ("mysql --defaults-group-suffix=_dev -e 'SELECT 1'", Unguarded),
            ("docker exec db mysql -e 'SELECT 1'", Local),
        ],
    );
}

#[test]
fn docker_context_selects_engine() {
    // The directory is the SHA-256 of `far`.
    let meta =
        ".docker/contexts/meta/512eea46ceb3921dff4363c7069d89d4964d1d9fccaa0f411851a7aa60a5c868/meta.json";
    assert_target_classes(
        &[
            (".docker/config.json", r#"{"currentContext": "far"}"#),
            (meta, r#"{"Endpoints": {"docker": {"Host": "ssh://web1"}}}"#),
        ],
        &[
            ("docker ps", Verified),
            ("docker --context default ps", Local),
            ("docker -H unix:///x.sock ps", Local),
        ],
    );
}

#[test]
fn cloud_config_selects_default_account() {
    let aws = "[default]\nsso_account_id = 1\n[profile acme-main]\nsso_account_id = 1\n[profile lab]\nrole_arn = arn:aws:iam::2:role/x\n";
    let azure = r#"{"subscriptions": [{"id": "1-a", "name": "Shop Production", "isDefault": true}, {"id": "2-b", "name": "Lab"}]}"#;
    assert_target_classes(
        &[
            (".aws/config", aws),
            (".config/gcloud/active_config", "work\n"),
            (".config/gcloud/configurations/config_work", "[core]\nproject = acme-main\n"),
            (".azure/azureProfile.json", azure),
        ],
        &[
            ("aws s3 ls", Verified),
            ("aws --profile lab s3 ls", Remote),
            ("gcloud compute instances list", Verified),
            ("gcloud --project lab compute instances list", Remote),
            ("az vm list", Verified),
            ("az vm list --subscription 1-A", Verified),
            ("az vm list --subscription 2-b", Remote),
        ],
    );
}

#[test]
fn selected_workspace_or_stack_is_resolved() {
    assert_target_classes(
        &[
            ("app/.terraform/environment", "production"),
            ("app/Pulumi.yaml", "name: shop\n"),
            (".pulumi/workspaces/shop-0a1b-workspace.json", r#"{"stack": "acme/prod"}"#),
        ],
        &[
            ("terraform apply", Guarded),
            ("terraform workspace select dev && terraform apply", Remote),
            ("TF_WORKSPACE=dev terraform apply", Remote),
            ("pulumi up", Guarded),
            ("pulumi up -s dev", Remote),
        ],
    );
}

#[test]
fn ansible_patterns_select_inventory_hosts() {
    let ini = "[web]\nw[01:02] ansible_host=203.0.113.10\n[lab]\nl1\n[db]\nd1\n[production:children]\ndb\n";
    let yaml = "all:\n  children:\n    web:\n      hosts:\n        w01: {ansible_host: 203.0.113.10}\n    lab:\n      hosts:\n        l1:\n    \
                production:\n      children:\n        db:\n          hosts:\n            d1:\n";
    for inventory in [ini, yaml] {
        assert_target_classes(
            &[("app/ansible.cfg", "[defaults]\ninventory = machines\n"), ("app/machines", inventory)],
            &[
                ("ansible web -m ping", Guarded),
                ("ansible w01 -m ping", Guarded),
                ("ansible d1 -m ping", Guarded),
                ("ansible lab -m ping", Remote),
                ("ansible 'all:!web:!db' -m ping", Remote),
                ("ansible-playbook site.yml", Guarded),
                ("ansible-playbook site.yml -l lab", Remote),
            ],
        );
    }
}

#[test]
fn framework_env_files_select_database() {
    let live = "HOST=203.0.113.10\nexport DATABASE_URL=\"postgres://app@${HOST}/app\"\n";
    assert_target_classes(
        &[("app/.env", live)],
        &[
            ("npx prisma migrate deploy", Guarded),
            ("DATABASE_URL=postgres://localhost/app npx prisma migrate deploy", Local),
            ("RAILS_ENV=test bin/rails db:reset", Guarded),
        ],
    );
    assert_target_classes(
        &[
            ("app/.env", "DB_HOST=203.0.113.10\nDB_DATABASE=app\n"),
            ("app/.env.testing", "DB_DATABASE=scratch\n"),
        ],
        &[("php artisan migrate:fresh --env=testing", Ephemeral), ("php artisan migrate", Guarded)],
    );
    assert_target_classes(&[("app/.env", "APP_ENV=production\n")], &[("php artisan migrate", Guarded)]);
}

#[test]
fn password_is_omitted_from_target() {
    let env = TestEnv::new();
    for client in [
        "psql postgres://app:canary@db.prod.example.com/app -c 'SELECT 1'",
        "psql 'postgres://app:canary/x@db.prod.example.com/app' -c 'SELECT 1'",
        "psql 'host=db.prod.example.com password=canary' -c 'SELECT 1'",
        r#"ansible-playbook x.yml -e 'env=production password=canary-prod'"#,
        r#"ansible-playbook x.yml -e '{"env": "production", "password": "canary"}'"#,
        "mysql -pcanary -h db.prod.example.com -e 'SELECT 1'",
        "curl https://app:canary@api.prod.example.com/?key=canary",
        "DATABASE_URL='app:canary@tcp(db.prod.example.com:3306)/app' npx prisma migrate deploy",
        "DATABASE_URL='Host=db.prod.example.com;Password=canary' npx prisma migrate deploy",
    ] {
        let actual = resolve_target(&env, client).unwrap();
        let arguments = actual.connection.as_ref().map(|connection| &connection.arguments);
        assert!(actual.class.is_guarded(), "{client}");
        assert!(
            !format!("{} {} {arguments:?}", actual.name, actual.resolution).contains("canary"),
            "{actual:?}"
        );
    }
}
