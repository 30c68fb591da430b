mod candidates;
mod guardrails;
mod mcp_servers;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use candidates::{Candidates, quote_toml};
use guardrails::Conversion;
use tagout::config::{Config, Mode, Overrides, paths};
use tagout::host::{Host, Machine};
use tagout::install::config_edit;
use tagout::policy;
use tagout::store::atomic_file;

use super::output::{get_variant_name, print, print_stderr};

/// Write a .tagout.toml from your ssh hosts, kube contexts, cloud accounts, MCP servers, vaults and .guardrails.yml
#[derive(clap::Args)]
pub struct Arguments {
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,
    /// Do not prompt: select the targets that your config lists or that have a production word
    #[arg(short, long)]
    yes: bool,
}

pub fn run(Arguments { force, dry_run, yes }: Arguments) -> anyhow::Result<ExitCode> {
    let cwd = super::settings::get_current_directory()?;
    let root = tagout::host::paths::find_repository_root(&cwd, &Machine).unwrap_or(&cwd);
    let path = root.join(paths::PROJECT_FILE);
    ensure!(
        force || dry_run || Machine.get_file_kind(&path).is_none(),
        "{} exists; --force replaces it",
        path.display()
    );
    let conversion = Conversion::from_directory(&cwd, root)?;
    let servers = mcp_servers::read_servers(root).unwrap_or_else(|error| {
        print_stderr(format_args!("Skipped: {error:#}"));
        Default::default()
    });
    let mut candidates = Candidates::discover(&Config::load(&Machine, root, &Overrides::default()), servers);
    if !yes && std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        candidates.prompt_for_selection()?;
    }
    let text = render_config(&candidates, &conversion, root);
    config_edit::validate_config(&path, &text)?;
    conversion.skipped_keys.iter().for_each(|note| print_stderr(format_args!("Not carried over: {note}")));
    if dry_run {
        print(text.trim_end())?;
    } else {
        write_config(&path, &text, root)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn render_config(candidates: &Candidates, conversion: &Conversion, root: &Path) -> String {
    let mode = quote_toml(&get_variant_name(conversion.mode.unwrap_or(Mode::Interactive)));
    let comment_prefix = if conversion.mode.is_some() { "" } else { "# " };
    let vaults = toml_edit::Array::from_iter(
        policy::find_project_vaults(root, &Machine).iter().map(|vault| globset::escape(vault)),
    );
    let tables =
        if conversion.tables.is_empty() { String::new() } else { format!("\n{}", conversion.tables) };
    format!(
        "# tagout's settings for this project. After an edit, run `tagout trust`.\n\n\
         {comment_prefix}mode = {mode}  # interactive, strict (an ask is denied), warn or off\n\n\
         # Reads on these are free, and anything else asks. Names with the word prod, production or prd are\n\
         # guarded even if they are not listed.\n\
         [environments.prod]\n{}\
         # databases = [\"localhost:6543\"]  # host:port, host/name or name\n\n\
         {}\
         # These are never written in plain text. Encrypted files are also known by their content.\n\
         [secrets]\nvaults = {vaults}\n{tables}",
        candidates.format_production_lists(),
        candidates.format_other_tables(),
    )
}

/// Writes the config, and trusts it unless it relaxes a check: `.guardrails.yml` and `.mcp.json` come from the repository,
/// so the user must review such settings.
fn write_config(path: &Path, text: &str, root: &Path) -> anyhow::Result<()> {
    atomic_file::replace_file(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    let config = Config::load(&Machine, root, &Overrides::default());
    let loosened = config.project_files.first().map(|file| file.ignored_keys.join(", ")).unwrap_or_default();
    if loosened.is_empty() {
        config_edit::change_trust(&Machine, |list| list.add_file(&Machine, path, text))?;
        print(format_args!("Wrote and trusted {}.", path.display()))?;
    } else {
        print(format_args!(
            "Wrote {}. It loosens the guard ({loosened}), so read it, then run `tagout trust`.",
            path.display()
        ))?;
    }
    Ok(())
}
