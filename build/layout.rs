//! Generates a linker script that makes the code and constants of hook calls contiguous, since each page that a
//! call touches costs a page fault. `scripts/layout` lists the sections; a stale list only reduces speed.
//! `#[inline(never)]` in the sources keeps rarely used code out of the hot functions and their stack frames.

/// One section per line, followed by a pattern for its object file if it is C code.
const HOT_SECTIONS: &str = include_str!("hot-code.txt");
/// Code and tables that are used before `main` but are missing from traces, because valgrind provides no vDSO.
const STARTUP_CODE: &str = "*(.init) *crt1.o(.text) *crtbegin*.o(.text .text.*) *(.iplt) \
    *:dl-lookup.o(.text) *:dl-object.o(.text) *:dl-setup_hash.o(.text) *:strcmp-avx2.o(.text.*) *:strcmp-evex.o(.text.*)";
const STARTUP_TABLES: &str = "*:dl-support.o(.data.rel.ro.local)";
/// The linker merges these sections, so their hot parts cannot be listed.
const MERGED_CONSTANTS: &str = "*(.rodata.cst* .rodata.str*)";
/// The catalog starts with the common programs' entries, so it is placed directly after the other hot constants, and
/// before the large tables of the grammars.
const CATALOG: &str = "*(.rodata.*catalog*BUILT_IN*)";
/// Startup reads only the first bytes of these large tables, and those of `.eh_frame`, so they share a page fault.
const CHARACTER_TABLES: &str = "*:C-ctype.o(.rodata)";
/// The kernel maps the pages of a file in aligned groups of this many bytes for each fault.
const FAULT_AROUND_BYTES: usize = 64 << 10;
/// The file stores nearly all of `.bss`, so that the rest fits into its last page and needs no mapping of its own.
const COLD_VARIABLES: &str = "*(.data.* .bss.* EXCLUDE_FILE(*crtbegin*) .bss)";
/// Constants that contain pointers.
const TABLES: &str = ".data.rel.ro";

/// Returns the part of the script for code and read-only constants.
pub fn generate_code_script() -> String {
    let is_grammar_table = |line: &&str| line.contains(" *lib");
    let code = format_inputs(iter_listed(".text"), str::to_owned);
    // Symbol hashes change with the version, source and compiler, so sections are also matched without them.
    let similar_code = format_inputs(iter_listed(".text"), replace_hashes_with_wildcards);
    let constants =
        format_inputs(iter_listed(".rodata").filter(|line| !is_grammar_table(line)), str::to_owned);
    let grammar_tables = format_inputs(iter_listed(".rodata").filter(is_grammar_table), str::to_owned);
    format!(
        "SECTIONS {{ .rodata.ctype : ALIGN({FAULT_AROUND_BYTES}) {{ {CHARACTER_TABLES} }} }} INSERT BEFORE .eh_frame;
        SECTIONS {{ .rodata.hot : {{ {MERGED_CONSTANTS} {constants}
            . = ALIGN({FAULT_AROUND_BYTES}); {CATALOG} {grammar_tables} }} }}
            INSERT AFTER .rela.dyn;
        SECTIONS {{ .text.hot : ALIGN({FAULT_AROUND_BYTES}) {{ {STARTUP_CODE} {code} {similar_code} }} }}
            INSERT BEFORE .text;\n"
    )
}

/// Returns the part of the script for data, of which each page that is written costs a fault of its own.
pub fn generate_data_script() -> String {
    // Only the C library writes tables, before it protects them.
    let is_libc = |line: &&str| line.contains(" *:");
    let tables = format_inputs(iter_listed(TABLES).rev().filter(|line| !is_libc(line)), str::to_owned);
    let libc_tables = format_inputs(iter_listed(TABLES).filter(is_libc), str::to_owned);
    let variables = iter_listed(".data").filter(|line| !line.starts_with(TABLES)).chain(iter_listed(".bss"));
    let variables = format_inputs(variables, str::to_owned);
    // lld protects a section after relocation only if it is named `.data.rel.ro` or `.bss.rel.ro`.
    format!(
        "SECTIONS {{ .bss.rel.ro : {{ {tables} {STARTUP_TABLES} . = ALIGN(CONSTANT(COMMONPAGESIZE)); {libc_tables} }} }}
            INSERT BEFORE .tdata;
        SECTIONS {{ .data.rel.ro : {{ *({TABLES} {TABLES}.*) }} }} INSERT BEFORE .bss.rel.ro;
        SECTIONS {{ .data.hot : ALIGN(CONSTANT(COMMONPAGESIZE)) {{ {variables} }} }} INSERT BEFORE .bss;
        SECTIONS {{ .data.cold : {{ {COLD_VARIABLES} }} }} INSERT AFTER .data;"
    )
}

/// Yields the lines of `HOT_SECTIONS` whose section name starts with `prefix`, except the catalog.
fn iter_listed(prefix: &str) -> impl DoubleEndedIterator<Item = &'static str> {
    HOT_SECTIONS.lines().filter(move |line| line.starts_with(prefix) && !line.contains("BUILT_IN"))
}

/// Formats `lines` of `HOT_SECTIONS` as input section descriptions.
fn format_inputs<'a>(lines: impl Iterator<Item = &'a str>, format_section: fn(&str) -> String) -> String {
    let format_input = |line: &str| match line.split_once(' ') {
        Some((section, file)) => format!("{file}({section})\n"),
        None => format!("*({})\n", format_section(line)),
    };
    lines.map(format_input).collect()
}

/// Legacy Rust mangling ends a symbol with `17h` and a hash. v0 mangling has `Cs`, a hash and `_` for each
/// crate.
fn replace_hashes_with_wildcards(symbol: &str) -> String {
    if let Some((name, _)) = symbol.rsplit_once("17h").filter(|_| symbol.contains("._ZN")) {
        return format!("{name}17h*");
    }
    let mut pieces = symbol.split("Cs");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |name, piece| {
        format!("{name}Cs*{}", piece.split_once('_').map_or(piece, |(_, rest)| rest))
    })
}
