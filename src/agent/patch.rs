//! The `*** Begin Patch` format, in which one call changes several files.

use crate::model::call::{ChangeKind, Content, FileChange};

enum Operation {
    Add,
    Update,
    Delete,
}

struct Section<'a> {
    operation: Operation,
    path: &'a str,
    destination: Option<&'a str>,
    removed: String,
    added: String,
}

pub fn parse_patch(patch: &str) -> Vec<FileChange<'static>> {
    let mut sections = Vec::new();
    for line in patch.lines() {
        if let Some(section) = Section::from_header(line) {
            sections.push(section);
        } else if let Some(section) = sections.last_mut() {
            section.add_line(line);
        }
    }
    sections.into_iter().flat_map(Section::into_changes).collect()
}

fn parse_header<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix("*** ")?.strip_prefix(name)?.trim())
}

impl<'a> Section<'a> {
    fn from_header(line: &'a str) -> Option<Self> {
        let (operation, path) = [
            (Operation::Add, "Add File:"),
            (Operation::Update, "Update File:"),
            (Operation::Delete, "Delete File:"),
        ]
        .into_iter()
        .find_map(|(operation, name)| Some((operation, parse_header(line, name)?)))?;
        Some(Self { operation, path, destination: None, removed: String::new(), added: String::new() })
    }

    fn add_line(&mut self, line: &'a str) {
        if let Some(text) = line.strip_prefix('+') {
            self.added.extend([text, "\n"]);
        } else if let Some(text) = line.strip_prefix('-') {
            self.removed.extend([text, "\n"]);
        } else if let Some(path) = parse_header(line, "Move to:") {
            self.destination = Some(path);
        }
    }

    fn into_changes(self) -> Vec<FileChange<'static>> {
        let (old, new) = (Content::Text(self.removed.into()), Content::Text(self.added.into()));
        let change = |path: &str, kind| FileChange { path: path.into(), kind };
        match (self.operation, self.destination) {
            (Operation::Add, _) => vec![change(self.path, ChangeKind::Write(new))],
            (Operation::Delete, _) => vec![change(self.path, ChangeKind::Delete)],
            (Operation::Update, None) => vec![change(self.path, ChangeKind::Edit { old, new })],
            (Operation::Update, Some(destination)) => vec![
                change(self.path, ChangeKind::Edit { old: old.clone(), new: new.clone() }),
                change(self.path, ChangeKind::Delete),
                change(destination, ChangeKind::Edit { old, new }),
            ],
        }
    }
}
