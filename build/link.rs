//! Links the release binary statically on Linux, however it is installed.
//!
//! Loading shared libraries takes over half as long again as the whole hook. The usual switch,
//! `+crt-static`, lives in a config file that `cargo install --git` ignores, so instead the libraries that
//! rustc names are shadowed here by linker scripts that name their archives.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use crate::layout::{generate_code_script, generate_data_script};

const DYNAMIC_LINK_VARIABLE: &str = "TAGOUT_DYNAMIC";

pub fn configure_static_link(output_directory: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={DYNAMIC_LINK_VARIABLE}");
    let get_variable = |name| env::var(name).unwrap_or_default();
    let is_native_gnu =
        get_variable("TARGET") == get_variable("HOST") && get_variable("TARGET").ends_with("linux-gnu");
    let is_static_already = get_variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if get_variable("PROFILE") != "release"
        || !is_native_gnu
        || is_static_already
        || env::var_os(DYNAMIC_LINK_VARIABLE).is_some()
    {
        return Ok(());
    }
    let unwinder = "-l:libgcc_eh.a -l:libgcc.a";
    fs::write(output_directory.join("libgcc_s.so"), format!("INPUT({unwinder})"))?;
    fs::write(output_directory.join("libc.so"), format!("GROUP(-l:libc.a {unwinder})"))?;
    for library in ["m", "dl", "rt", "util", "pthread"] {
        fs::write(output_directory.join(format!("lib{library}.so")), format!("INPUT(-l:lib{library}.a)"))?;
    }
    let script = output_directory.join("layout.ld");
    let static_arguments =
        vec![format!("-L{}", output_directory.display()), "-static".to_owned(), "-no-pie".to_owned()];
    let layout_arguments = [static_arguments.clone(), vec![format!("-T{}", script.display())]].concat();
    // GNU ld drops RELRO if a script moves the data, so there only the code is laid out.
    let code_script = generate_code_script();
    for text in [code_script.clone() + &generate_data_script(), code_script] {
        fs::write(&script, text)?;
        if link_probe(output_directory, &layout_arguments)?.is_some_and(|program| has_relro(&program)) {
            print_link_arguments(&layout_arguments);
            return Ok(());
        }
    }
    if link_probe(output_directory, &static_arguments)?.is_some() {
        print_link_arguments(&static_arguments);
    }
    Ok(())
}

fn print_link_arguments(arguments: &[String]) {
    arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
}

/// Whether the ELF file `program` has a segment that becomes read-only after relocation.
fn has_relro(program: &[u8]) -> bool {
    const PT_GNU_RELRO: u32 = 0x6474_e552;
    const HEADER_BYTES: usize = 1024;
    program
        .chunks(size_of::<u32>())
        .take(HEADER_BYTES / size_of::<u32>())
        .any(|word| word == PT_GNU_RELRO.to_ne_bytes())
}

/// Returns a test program, if it links with `arguments` and runs. Some distributions ship no `libc.a`, and some
/// linkers accept no script.
fn link_probe(output_directory: &Path, arguments: &[String]) -> io::Result<Option<Vec<u8>>> {
    let (source, program) = (output_directory.join("probe.rs"), output_directory.join("probe"));
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let runs = rustc.stderr(Stdio::null()).status()?.success() && Command::new(&program).status()?.success();
    runs.then(|| fs::read(program)).transpose()
}
