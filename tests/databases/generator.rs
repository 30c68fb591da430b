//! Generates scripts whose strings, names and comments hold text that looks like syntax.

use fastrand::Rng;
use tagout::model::sql::Dialect;

/// No fragment forms a client command that reads a file, runs a program or opens a connection.
const NOISE: &[&str] = &[
    "'", "''", "\"", "`", "\\'", "\\\\ ", "\\\"", ";", "; ", "\n", "\r\n", "--", "-- ", "#", "/*", "*/",
    "/*!", "$$", "$a$", "[", "]", "(", ")", " ", "E'", "é", ":", ";\ngo\n",
];

pub struct ScriptGenerator {
    dialect: Dialect,
    rng: Rng,
    last_number: u32,
    /// Noise is left unescaped, so it may break out of its quotes or comment.
    pub is_malformed: bool,
}

impl ScriptGenerator {
    pub fn new(dialect: Dialect) -> Self {
        let rng = Rng::with_seed(1);
        Self { dialect, rng, last_number: 0, is_malformed: false }
    }

    /// Returns inserts into `seen`, each with a unique number. Some are inside strings or comments, and must
    /// not execute.
    pub fn generate_inserts(&mut self) -> String {
        (0..3).map(|_| self.generate_statement("INSERT INTO seen SELECT")).collect()
    }

    /// Queries with inserts in their text.
    pub fn generate_queries(&mut self) -> String {
        (0..2).map(|_| self.generate_statement("SELECT")).collect()
    }

    fn generate_statement(&mut self, opening: &str) -> String {
        let terminators: &[&str] = match self.dialect {
            Dialect::Postgres => &[";", ";\n", ";\r\n", " \\g\n", ";\n\\echo it's\n", "; \\echo a \\\\ "],
            Dialect::MySql => &[";", ";\n", ";\r\n", "\\g", "\\G\n", ";\nuse app\n", ";\n--it's\n"],
            Dialect::Sqlite => &[";\n", ";\r\n", "\ngo\n", "\n/\n", ";\n.print it's\n", ";\n# it's\n"],
        };
        let (number, literal, comment, name) =
            (self.get_next_number(), self.generate_literal(), self.generate_comment(), self.generate_name());
        format!("{opening} {number}, {literal} {comment} AS {name}{}", self.choose_fragment(terminators))
    }

    fn get_next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn choose_fragment(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(0..choices.len())]
    }

    /// Returns random fragments around an insert, with `escapes` applied unless `is_malformed` is set.
    fn generate_noise(&mut self, escapes: &[(&str, &str)]) -> String {
        let decoy = format!(";INSERT INTO seen SELECT {}, 0;", self.get_next_number());
        let noise = [
            self.choose_fragment(NOISE),
            self.choose_fragment(NOISE),
            &decoy,
            self.choose_fragment(NOISE),
            self.choose_fragment(NOISE),
        ]
        .concat();
        let escapes = if self.is_malformed { &[] } else { escapes };
        escapes.iter().fold(noise, |text, (from, to)| text.replace(from, to))
    }

    fn generate_literal(&mut self) -> String {
        match (self.dialect, self.rng.usize(0..3)) {
            (Dialect::Postgres, 0) => format!("E'{}'", self.generate_noise(&[("\\", "\\\\"), ("'", "\\'")])),
            (Dialect::Postgres, 1) => format!("$a${} $a$", self.generate_noise(&[("$a", "$b")])),
            (Dialect::MySql, 0) => format!("\"{}\"", self.generate_noise(&[("\\", "\\\\"), ("\"", "\\\"")])),
            (Dialect::MySql, _) => format!("'{}'", self.generate_noise(&[("\\", "\\\\"), ("'", "''")])),
            _ => format!("'{}'", self.generate_noise(&[("'", "''")])),
        }
    }

    fn generate_name(&mut self) -> String {
        match (self.dialect, self.rng.usize(0..3)) {
            (_, 0) => "a$b$".to_owned(),
            (Dialect::Sqlite, 1) => format!("[{}]", self.generate_noise(&[("]", "")])),
            (Dialect::MySql, _) => format!("`{}x`", self.generate_noise(&[("`", "``")])),
            _ => format!("\"{}\"", self.generate_noise(&[("\"", "\"\"")])),
        }
    }

    fn generate_comment(&mut self) -> String {
        let one_line = [("\n", " "), ("\r", " ")];
        match (self.dialect, self.rng.usize(0..3)) {
            (_, 0) => format!("-- {}\n", self.generate_noise(&one_line)),
            (Dialect::MySql, 1) => format!("#{}\n", self.generate_noise(&one_line)),
            (Dialect::Postgres, 1) => format!("/* /* */ {} */", self.generate_noise(&[("*", "")])),
            _ => format!("/* {} */", self.generate_noise(&[("*", "")])),
        }
    }
}
