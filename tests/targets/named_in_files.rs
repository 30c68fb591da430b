//! Targets and commands that a file names: manifests, deploy configs, git aliases, bind mounts and Ansible roles.

use tagout::model::rule::Rule;
use tagout::model::target::TargetClass::{Guarded, Local, Remote, Verified};

use crate::TestEnv;
use crate::files::assert_target_classes;
use crate::support::expectation::Expectation::{Ask, Pass};

#[test]
fn manifest_namespaces_guard_but_never_verify() {
    let files = [
        (
            "app/m/a.yaml",
            "kind: Job\nmetadata: {namespace: dev}\n--- # next\nkind: Job\nmetadata:\n  namespace: production\n",
        ),
        ("app/m/dev/a.yml", "kind: ConfigMap\nmetadata: {namespace: dev}\ndata: {namespace: production}\n"),
        (
            "app/m/dev/deep/b.json",
            r#"{"kind": "Job"} {"items": [{"kind": "Namespace", "metadata": {"name": "prod"}}]}"#,
        ),
        ("app/template.yaml", "kind: Job\nmetadata:\n  namespace: ${NS}\n"),
        ("app/o/live/kustomization.yaml", "namespace: production\n"),
        ("app/o/base/kustomization.yml", "resources: [../../m/a.yaml, ../base]\n"),
        ("app/o/eu/Kustomization", "resources: [../base]\n"),
        ("app/o/dev/kustomization.yaml", "namespace: dev\nresources: [../base]\n"),
    ];
    let heredoc = "<<EOF\nkind: Job\nmetadata:\n  name: job-$RANDOM\n  namespace: production\nEOF\n";
    assert_target_classes(
        &files,
        &[
            ("kubectl apply -f m/a.yaml", Guarded),
            ("kubectl get -f m/a.yaml", Guarded),
            ("kubectl --context eu-main get -f m/dev", Verified),
            ("kubectl apply -f m/*.yaml", Guarded),
            ("kubectl delete -f m/dev,m", Guarded),
            ("kubectl apply -n dev -f m", Local),
            ("kubectl apply -f m/dev", Local),
            ("kubectl apply -n dev -Rf m/dev", Guarded),
            ("kubectl apply -f missing.yaml -f https://example.com/m/a.yaml", Local),
            ("kubectl logs -f m", Local),
            ("kubectl apply -k o/live", Guarded),
            ("kubectl apply -k o/eu", Guarded),
            ("kubectl apply -k o/dev", Local),
            ("(cd o/live && kustomize build) | kubectl apply -f -", Guarded),
            ("kubectl apply -f <(kubectl kustomize o/eu)", Guarded),
            ("kustomize build o/dev | kubectl apply -f -", Local),
            ("cat m/a.yaml | kubectl apply -f -", Guarded),
            ("sed 's/production/dev/' m/a.yaml | kubectl apply -f -", Local),
            ("sed \"s/TAG/$TAG/\" m/a.yaml | kubectl apply -f -", Guarded),
            ("export NS=production; envsubst < template.yaml | kubectl apply -f -", Guarded),
            ("export NS=dev; envsubst < template.yaml | kubectl apply -f -", Local),
            ("kubectl create cm a -n production --dry-run=client -o yaml | kubectl apply -f -", Guarded),
            (&format!("kubectl apply -f - {heredoc}"), Guarded),
            (&format!("mkdir new; cat > new/a.yaml {heredoc}kubectl apply -f new"), Guarded),
            ("cp m/dev/a.yml m/a.yaml; kubectl apply -f m/a.yaml", Local),
        ],
    );
}

#[test]
fn deploy_tools_take_their_default_target_from_a_file() {
    let files = [
        ("app/fly.toml", "app = 'shop-prod'\n[[vm]]\ncpus = 1\n"),
        ("app/fly.other.toml", "app = 'shop-staging'\n"),
        ("app/.firebaserc", r#"{"projects": {"default": "shop-prod", "a": "shop-dev", "b": "shop-prod"}}"#),
        ("app/wrangler.jsonc", "{\n// The worker\n\"name\": \"api-prod\",\n}"),
        ("app/supabase/.temp/project-ref", "abcdefgh"),
        (".config/tagout/config.toml", "[environments.live]\ncloud_accounts = ['abcdefgh']\n"),
        ("app/config/deploy.yml", "servers:\n  web:\n    hosts: [web.prod.example.com]\n"),
        ("app/samconfig.toml", "version = 0.1\n[default.deploy.parameters]\nstack_name = 'shop-prod'\n"),
        ("app/serverless.yml", "provider:\n  stage: prod\n  role: !GetAtt Role.Arn\n"),
        ("app/.elasticbeanstalk/config.yml", "branch-defaults:\n  feature/x:\n    environment: shop-prod\n"),
    ];
    assert_target_classes(
        &files,
        &[
            ("fly deploy", Guarded),
            ("cd src; fly secrets set A=1 -c ..", Guarded),
            ("fly deploy -c fly.other.toml", Remote),
            ("FLY_APP=shop-dev fly deploy", Remote),
            ("cd ..; fly deploy app", Guarded),
            ("fly auth login", Remote),
            ("cd src; firebase deploy", Guarded),
            ("firebase deploy -P a", Remote),
            ("firebase deploy -P b", Guarded),
            ("firebase use a && firebase deploy", Remote),
            ("npx wrangler deploy", Guarded),
            ("npx wrangler deploy -e staging", Remote),
            ("supabase db push", Guarded),
            ("supabase db push --local", Remote),
            ("kamal deploy", Guarded),
            ("kamal deploy -d staging", Remote),
            ("sam deploy", Guarded),
            ("sam deploy --config-env dev", Remote),
            ("sls deploy", Guarded),
            ("sls deploy --stage dev", Remote),
            ("eb deploy", Guarded),
            ("eb deploy shop-dev", Remote),
        ],
    );
}

#[test]
fn firebase_uses_the_saved_alias() {
    let env = TestEnv::new();
    env.write(".firebaserc", r#"{"projects": {"default": "shop-prod", "a": "shop-dev"}}"#);
    let settings = format!(r#"{{"activeProjects": {{"{}": "a"}}}}"#, env.project.display());
    env.write_in_home(".config/configstore/firebase-tools.json", &settings);
    env.assert_verdict(Pass, "firebase deploy");
}

#[test]
fn roles_and_included_tasks_delegate() {
    let files = [
        ("app/hosts", "[web]\nweb.example.com\n[db]\ndb.prod.example.com\n"),
        ("app/ansible.cfg", "[defaults]\ninventory = hosts\nroles_path = shared\n"),
        ("app/direct.yml", "- hosts: web\n  roles: [{role: migrate}]\n"),
        ("app/nested.yml", "- hosts: web\n  tasks:\n  - ansible.builtin.include_role: {name: outer}\n"),
        ("app/local.yml", "- hosts: web\n  roles: [notify, missing]\n"),
        ("app/roles/migrate/tasks/main.yml", "- include_tasks: '{{ os }}.yml'\n"),
        ("app/roles/migrate/tasks/debian.yml", "- delegate_to: \"{{ groups['db'][0] }}\"\n"),
        ("app/shared/outer/meta/main.yml", "dependencies: [outer, migrate]\n"),
        (
            "app/roles/notify/tasks/main.yml",
            "- delegate_to: localhost\n- delegate_to: '{{ groups.web | first }}'\n",
        ),
        ("app/roles/notify/tasks/unused.yml", "- delegate_to: db.prod.example.com\n"),
    ];
    assert_target_classes(
        &files,
        &[
            ("ansible-playbook direct.yml --limit web", Guarded),
            ("ansible-playbook nested.yml", Guarded),
            ("ansible-playbook local.yml", Remote),
        ],
    );
}

#[test]
fn git_aliases_are_expanded() {
    let env = TestEnv::new();
    let aliases = "[alias]\nrh = reset --hard\nagain = rh\nloop = !git loop\nst = status -sb\nstage = reset --hard\n\
                   drop = \"!f() { git checkout -- $1; }; f\"\n";
    let config = std::fs::read_to_string(env.project.join(".git/config")).unwrap();
    env.write(".git/config", config + aliases);
    env.assert_verdict(Pass, "git status; git stage src; git bisect log; git --version");
    assert_eq!(env.git_run_count(), 0);
    for command in [
        "git rh",
        "git RH -q HEAD",
        "git again",
        "cd ..; git -C app rh",
        "cd notes; git drop src/main.py",
        "git -c alias.x='reset --hard' x",
        "git config alias.x 'reset --hard' && git x",
    ] {
        env.assert_verdict(Ask(Rule::GIT_DISCARD), command);
    }
    for command in [
        "git st",
        "git loop",
        "git lfs pull",
        "git -C ../clean rh",
        "git drop README.md",
        "git -c alias.rh=log rh",
    ] {
        env.assert_verdict(Pass, command);
    }
}

#[test]
fn changes_under_a_writable_bind_mount_are_local() {
    let env = TestEnv::new();
    let expected_rule = env.judge("rm -rf notes").findings.first().unwrap().rule;
    for command in [
        "docker run -v \"$PWD\":/w alpine rm -rf /w/notes",
        "docker run -v ./notes:/tmp/w/n:z alpine rm -rf /tmp/w",
        "docker compose run -v .:/w web sh -c 'cd /w/notes && rm -rf *'",
        "podman run --mount type=bind,src=$PWD,dst=/w -w /w alpine rm -rf notes",
    ] {
        env.assert_verdict(Ask(expected_rule), command);
    }
    for command in [
        "docker run -v $PWD:/w:ro alpine rm -rf /w/notes",
        "docker run --mount type=bind,src=$PWD,dst=/w,readonly alpine rm -rf /w/notes",
        "docker run -v $PWD:/w -v /w/notes alpine rm -rf /w/notes",
        "docker run -v cache:/w alpine rm -rf /w/notes",
        "docker run -v $PWD:/w alpine rm -rf /work/notes notes",
        "docker run -v $PWD:/w -w /w node sh -c 'rm -rf node_modules dist && npm ci > build.log'",
        "docker -H ssh://devbox run -v $PWD:/w alpine rm -rf /w/notes",
    ] {
        env.assert_verdict(Pass, command);
    }
}
