//! Computes the views and triggers that depend on a SQLite table from the text of their definitions.

use std::collections::BTreeSet;

use crate::syntax::sql;

/// The prefix of the output line that holds the definitions, as printed by `sqlite.sql`.
const OUTPUT_PREFIX: &str = "schema|";

pub struct SqliteSchema {
    views: Vec<SchemaObject>,
    triggers: Vec<SchemaObject>,
}

struct SchemaObject {
    name: String,
    /// The table or view that a trigger is attached to.
    table: String,
    /// The lowercase names of the tables and views that the definition uses.
    references: BTreeSet<String>,
}

impl SqliteSchema {
    /// Returns `None` if the client's `output` has no complete schema line.
    pub fn parse(output: &str) -> Option<Self> {
        let json = output.lines().find_map(|line| line.strip_prefix(OUTPUT_PREFIX))?;
        let mut schema = Self { views: Vec::new(), triggers: Vec::new() };
        for [kind, name, table, definition] in serde_json::from_str::<Vec<[String; 4]>>(json).ok()? {
            let objects = if kind == "view" { &mut schema.views } else { &mut schema.triggers };
            objects.push(SchemaObject { name, table, references: sql::find_sqlite_references(&definition) });
        }
        Some(schema)
    }

    /// Returns the views that read `table`, directly or through other views.
    pub fn find_dependent_views(&self, table: &str) -> Vec<String> {
        let mut names = vec![table.to_owned()];
        let mut remaining_views = Vec::from_iter(&self.views);
        let mut index = 0;
        while let Some(name) = names.get(index).map(|name| name.to_ascii_lowercase()) {
            let dependents = remaining_views.extract_if(.., |view| view.references.contains(&name));
            names.extend(dependents.map(|view| view.name.clone()));
            index += 1;
        }
        names.split_off(1)
    }

    /// Returns the triggers that are attached to, or use, `table` or one of its dependent views.
    pub fn find_dependent_triggers(&self, table: &str) -> Vec<String> {
        let names = self.find_dependent_views(table).into_iter().chain([table.to_owned()]);
        let names = BTreeSet::from_iter(names.map(|name| name.to_ascii_lowercase()));
        let is_dependent = |trigger: &&SchemaObject| {
            names.contains(&trigger.table.to_ascii_lowercase()) || !names.is_disjoint(&trigger.references)
        };
        let format_trigger = |trigger: &SchemaObject| match trigger.table.eq_ignore_ascii_case(table) {
            true => trigger.name.clone(),
            false => format!("{} (on {})", trigger.name, trigger.table),
        };
        self.triggers.iter().filter(is_dependent).map(format_trigger).collect()
    }
}
