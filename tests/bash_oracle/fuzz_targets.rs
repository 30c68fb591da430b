//! Fuzz targets, shared with `fuzz/`. None may panic, hang or overflow the stack on any text.

use std::rc::Rc;

use tagout::agent::Payload;
use tagout::model::source::SourceFile;
use tagout::model::sql::Dialect;
use tagout::model::verdict::Decision;
use tagout::syntax::formats::template::{TemplateSyntax, substitute_variables};
use tagout::syntax::scripts::{self, Language};
use tagout::syntax::windows::{self, WindowsShell};
use tagout::syntax::{formats, sql};
use tagout::util::{credentials, redact};

use crate::fake_host::FakeHost;

/// Parses `text` and judges it as a shell call.
pub fn fuzz_bash(text: &str) {
    let has_syntax_error = tagout::syntax::bash::parse(text).error.is_some();
    let verdict = FakeHost(&[("/work/run.sh", text)]).judge(text);
    assert!(
        !(has_syntax_error && verdict.decision == Decision::Allow),
        "text that does not parse is allowed"
    );
    for finding in &verdict.findings {
        assert!(
            text.get(finding.span.start..finding.span.end).is_some(),
            "{finding:?} points outside the text"
        );
    }
}

pub fn fuzz_sql(text: &str) {
    for dialect in [None, Some(Dialect::Postgres), Some(Dialect::MySql), Some(Dialect::Sqlite)] {
        sql::parse_statements(text, dialect);
    }
}

pub fn fuzz_ssh_config(text: &str) {
    let files =
        [("/local-home/.ssh/config", text), ("/local-home/.ssh/more", "Host db\n  HostName 192.0.2.1")];
    let verdict = FakeHost(&files).judge("ssh web uptime; ssh prod reboot");
    assert!(verdict.decision >= Decision::Ask, "a write on production neither asks nor is denied");
}

pub fn fuzz_payload(text: &str) {
    Payload::detect_origin(text, None);
    if let Some(payload) = Payload::parse(text, None) {
        payload.get_call_id();
        _ = payload.with_call(|decoded| FakeHost(&[]).with_guard(|guard| guard.judge(&decoded.call)));
    }
}

pub fn fuzz_languages(text: &str) {
    use Language::*;
    for language in [Sed, Awk, Jq, Python, Node, Mongo] {
        scripts::find_effects(language, text);
    }
    let file = Rc::new(SourceFile {
        path: "file".into(),
        name: "file".into(),
        text: text.into(),
        is_sensitive: false,
    });
    scripts::make::plan_recipe(&file, None, &["A=b"], &mut |_| vec![file.clone()]);
    scripts::just::plan_recipes(&file, &["a", "b"]);
}

/// Runs the parsers of configuration formats and of Windows shells, and the redactors.
pub fn fuzz_formats(text: &str) {
    formats::assignments::parse(text);
    formats::aws_parameters::parse(text);
    formats::crontab::parse_line(text);
    formats::dotenv::parse(text);
    formats::fields::scan_fields(text);
    formats::ini::parse_entries(text).for_each(drop);
    formats::ini::parse_python_entries(text);
    formats::manifest::parse_namespaces(text);
    let get_value = |name: &str| (name.len() > 1).then(|| name.to_owned());
    if let Some(file) = formats::compose::ComposeFile::parse(text, "/work", Some(&get_value)) {
        file.list_service_names().iter().for_each(|name| drop(file.get_service(name)));
    }
    substitute_variables(text, TemplateSyntax::Envsubst, &get_value);
    let words = Vec::from_iter(text.split(' ').take(3));
    for program in ["awk", "cut", "grep", "sed", "tr"] {
        formats::line_filters::apply_filter(program, &words, text);
    }
    for language in [Language::Awk, Language::Jq, Language::Sed] {
        formats::line_templates::guess_line_template(language, text);
    }
    for shell in [WindowsShell::Cmd, WindowsShell::PowerShell] {
        windows::translate(shell, text);
    }
    redact::redact_secrets(text);
    redact::redact_vault_write(text, None, 100);
    for credential in credentials::find_credentials(text) {
        assert!(text.get(credential.range).is_some(), "a credential's range is outside the text");
    }
}
