//! The SQL for each statistic. Each result is one output line: `table index|label|value`.

use crate::model::sql::Dialect;
use crate::syntax::sql;

/// Above this row count, counting stops and the planner's estimate is used.
pub const MAX_COUNTED_ROWS: u64 = 100_000;
pub const MISSING: &str = "not found";
pub const NONE: &str = "none";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statistic {
    Name,
    Rows,
    Estimate,
    Size,
    ForeignKeys,
    Views,
    Triggers,
    Policies,
    Activity,
}

impl Statistic {
    const ALL: [Self; 9] = [
        Self::Name,
        Self::Rows,
        Self::Estimate,
        Self::Size,
        Self::ForeignKeys,
        Self::Views,
        Self::Triggers,
        Self::Policies,
        Self::Activity,
    ];

    fn from_label(label: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|statistic| statistic.get_label() == label)
    }

    pub fn get_label(self) -> &'static str {
        match self {
            Self::Name => "Table",
            Self::Rows => "Rows",
            Self::Estimate => "Estimate",
            Self::Size => "Size",
            Self::ForeignKeys => "Foreign keys from",
            Self::Views => "Views",
            Self::Triggers => "Triggers",
            Self::Policies => "Policies",
            Self::Activity => "Activity",
        }
    }
}

/// Splits the dialect's SQL file at blank lines. The first section opens a read-only transaction. Each later
/// section is a query for one value, preceded by a comment with the statistic's label.
fn split_sections(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    let file = match dialect {
        Dialect::Postgres => include_str!("postgres.sql"),
        Dialect::MySql => include_str!("mysql.sql"),
        Dialect::Sqlite => include_str!("sqlite.sql"),
    };
    file.split("\n\n")
}

fn list_queries(dialect: Dialect) -> impl Iterator<Item = (Statistic, &'static str)> {
    split_sections(dialect).skip(1).filter_map(|section| {
        let (label, query) = section.strip_prefix("-- ")?.split_once('\n')?;
        Some((Statistic::from_label(label)?, query))
    })
}

/// Returns the statistics that are available in `dialect`.
pub fn list_statistics(dialect: Dialect) -> impl Iterator<Item = Statistic> {
    let from_schema = (dialect == Dialect::Sqlite).then_some([Statistic::Views, Statistic::Triggers]);
    list_queries(dialect).map(|(statistic, _)| statistic).chain(from_schema.into_iter().flatten())
}

pub fn build_script<'a>(dialect: Dialect, tables: impl Iterator<Item = (usize, &'a str)>) -> String {
    let mut script: String = split_sections(dialect).take(1).chain(["\n"]).collect();
    for (index, table) in
        tables.filter_map(|(index, table)| Some((index, QuotedTable::parse(table, dialect)?)))
    {
        for (statistic, query) in list_queries(dialect) {
            let (tag, query) =
                (format!("'{index}|{}|'", statistic.get_label()), table.fill_placeholders(query));
            script += &match dialect {
                Dialect::Postgres => format!("SELECT {tag} || replace(({query})::text, chr(10), ' ');\n"),
                // information_schema leaves out locked tables, and only warns.
                Dialect::MySql => format!(
                    "SET @value = NULL; SET @value = ({query});\nSELECT concat({tag}, @value) FROM dual WHERE @@warning_count = 0;\n"
                ),
                Dialect::Sqlite => format!("SELECT {tag} || replace(({query}), char(10), ' ');\n"),
            };
        }
    }
    script + "ROLLBACK;\n"
}

pub fn parse_results(output: &str) -> impl Iterator<Item = ((usize, Statistic), &str)> {
    // A killed client may have written an incomplete last line, which is skipped.
    output.split_inclusive('\n').filter_map(|line| {
        let (index, rest) = line.strip_suffix('\n')?.split_once('|')?;
        let (label, value) = rest.split_once('|')?;
        Some(((index.parse().ok()?, Statistic::from_label(label)?), value))
    })
}

/// A table name, quoted for each placeholder of the queries.
struct QuotedTable {
    identifier: String,
    name: String,
    schema: String,
}

impl QuotedTable {
    fn parse(table_name: &str, dialect: Dialect) -> Option<Self> {
        let parts = sql::split_table_name(table_name, dialect)?;
        // The meaning of a quoted backslash or control character depends on the client and the server
        // settings.
        if parts.iter().any(|part| part.contains(|c: char| c == '\\' || c.is_control())) {
            return None;
        }
        let quote = if dialect == Dialect::MySql { "`" } else { "\"" };
        let identifier = parts.iter().map(|part| quote_with(part, quote)).collect::<Vec<_>>().join(".");
        let (name, qualifiers) = parts.split_last()?;
        let schema = qualifiers.last().map_or("NULL".to_owned(), |schema| quote_with(schema, "'"));
        Some(Self { identifier, name: quote_with(name, "'"), schema })
    }

    /// Substitutes in a single pass, so that a table name that contains a placeholder is not expanded again.
    fn fill_placeholders(&self, query: &str) -> String {
        let expand = |segment: &str| match segment {
            "identifier" => self.identifier.clone(),
            "regclass" => format!("to_regclass({})", quote_with(&self.identifier, "'")),
            "name" => self.name.clone(),
            "schema" => self.schema.clone(),
            "limit" => (MAX_COUNTED_ROWS + 1).to_string(),
            "missing" => quote_with(MISSING, "'"),
            "none" => quote_with(NONE, "'"),
            sql => sql.to_owned(),
        };
        query.split(['{', '}']).map(expand).collect()
    }
}

fn quote_with(text: &str, quote: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}
