//! Clusters and roles that are guarded because of their cloud account.

use tagout::model::target::TargetClass::{Guarded, Remote, Unguarded, Verified};

use crate::files::assert_target_classes;

const AWS_CONFIG: (&str, &str) = (
    ".aws/config",
    "[profile acme-main]\nsso_account_id = 111122223333\n[profile admin]\nsso_account_id = 111122223333\n[profile dev]\nsso_account_id = 444455556666\n",
);
const GUARDED_ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/shop";

/// Returns a kubeconfig in kubectl's layout. Each of `contexts` is a name, a cluster, and the YAML of a user.
fn format_kubeconfig(contexts: &[(&str, &str, &str)]) -> String {
    let [mut clusters, mut entries, mut users] = [const { String::new() }; 3];
    for (index, (name, cluster, user)) in contexts.iter().enumerate() {
        clusters += &format!("- cluster:\n    server: https://k{index}.example.com\n  name: {cluster}\n");
        entries += &format!("- context:\n    cluster: {cluster}\n    user: u{index}\n  name: {name}\n");
        users += &format!("- name: u{index}\n  user:\n    {user}\n");
    }
    format!("clusters:\n{clusters}contexts:\n{entries}users:\n{users}")
}

#[test]
fn a_cluster_is_guarded_by_its_account() {
    let kubeconfig = format_kubeconfig(&[
        ("by-arn", GUARDED_ARN, "token: x"),
        ("other-arn", "arn:aws:eks:eu-west-1:444455556666:cluster/shop", "token: x"),
        ("by-gke", "gke_acme-main_europe-west1_shop", "token: x"),
        ("other-gke", "gke_acme-dev_europe-west1_acme-main", "token: x"),
        ("by-variable", "a", "exec: {command: aws, env: [{name: AWS_PROFILE, value: acme-main}]}"),
        (
            "by-sibling",
            "b",
            "exec: {command: /usr/bin/aws, args: [--profile=admin, eks, get-token], env: null}",
        ),
        (
            "by-role",
            "c",
            "exec: {command: aws-iam-authenticator, args: [token, -r, 'arn:aws:iam::111122223333:role/k']}",
        ),
        ("by-vault", "d", "exec: {command: aws-vault, args: [exec, acme-main, --, aws, eks, get-token]}"),
        ("other-profile", "e", "exec: {command: aws, args: [--profile, dev]}"),
        ("ambient", "f", "exec: {command: aws}"),
        ("sandbox", "gke_acme-main_europe-west1_sandbox", "token: x"),
    ]);
    let user_config = "[environments.prod]\ncloud_accounts = ['acme-main']\n[environments.dev]\nkube_contexts = ['sandbox']\nguarded = false\n";
    assert_target_classes(
        &[AWS_CONFIG, (".kube/config", &kubeconfig), (".config/tagout/config.toml", user_config)],
        &[
            ("kubectl --context by-arn get pods", Verified),
            ("kubectl --context other-arn get pods", Remote),
            ("kubectl --context by-gke get pods", Verified),
            ("kubectl --context other-gke get pods", Remote),
            ("kubectl --context by-variable get pods", Verified),
            ("kubectl --context by-sibling get pods", Verified),
            ("kubectl --context by-role get pods", Verified),
            ("kubectl --context by-vault get pods", Verified),
            ("kubectl --context other-profile get pods", Remote),
            ("kubectl --context ambient get pods", Remote),
            ("AWS_PROFILE=acme-main kubectl --context ambient get pods", Verified),
            ("kubectl --context sandbox get pods", Unguarded),
        ],
    );
}

#[test]
fn a_login_by_cluster_name_selects_its_existing_context() {
    let kubeconfig = format_kubeconfig(&[
        (GUARDED_ARN, GUARDED_ARN, "exec: {command: aws, env: [{name: AWS_PROFILE, value: admin}]}"),
        ("eu-main", "teleport", "exec: {command: tsh, args: [kube, credentials, --kube-cluster=main]}"),
    ]);
    assert_target_classes(
        &[AWS_CONFIG, (".kube/config", &kubeconfig)],
        &[
            ("aws eks update-kubeconfig --name shop; kubectl get pods", Guarded),
            ("aws eks update-kubeconfig --name shop --profile dev; kubectl get pods", Remote),
            ("tsh kube login main; kubectl get pods", Guarded),
            ("tsh kube login other; kubectl get pods", Remote),
        ],
    );
}

#[test]
fn an_assumed_role_is_guarded_by_its_account_id() {
    let format_call = |id: &str| {
        format!("eval \"$(aws sts assume-role --role-arn arn:aws:iam::{id}:role/deploy)\"; aws s3 ls")
    };
    assert_target_classes(
        &[AWS_CONFIG],
        &[(&format_call("111122223333"), Guarded), (&format_call("444455556666"), Remote)],
    );
}
