//! Times whole processes, interleaved, as ratios to an empty static Rust program.
//!
//!     cargo bench -- [--tagout BINARY] [--vs 'OTHER HOOK']... [--commands FILE.jsonl] [--rounds N] [FILTER]
#![allow(clippy::unwrap_used, clippy::panic)]

mod case;
mod features;
mod growth;
mod inputs;
#[path = "../../tests/support/mod.rs"]
mod support;
mod timing;

use std::path::PathBuf;
use std::time::Instant;

use case::{Case, Interface};
use clap::Parser;
use support::TestEnv;
use timing::{Program, median, percentile};

#[derive(Parser)]
struct Arguments {
    /// The binary to time, such as an installed one.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_tagout"))]
    tagout: String,
    /// Another hook to compare with tagout, with its arguments.
    #[arg(long)]
    vs: Vec<String>,
    /// A JSON Lines file with a `command` in each row, to measure the latency distribution over real commands.
    #[arg(long)]
    commands: Option<PathBuf>,
    #[arg(long, default_value_t = 400)]
    rounds: usize,
    /// Runs only the cases whose name contains this text.
    filter: Option<String>,
    /// Ignored. `cargo bench` passes this flag.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let env = TestEnv::new();
    let empty = Program::build_empty(&env);
    let tagout = Program::from_command_line(&arguments.tagout);
    let peers: Vec<Program> =
        arguments.vs.iter().map(|command| Program::from_command_line(command)).collect();
    let is_selected = |name: &str| arguments.filter.as_ref().is_none_or(|filter| name.contains(filter));
    println!(
        "| Call | tagout | Ratio | Note | {}",
        peers.iter().map(|peer| format!("{} |", peer.name)).collect::<String>()
    );
    let run_case = |name: &str, prepare: &dyn Fn(&TestEnv) -> Option<Case>| {
        if let Some(env) = is_selected(name).then(TestEnv::new)
            && let Some(case) = prepare(&env)
        {
            benchmark_case(name, &case, &env, [&empty, &tagout], &peers, arguments.rounds);
        }
    };
    inputs::CASES.iter().chain(features::CASES).for_each(|(name, prepare)| run_case(name, prepare));
    features::iter_script_cases().for_each(|(name, prepare)| run_case(&name, &prepare));
    for (name, generate) in growth::SHAPES {
        for scale in growth::SCALES {
            run_case(&format!("growth, {scale}x: {name}"), &|env| Some(generate(env, scale)));
        }
    }
    if is_selected("library") {
        benchmark_library(&env);
    }
    if let Some(path) = &arguments.commands {
        benchmark_command_file(&env, [&empty, &tagout], &std::fs::read_to_string(path).unwrap());
    }
}

fn benchmark_case(
    name: &str,
    case: &Case,
    env: &TestEnv,
    [empty, tagout]: [&Program; 2],
    peers: &[Program],
    rounds: usize,
) {
    let [empty, tagout] = [empty, tagout].map(|program| program.copy_to_temporary(env));
    let peers: Vec<Program> = peers.iter().map(|peer| peer.copy_to_temporary(env)).collect();
    let (tagout_command, peers) = match &case.interface {
        Interface::Hook(_) => (tagout.with_arguments(&["hook"]), &peers[..]),
        Interface::RegisteredHook(_) => (tagout.install_hook(env), &[][..]),
        Interface::Arguments(arguments) => (tagout.with_arguments(arguments), &[][..]),
    };
    let mut subprocesses = tagout_command.trace_git_commands(env, &case.write_stdin(env, 0));
    subprocesses.extend(case.subprocess.map(Program::from_command_line));
    let programs: Vec<&Program> =
        [&empty, &tagout_command].into_iter().chain(peers).chain(&subprocesses).collect();
    let times = timing::time_interleaved(env, &programs, rounds, |round| case.write_stdin(env, round));
    let medians: Vec<f64> = times.into_iter().map(median).collect();
    let (baseline, elapsed) = (medians[0], medians[1]);
    let note = match (subprocesses.first(), case.input_bytes) {
        (Some(program), _) => {
            let subprocess_time: f64 = medians[2 + peers.len()..].iter().sum();
            format!("{:+.2} ms over {}", (elapsed - subprocess_time) * 1e3, program.name)
        }
        (None, Some(input_bytes)) => format!("{:.0} MB/s", input_bytes as f64 / 1e6 / (elapsed - baseline)),
        (None, None) => tagout_command
            .measure_peak_memory(env, &case.write_stdin(env, 0))
            .map_or_else(String::new, |mb| format!("{mb:.1} MB")),
    };
    let ratios: String =
        medians[2..2 + peers.len()].iter().map(|peer| format!("{:.2}x |", peer / baseline)).collect();
    println!("| {name} | {:.2} ms | {:.2}x | {note} | {ratios}", elapsed * 1e3, elapsed / baseline);
}

fn benchmark_library(env: &TestEnv) {
    let config = env.load_config();
    let guard = tagout::Guard::new(env, &config);
    for command in [inputs::EVERYDAY, inputs::SSH_READ] {
        let time_one = |_| {
            let start = Instant::now();
            drop(std::hint::black_box(guard.judge_command(command, &env.project)));
            start.elapsed().as_secs_f64()
        };
        println!(
            "| library: `{}` | {:.3} ms | | |",
            command.replace('|', "\\|"),
            median((0..2000).map(time_one).collect()) * 1e3
        );
    }
}

/// Prints percentiles over the commands in `lines`. Each command's time is its minimum over several runs, to exclude
/// noise.
fn benchmark_command_file(env: &TestEnv, [empty, tagout]: [&Program; 2], lines: &str) {
    let (empty, hook) =
        (empty.copy_to_temporary(env), tagout.copy_to_temporary(env).with_arguments(&["hook"]));
    let (mut ratios, mut over_git) = (Vec::new(), Vec::new());
    for line in lines.lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let case = Case::from_shell_command(row["command"].as_str().unwrap());
        let git = hook.trace_git_commands(env, &case.write_stdin(env, 0));
        let programs: Vec<&Program> = [&empty, &hook].into_iter().chain(&git).collect();
        let rounds = if git.is_empty() { 3 } else { 20 };
        let times =
            timing::time_interleaved(env, &programs, rounds, |round| case.write_stdin(env, round + 1));
        let best: Vec<f64> = times.into_iter().map(|times| percentile(times, 0.0)).collect();
        if git.is_empty() {
            ratios.push(best[1] / best[0]);
        } else {
            over_git.push((best[1] - best[2..].iter().sum::<f64>()) * 1e3);
        }
    }
    let [p50, p99] = [0.5, 0.99].map(|quantile| percentile(ratios.clone(), quantile));
    println!("\n{} commands: median {p50:.2}x, 99th percentile {p99:.2}x", ratios.len());
    if !over_git.is_empty() {
        let [p50, maximum] = [0.5, 1.0].map(|quantile| percentile(over_git.clone(), quantile));
        println!("{} more consult git: median {p50:.2} ms over it, at most {maximum:.2} ms", over_git.len());
    }
}
