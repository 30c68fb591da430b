//! Checks pushes that change shared history or deploy.

use std::path::Path;

use super::git_state::{Checkout, GitHistory};
use super::select_violation;
use crate::host::GitError;
use crate::model::action::{Branch, GitChange, GitState, Push, PushMode};
use crate::model::rule::Rule;
use crate::policy::{PolicyContext, Violation};
use crate::util::wildcard;

pub fn check_push(
    push: &Push,
    history: &GitHistory,
    checkout: Option<&Checkout>,
    context: &PolicyContext,
) -> Option<Violation> {
    let branch_violation = match &push.branch {
        Branch::Named(branch) => check_protected_branch(branch, push.mode, context),
        Branch::Every => Some(
            Violation::ask(Rule::GIT_PROTECTED_BRANCH)
                .with_message("pushes every branch, protected ones too"),
        ),
        Branch::Current | Branch::Upstream | Branch::None => None,
    };
    let force_violation = (push.mode == PushMode::Force).then(|| Violation::ask(Rule::GIT_FORCE_PUSH));
    let explicit_violation =
        select_violation(force_violation, &[Rule::GIT_PROTECTED_BRANCH], context, || branch_violation);
    select_violation(explicit_violation, &[Rule::GIT_DEPLOY, Rule::GIT_PROTECTED_BRANCH], context, || {
        check_with_git_config(push, history, checkout, context)
    })
}

/// Checks the remote's URL, and the branch or remote that the command omits. These come from the repository's config.
fn check_with_git_config(
    push: &Push,
    history: &GitHistory,
    checkout: Option<&Checkout>,
    context: &PolicyContext,
) -> Option<Violation> {
    let config =
        checkout.and_then(|checkout| check_query(checkout.read_output(&["config", "--list"]), context));
    let git_config = GitConfig(config.unwrap_or_default());
    let check_branch = |current: Option<&str>| {
        let branch = current.unwrap_or_default();
        let remote =
            push.remote.as_ref().map_or_else(|| git_config.get_push_remote(branch), |remote| &remote.text);
        select_violation(
            check_deploy(remote, &git_config, context),
            &[Rule::GIT_PROTECTED_BRANCH],
            context,
            || {
                let upstream =
                    git_config.get_upstream_branch(branch).filter(|_| push.branch == Branch::Upstream);
                check_protected_branch(upstream.or(current)?, push.mode, context)
            },
        )
    };
    if !matches!(push.branch, Branch::Current | Branch::Upstream) {
        return check_branch(None);
    }
    // Any switch back to the last certain one may have set the current branch.
    let is_file =
        |name: &str| context.host.get_file_kind(&Path::new(&history.directory.text).join(name)).is_some();
    let switches = history.iter_changes(GitState::Branch);
    for switch in switches.take_while(|_| context.consume_entry(Rule::GIT_PROTECTED_BRANCH)) {
        if let GitChange::Switch(branch) = switch.change
            && !is_file(&branch.text)
        {
            let violation = check_branch(Some(&branch.text));
            if violation.is_some() || switch.is_certain {
                return violation;
            }
        }
    }
    check_branch(
        checkout.and_then(|checkout| query_current_branch(checkout, context)).as_deref().map(str::trim),
    )
}

/// Two rules depend on the output, so an error asks unless both are off.
fn check_query(output: Result<String, GitError>, context: &PolicyContext) -> Option<String> {
    context.check_result(Rule::GIT_DEPLOY, output.as_ref());
    context.check_result(Rule::GIT_PROTECTED_BRANCH, output)
}

pub fn check_protected_branch(
    branch: &str,
    push_mode: PushMode,
    context: &PolicyContext,
) -> Option<Violation> {
    let verb = if push_mode == PushMode::Delete { "deletes" } else { "pushes to" };
    let message = format!("{verb} the protected branch {branch}");
    let is_protected =
        context.config.protected_branches.iter().any(|pattern| wildcard::matches(pattern, branch));
    is_protected.then(|| Violation::ask(Rule::GIT_PROTECTED_BRANCH).with_message(message))
}

fn query_current_branch(checkout: &Checkout, context: &PolicyContext) -> Option<String> {
    match checkout.read_output(&["symbolic-ref", "--short", "-q", "HEAD"]) {
        // HEAD is detached.
        Err(GitError::Exit(1)) => None,
        output => check_query(output, context),
    }
}

fn check_deploy(remote: &str, git_config: &GitConfig, context: &PolicyContext) -> Option<Violation> {
    let url =
        git_config.get(&["remote", remote, "pushurl"]).or_else(|| git_config.get(&["remote", remote, "url"]));
    let url = url.unwrap_or(remote);
    // Without a scheme, the host ends at the first colon. A remote with neither is a local directory.
    let endpoint = if url.contains("://") { Some(url) } else { url.split_once(':').map(|(host, _)| host) };
    let target = endpoint.map(|endpoint| context.target_lookup.resolve_endpoint(endpoint));
    let name = match target.filter(|target| target.class.is_guarded()) {
        Some(target) => target.name,
        None if !remote.contains('/') && context.target_lookup.is_production_name(remote) => {
            remote.to_owned()
        }
        None => return None,
    };
    Some(Violation::ask(Rule::GIT_DEPLOY).with_message(format!("pushes to {name}, which is guarded")))
}

/// The output of `git config --list`.
struct GitConfig(String);

impl GitConfig {
    fn get(&self, key: &[&str]) -> Option<&str> {
        let prefix = key.join(".") + "=";
        self.0.lines().rev().find_map(|line| line.strip_prefix(&prefix))
    }

    fn get_push_remote(&self, branch: &str) -> &str {
        let keys: [&[&str]; 3] =
            [&["branch", branch, "pushremote"], &["remote.pushdefault"], &["branch", branch, "remote"]];
        keys.iter().find_map(|key| self.get(key)).unwrap_or("origin")
    }

    /// Returns the branch that a bare `git push` updates, if `push.default` selects the upstream branch.
    fn get_upstream_branch(&self, branch: &str) -> Option<&str> {
        self.get(&["push.default"]).filter(|mode| matches!(*mode, "upstream" | "tracking"))?;
        self.get(&["branch", branch, "merge"])?.strip_prefix("refs/heads/")
    }
}
