//! The registrations that the released version wrote.

use std::fs;
use std::path::Path;

use tagout::agent::Agent;

use crate::sandbox::{Sandbox, get_repository_root};

#[test]
fn a_released_registration_is_live_and_doctor_says_what_reinstalling_adds() {
    for (name, file, addition) in [
        ("claude", "hooks.json", "`failed` records (PostToolUseFailure)"),
        ("codex", "codex.json", "output redaction for all supported tools (PostToolUse)"),
        ("gemini", "gemini.json", "output redaction for all supported tools (AfterTool)"),
        ("copilot", "copilot.json", "`failed` records (PostToolUseFailure)"),
        ("cursor", "cursor.json", "`failed` records (postToolUseFailure)"),
        ("opencode", "opencode.js", "output redaction for all supported tools (tool.execute.after)"),
    ] {
        let sandbox = Sandbox::new();
        let released = get_repository_root().join("tests/stored_formats/c69d719/hooks").join(file);
        let settings_file = Path::new("app").join(Agent::from_name(name).unwrap().setup.project_file);
        sandbox.write(settings_file.to_str().unwrap(), &fs::read_to_string(released).unwrap());
        let report = sandbox.run_successfully(&format!("doctor --agent {name}"));
        assert!(
            report.contains("is live") && report.contains(addition) && !report.contains("bypass"),
            "{report}"
        );
        sandbox.run_successfully(&format!("install --agent {name}"));
        let report = sandbox.run_successfully(&format!("doctor --agent {name}"));
        assert!(!report.contains("reinstalling") && !report.contains("differs"), "{report}");
    }
}
