//! Clients' files are read by their format's rules, and a failure leaves the target unresolved.

use tagout::model::target::TargetClass::{Guarded, Local, Remote, Unresolved};

use crate::files::assert_target_classes;
use crate::{TestEnv, resolve_target};

#[test]
fn inventories_are_parsed_in_every_syntax() {
    for (name, text, expected) in [
        ("a.yml", "web:\n  hosts: # front\n    a.prod.example.com:\n", Guarded),
        ("a", "---\nweb: {\"hosts\": {a: {ansible_host: a.prod.example.com}}}\n", Guarded),
        (
            "a.yml",
            "all:\n  vars: &v\n    ansible_host: a.prod.example.com\n    key: !vault |\n      00\nweb:\n  hosts:\n    a:\n      <<: *v\n",
            Guarded,
        ),
        ("a.yml", "web:\n  hosts: a.prod.example.com\n", Guarded),
        ("a.toml", "[web.hosts.a]\nansible_host = 'a.prod.example.com'\n", Guarded),
        ("a", "[web] # front\na ansible_host=a.prod.example.com # ansible_connection=local\n", Guarded),
        ("a", "[web]\na.example.com # ansible_host=a.prod.example.com\n", Remote),
        ("a", "[web]\nw[001:300].example.com\n[prod]\nw300.example.com\n", Guarded),
        ("a", "[web]\nw[a:c][1:5:2].example.com\n[prod]\nwc5.example.com\n", Guarded),
        ("a", "[web]\nw[0:999999].example.com\n", Unresolved),
        ("a.yml", "web:\n  hosts: [\n", Unresolved),
        ("a.yml", "web: {}\n---\ndb: {}\n", Unresolved),
        ("a.yml", "$ANSIBLE_VAULT;1.1;AES256\n00\n", Unresolved),
    ] {
        let files = [
            (&format!("app/inv/nested/{name}")[..], text),
            ("app/ansible.cfg", "[defaults]\ninventory: inv ; main\n"),
        ];
        assert_target_classes(&files, &[("ansible web -m reboot", expected)]);
    }
}

#[test]
fn pulumi_project_name_is_parsed() {
    let workspace = (".pulumi/workspaces/shop-0a-workspace.json", r#"{"stack": "prod"}"#);
    for (text, expected) in
        [("name: shop # main\n", Guarded), ("{\"name\": shop}\n", Guarded), ("name: [\n", Unresolved)]
    {
        assert_target_classes(
            &[workspace, ("app/Pulumi.yaml", text)],
            &[("pulumi up", expected), ("cd src && pulumi up", expected)],
        );
    }
}

#[test]
fn rails_database_template_is_rendered() {
    for (text, expected) in [
        (
            "base: &b\n  host: <%= ENV.fetch('X_HOST') { 'db.prod.example.com' } %>\ndevelopment:\n  <<: *b\n",
            Guarded,
        ),
        (
            "development:\n<% if a %>\n  host: db.prod.example.com\n<% else %>\n  host: localhost\n<% end %>\n",
            Guarded,
        ),
        ("development:\n  host: <%= host %>\n  user: <%= user %>@a\n  <%= extra %>\n", Local),
        ("development: [\n", Unresolved),
    ] {
        assert_target_classes(
            &[("app/.env", ""), ("app/config/database.yml", text)],
            &[("rails db:drop", expected)],
        );
    }
}

#[test]
fn dangling_client_config_is_unresolved() {
    for (link, command) in [(".kube", "kubectl delete pod a"), (".ssh", "ssh a.example.com reboot")] {
        let env = TestEnv::new();
        let path = env.home.join(link);
        std::fs::remove_dir_all(&path).ok();
        std::os::unix::fs::symlink("missing", path).unwrap();
        let target = resolve_target(&env, command).unwrap();
        assert_eq!(target.class, Unresolved);
        assert!(target.resolution.contains("dangling symlink"), "{target:?}");
    }
}
