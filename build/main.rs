//! Compiles the catalog, and chooses how the binary is linked.

mod changes;
mod compile;
#[path = "../src/model"]
#[expect(dead_code)]
mod model {
    pub mod language;
    pub mod library;
    pub mod risk;
}
#[path = "../src/util"]
mod util {
    pub mod hash;
    pub mod split;
}
mod layout;
mod libraries;
mod link;
#[path = "../src/analysis/mcp/schema.rs"]
mod mcp_schema;

/// The catalog's types, shared with the library. The build only writes tables, so the lookup code is unused.
#[path = "../src/catalog"]
#[expect(dead_code)]
mod catalog {
    pub mod entry;
    pub mod grammar;
    pub mod schema;
    pub mod table;
    pub mod validate;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let output_directory = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=build");
    if let Err(error) =
        compile::compile_data(&output_directory).and_then(|()| changes::compile_changes(&output_directory))
    {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
    Ok(link::configure_static_link(&output_directory)?)
}
