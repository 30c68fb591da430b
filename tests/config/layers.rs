use serde_json::json;
use tagout::config::{ApprovalSettings, Config, McpAccess, Mode, Overrides};
use tagout::install::config_edit;
use tagout::model::call::Tool;
use tagout::model::verdict::Decision::{Allow, Ask, Deny, NoOpinion};

use crate::{PROJECT_CONFIG, TestEnv, USER_CONFIG, get_decision, read_home_file, run_tagout};

#[test]
fn loosening_settings_require_trust() {
    let vault_write = "echo x > infra/deploy/secrets/prod.yaml";
    let cases = [
        ("mode = 'off'", "ssh prod reboot", Ask, NoOpinion),
        ("environments.x = { hosts = ['a-prod'], guarded = false }", "ssh a-prod reboot", Ask, NoOpinion),
        ("environments.dev.hosts = ['a-prod']", "ssh a-prod reboot", Ask, NoOpinion),
        ("environments.prod.hosts = ['new.example.com']", "ssh new.example.com uptime", NoOpinion, Allow),
        ("environments.prod.hosts = ['a.prod.example']", "ssh a.prod.example uptime", NoOpinion, Allow),
        ("rules.git = 'off'", "git push -f origin feature/x", Ask, NoOpinion),
        ("rules.secrets = 'ask'", vault_write, Deny, Ask),
        ("whitelist.commands = ['ssh prod touch x']", "ssh prod touch x", Ask, NoOpinion),
        ("programs.appctl = { does = 'read' }", "ssh prod appctl", Ask, Allow),
    ];
    let env = TestEnv::new();
    for (text, command, before, after) in cases {
        env.write_in_home(PROJECT_CONFIG, text);
        assert_eq!(get_decision(&env, command), before, "untrusted: {text}");
        run_tagout(&env, &["trust"]).unwrap();
        assert_eq!(get_decision(&env, command), after, "trusted: {text}");
    }
}

#[test]
fn untrusted_file_cannot_set_linters_or_describe_tools() {
    let env = TestEnv::new();
    let text = "linters.'*' = 'touch marker'\napproval = { open_browser = false, require_reason = false }\n\
                mcp.a = { does = 'read' }\nmcp.b = { does = 'write', environment = 'dev' }\n\
                environments.prod.live_facts = true\n";
    env.write_in_home(PROJECT_CONFIG, text);
    let config = env.load_config();
    assert_eq!((config.linters.len(), &config.approval), (0, &ApprovalSettings::default()));
    assert!(config.environments.iter().all(|environment| !environment.live_facts));
    assert_eq!(config.get_mcp_tool("mcp__a"), None);
    assert_eq!(
        config.get_mcp_tool("mcp__b").map(|tool| (tool.does, tool.environment)),
        Some((Some(McpAccess::Write), None))
    );
    assert_eq!(config.project_files[0].ignored_keys, ["live_facts", "mcp", "linters", "approval"]);
}

#[test]
fn mcp_config_determines_tool_verdict() {
    let env = TestEnv::new();
    let tools = "[mcp]\n'x__*' = { environment = 'prod' }\nx__a = { sql = 'text', dialect = 'mysql' }\n\
                 x__b = { command = 'line', host = 'box' }\nx__c = { does = 'write' }\n\
                 mcp__y__delete_preview = { does = 'read' }\ny__d = { path = 'to' }\n";
    env.write_in_home(USER_CONFIG, &(read_home_file(&env, USER_CONFIG) + tools));
    for (server, name, input, should_stop) in [
        ("x", "a", json!({"text": "SELECT 1 # ; DELETE FROM t"}), false),
        ("x", "a", json!({"text": "INSERT INTO t VALUES (1)"}), true),
        ("x", "b", json!({"line": "uptime", "box": "web1"}), false),
        ("x", "b", json!({"line": "touch x", "box": "web1"}), true),
        ("x", "c", json!({}), true),
        ("y", "delete_preview", json!({}), false),
        ("y", "d", json!({"to": "infra/deploy/secrets/prod.yaml"}), true),
    ] {
        let verdict = env.judge_tool(Tool::Mcp { server: server.into(), name: name.into(), input });
        assert_eq!(verdict.decision >= Ask, should_stop, "{name}: {verdict:?}");
    }
}

#[test]
fn untrusted_file_can_tighten() {
    let env = TestEnv::new();
    for (text, command, expected) in [
        ("mode = 'strict'", "ssh prod reboot", Deny),
        ("environments.x.hosts = ['devbox']", "ssh devbox touch x", Ask),
        ("environments.x.hosts = ['devbox']", "ssh devbox uptime", NoOpinion),
        ("environments.x.hosts = ['prod']", "ssh prod uptime", Allow),
        ("rules.'prod.write' = 'deny'", "ssh prod touch x", Deny),
        ("blacklist.commands = ['ls']", "ls", Deny),
        ("secrets.vaults = ['keys/*']", "echo x > keys/a", Deny),
    ] {
        env.write_in_home(PROJECT_CONFIG, text);
        assert_eq!(get_decision(&env, command), expected, "{text}");
    }
    env.write_in_home(USER_CONFIG, "mode = 'off'");
    env.write_in_home(PROJECT_CONFIG, "mode = 'interactive'");
    assert_eq!(
        [get_decision(&env, "ssh prod touch x"), get_decision(&env, "ssh prod uptime")],
        [Ask, NoOpinion]
    );
}

#[test]
fn trust_is_pinned_to_the_path_and_the_content() {
    let env = TestEnv::new();
    let is_trusted_in = |directory: &str| {
        Config::load(&env, &env.home.join(directory), &Overrides::default()).project_files[0].trusted
    };
    env.write_in_home(PROJECT_CONFIG, "mode = 'warn'");
    run_tagout(&env, &["trust"]).unwrap();
    std::fs::create_dir(env.home.join("other")).unwrap();
    std::os::unix::fs::symlink(env.home.join(PROJECT_CONFIG), env.home.join("other/.tagout.toml")).unwrap();
    std::os::unix::fs::symlink(&env.project, env.home.join("link")).unwrap();
    assert_eq!(["app/src", "link", "other"].map(is_trusted_in), [true, true, false]);

    env.write_in_home(PROJECT_CONFIG, "mode = 'off'");
    assert_eq!(env.load_config().mode, Mode::Interactive);
    run_tagout(&env, &["trust"]).unwrap();
    run_tagout(&env, &["trust", "--revoke"]).unwrap();
    assert_eq!(env.load_config().mode, Mode::Interactive);
}

#[test]
fn unknown_trust_list_version_is_reported_and_preserved() {
    let env = TestEnv::new();
    let (list, text) = (".config/tagout/trust.json", r#"{"version": 2}"#);
    env.write_in_home(list, text);
    env.write_in_home(PROJECT_CONFIG, "");
    assert!(env.load_config().errors[0].cause.contains("format 2"));
    assert!(run_tagout(&env, &["trust"]).is_err());
    assert_eq!(read_home_file(&env, list), text);
}

#[test]
fn empty_project_file_does_not_shadow_parent() {
    let env = TestEnv::new();
    env.write_in_home(PROJECT_CONFIG, "mode = 'strict'");
    env.write_in_home("app/src/.tagout.toml", "");
    assert_eq!(Config::load(&env, &env.project.join("src"), &Overrides::default()).mode, Mode::Strict);
}

#[test]
fn config_error_has_line_number_and_suggestion() {
    let env = TestEnv::new();
    for (text, expected) in [
        ("\n[enviroments.prod]", ":2: unknown key `enviroments`; did you mean `environments`?"),
        ("[environments.a]\r\n\r\nHost = []", ":3: unknown key `Host`; did you mean `hosts`?"),
        ("mode = 'strikt'", ":1: unknown value `strikt`; did you mean `strict`?"),
        (
            "[rules]\n'prod.writes' = 'off'",
            ":2: unknown rule or family `prod.writes`; did you mean `prod.write`?",
        ),
        ("[environments.a]\nhosts = [\n'me@web']", ":3: `me@web` is not a host name"),
        ("[environments.a]\nhosts = ['192.0.2.0/33']", ":2: `192.0.2.0/33` is not a host name"),
        ("[environments.a]\nhosts = 'web'", ":2: invalid type"),
        ("[rules]\ngit.clean = 'off'", ":2: expected a string, not a table; a key with a dot needs quotes"),
        ("\n\nmode = ", ":3: "),
    ] {
        env.write_in_home(PROJECT_CONFIG, text);
        let error = env.load_config().errors[0].to_string();
        assert!(error.contains(&format!(".tagout.toml{expected}")), "{error}");
        let commands = ["ssh beta uptime", "ssh beta touch x", "ssh other.example.com touch x"];
        assert_eq!(commands.map(|command| get_decision(&env, command)), [NoOpinion, Ask, Ask]);
    }
}

#[test]
fn variables_override_files_and_flags_override_both() {
    let env = TestEnv::new();
    env.write_in_home(USER_CONFIG, "mode = 'warn'");
    let check = |mode: &str, flags: &[&str]| {
        let mut check = env.build_tagout_command();
        let output = check
            .env("TAGOUT_MODE", mode)
            .args(["check", "--json", "ssh prod reboot"])
            .args(flags)
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(check("Strict", &[]).contains("\"deny\""));
    assert!(check("strict", &["--mode", "interactive"]).contains("\"ask\""));
    assert!(check("strikt", &[]).contains("TAGOUT_MODE: unknown value `strikt`; did you mean `strict`?"));
}

#[test]
fn the_documented_examples_load() {
    let examples: Vec<&str> = include_str!("../../docs/config.md").split("```toml").skip(1).collect();
    assert!(examples.len() > 3);
    for example in examples {
        config_edit::validate_config("example".as_ref(), example.split("```").next().unwrap()).unwrap();
    }
}

#[test]
fn user_catalog_entry_declares_dataflow() {
    let cases = [
        ("prints = 'input'", "echo 'git reset --hard' | relay | sh"),
        ("saves_input = true, operands = 'out'", "echo 'git reset --hard' | relay job.sh; sh job.sh"),
    ];
    let env = TestEnv::new();
    for (keys, command) in cases {
        env.write_in_home(USER_CONFIG, "programs.relay = { does = 'filter' }");
        assert_eq!(get_decision(&env, command), NoOpinion, "{command}");
        env.write_in_home(USER_CONFIG, &format!("programs.relay = {{ does = 'filter', {keys} }}"));
        assert_eq!(get_decision(&env, command), Ask, "{command}");
    }
}
