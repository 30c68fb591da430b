//! Statements that change rows or definitions: which tables they name, and whether data is lost.

use std::collections::BTreeSet;

use super::keyword_sets::KeywordSet;
use super::table_name::split_table_name;
use super::token::{Token, TokenKind, TokenSlice};
use super::{condition, keyword_sets};
use crate::model::sql::{
    DatabaseObject, Destruction, Dialect, Statement, StatementDetail, StatementForm, StatementKind,
};

/// Returns `None` unless `verb`, the first token in uppercase, changes rows or an existing object.
pub fn classify_change(verb: &str, tokens: &[Token]) -> Option<Statement> {
    let rest = tokens.tail(1);
    match verb {
        "INSERT" | "REPLACE" | "MERGE" | "UPDATE" | "DELETE" => Some(classify_row_change(tokens)),
        "TRUNCATE" => Some(create_table_statement(
            StatementKind::Destroy(Destruction::Truncate),
            verb,
            parse_name_list(rest),
        )),
        "DROP" => Some(classify_drop(rest)),
        "ALTER" => Some(classify_alter(rest)),
        _ => None,
    }
}

/// Creates a statement on `tables`, whose summary is `verb` and the first table names.
pub fn create_table_statement(
    kind: StatementKind,
    verb: &str,
    tables: impl IntoIterator<Item = String>,
) -> Statement {
    const MAX_SUMMARY_TABLES: usize = 4;
    let tables: Vec<_> = tables.into_iter().collect();
    let mut summary = String::with_capacity(verb.len() + 24);
    summary.push_str(verb);
    for (index, table) in tables.iter().take(MAX_SUMMARY_TABLES).enumerate() {
        summary.extend([if index == 0 { " " } else { ", " }, table]);
    }
    if tables.len() > MAX_SUMMARY_TABLES {
        summary.push_str(", …");
    }
    Statement { tables, ..Statement::new(kind, summary) }
}

/// Returns the databases that the statement changes by name. In MySQL, a schema and a table's qualifier are
/// databases too.
pub fn get_changed_databases(tokens: &[Token], tables: &[String], dialect: Dialect) -> Vec<String> {
    let is_mysql = dialect == Dialect::MySql;
    let names_database = tokens.has_keyword_at(0, &["drop", "alter"])
        && tokens.has_keyword_at(1, if is_mysql { &["database", "schema"] } else { &["database"] });
    let named_database = names_database
        .then(|| tokens.tail(2).skip_keywords(&["if", "exists"]).parse_qualified_name())
        .flatten();
    let qualifiers = tables.iter().filter(|_| is_mysql).filter_map(|table| Some(table.split_once('.')?.0));
    named_database
        .as_deref()
        .into_iter()
        .chain(qualifiers)
        .filter_map(|name| split_table_name(name, dialect)?.pop())
        .collect()
}

fn parse_name_list(list: &[Token]) -> Vec<String> {
    list.split_at_keywords(&[","])
        .into_iter()
        .filter_map(|item| item.skip_keywords(&["if", "exists", "only", "table"]).parse_qualified_name())
        .collect()
}

/// Classifies an `INSERT`, `REPLACE`, `MERGE`, `UPDATE` or `DELETE`, which may end at a closing parenthesis.
fn classify_row_change(tokens: &[Token]) -> Statement {
    const MODIFIERS: KeywordSet = KeywordSet::new(
        "abort delayed fail high_priority ignore into low_priority only or quick replace rollback",
    );
    let rest =
        tokens.tail(1 + tokens.tail(1).iter().take_while(|token| MODIFIERS.contains(token.text)).count());
    let (verb, subject, destruction) = if tokens.starts_with_keywords(&["update"]) {
        ("UPDATE", rest, Destruction::UpdateAll)
    } else if tokens.starts_with_keywords(&["delete"]) {
        (
            "DELETE FROM",
            rest.tail(rest.find_keyword(&["from"]).map_or(0, |from| from + 1)).skip_keywords(&["only"]),
            Destruction::DeleteAll,
        )
    } else {
        let verb = if tokens.starts_with_keywords(&["merge"]) { "MERGE INTO" } else { "INSERT INTO" };
        return create_table_statement(StatementKind::Write, verb, rest.parse_qualified_name());
    };
    let kind = if condition::restricts_rows(subject) {
        StatementKind::Write
    } else {
        StatementKind::Destroy(destruction)
    };
    let condition = subject.find_keyword(&["where"]).map(|index| subject.tail(index + 1));
    let detail = condition.map(|tokens| StatementDetail::Condition(format_without_literals(tokens)));
    Statement { detail, ..create_table_statement(kind, verb, subject.parse_qualified_name()) }
}

/// Returns the start of `tokens` up to `RETURNING`, with `?` for each token that can be data.
pub fn format_without_literals(tokens: &[Token]) -> String {
    const MAX_SHOWN_TOKENS: usize = 40;
    let tokens = tokens.split_at_keywords(&["returning"]).first().copied().unwrap_or_default();
    let (mut text, mut previous) = (String::new(), None::<&Token>);
    for token in tokens.head(MAX_SHOWN_TOKENS) {
        // SQLite and MySQL accept a string in double quotes, so a quoted name is shown only where a column is usual.
        let is_column = || previous.is_none_or(|word| word.is_any_keyword(&["and", "or", "not", "."]));
        let is_data = match token.kind {
            TokenKind::String | TokenKind::Number => true,
            TokenKind::QuotedName => !is_column(),
            _ => false,
        };
        let follows_space = previous.is_some_and(|word| word.span().end < token.start);
        text.extend([if follows_space { " " } else { "" }, if is_data { "?" } else { token.text }]);
        previous = Some(token);
    }
    if tokens.len() > MAX_SHOWN_TOKENS { text + " …" } else { text }
}

/// The part of a `CREATE`, `ALTER` or `DROP` that follows the verb.
struct ObjectClause<'t, 'a> {
    /// In uppercase, such as `TABLE`. `None` if the type is not recognized.
    object_type: Option<String>,
    /// The tokens from the object's name on.
    name_tokens: &'t [Token<'a>],
}

impl<'t, 'a> ObjectClause<'t, 'a> {
    fn parse(rest: &'t [Token<'a>]) -> Self {
        const QUALIFIERS: &[&str] = &[
            "or",
            "replace",
            "temp",
            "temporary",
            "unlogged",
            "foreign",
            "materialized",
            "unique",
            "virtual",
            "online",
            "ignore",
        ];
        let object = rest.skip_keywords(QUALIFIERS);
        match object
            .first()
            .filter(|word| word.kind == TokenKind::Word && keyword_sets::OBJECTS.contains(word.text))
        {
            Some(word) => Self {
                object_type: Some(word.text.to_ascii_uppercase()),
                name_tokens: object.tail(1).skip_keywords(&["concurrently", "if", "not", "exists", "only"]),
            },
            None => Self { object_type: None, name_tokens: &[] },
        }
    }

    /// Returns the start of a summary, such as `DROP TABLE`.
    fn format_action(&self, verb: &str) -> String {
        self.object_type
            .as_ref()
            .map_or_else(|| verb.to_owned(), |object_type| [verb, " ", object_type].concat())
    }

    /// Returns one object for each of `names`, or one unnamed object if `names` is empty.
    fn to_objects(&self, names: &[String]) -> Vec<DatabaseObject> {
        let Some(object_type) = &self.object_type else { return Vec::new() };
        let lowercase_names = names.iter().map(|name| Some(name.to_lowercase()));
        let all_names = lowercase_names.chain(names.is_empty().then_some(None));
        all_names.map(|name| DatabaseObject { object_type: object_type.clone(), name }).collect()
    }
}

/// Creates a statement on an object that is not a table, so `name` appears only in the summary.
fn create_object_statement(kind: StatementKind, verb: &str, name: &[Token]) -> Statement {
    Statement { tables: Vec::new(), ..create_table_statement(kind, verb, name.parse_qualified_name()) }
}

fn create_policy_statement(kind: StatementKind, verb: &str, policy: &[Token]) -> Statement {
    let table = policy.find_keyword(&["on"]).and_then(|on| policy.tail(on + 1).parse_qualified_name());
    create_table_statement(kind, &format!("{verb} ON"), table)
}

#[inline(never)]
fn classify_drop(rest: &[Token]) -> Statement {
    // These object types hold no data, but `CASCADE` drops the columns and tables that depend on them.
    const DEFINITIONS: &[&str] =
        &["function", "procedure", "routine", "aggregate", "type", "domain", "operator", "cast", "collation"];
    let clause = ObjectClause::parse(rest);
    let (verb, name_tokens) = (clause.format_action("DROP"), clause.name_tokens);
    let is_definition = rest.has_keyword_at(0, &["index", "trigger", "view", "rule", "statistics", "event"])
        || (rest.has_keyword_at(0, DEFINITIONS) && rest.find_keyword(&["cascade"]).is_none());
    match clause.object_type.as_deref().unwrap_or_default() {
        _ if rest.has_keyword_at(0, &["prepare", "temporary"]) => {
            create_object_statement(StatementKind::Write, &verb, name_tokens)
        }
        _ if is_definition => {
            let names = parse_name_list(name_tokens);
            let form = StatementForm::DropDefinition(clause.to_objects(&names));
            Statement {
                form,
                tables: Vec::new(),
                ..create_table_statement(StatementKind::Destroy(Destruction::DropDefinition), &verb, names)
            }
        }
        "TABLE" | "TABLES" | "VIEW" => create_table_statement(
            StatementKind::Destroy(Destruction::Drop),
            &verb,
            parse_name_list(name_tokens),
        ),
        "DATABASE" | "SCHEMA" => {
            create_object_statement(StatementKind::Destroy(Destruction::DropDatabase), &verb, name_tokens)
        }
        "POLICY" => create_policy_statement(
            StatementKind::Destroy(Destruction::WeakenRowSecurity),
            &verb,
            name_tokens,
        ),
        "OWNED" => create_object_statement(
            StatementKind::Destroy(Destruction::Drop),
            "DROP OWNED BY",
            name_tokens.tail(1),
        ),
        _ => create_object_statement(StatementKind::Destroy(Destruction::Drop), &verb, name_tokens),
    }
}

/// Changes a `DropDefinition` to a `Write` if later statements create all its objects again, as migrations do.
pub fn downgrade_recreated_drops(statements: &mut [Statement]) {
    const DROPS: StatementKind = StatementKind::Destroy(Destruction::DropDefinition);
    let Some(first_drop) = statements.iter().position(|statement| statement.kind == DROPS) else { return };
    let mut created_later = BTreeSet::new();
    for Statement { kind, form, .. } in statements.iter_mut().skip(first_drop).rev() {
        match &*form {
            StatementForm::Create(objects) => created_later.extend(objects),
            StatementForm::DropDefinition(objects)
                if *kind == DROPS
                    && !objects.is_empty()
                    && objects.iter().all(|object| created_later.contains(object)) =>
            {
                *kind = StatementKind::Write;
            }
            _ => {}
        }
    }
}

pub fn classify_create(rest: &[Token]) -> Statement {
    let clause = ObjectClause::parse(rest);
    let (verb, name_tokens) = (clause.format_action("CREATE"), clause.name_tokens);
    // MariaDB's `OR REPLACE` drops an existing table or database.
    let get_kind = |destruction| {
        if rest.starts_with_keywords(&["or", "replace"]) {
            StatementKind::Destroy(destruction)
        } else {
            StatementKind::Write
        }
    };
    let statement = match clause.object_type.as_deref().unwrap_or_default() {
        "TABLE" => {
            create_table_statement(get_kind(Destruction::Drop), &verb, name_tokens.parse_qualified_name())
        }
        "DATABASE" | "SCHEMA" => {
            create_object_statement(get_kind(Destruction::DropDatabase), &verb, name_tokens)
        }
        _ => create_object_statement(StatementKind::Write, &verb, name_tokens),
    };
    statement
        .with_form(StatementForm::Create(clause.to_objects(name_tokens.parse_qualified_name().as_slice())))
}

#[inline(never)]
fn classify_alter(rest: &[Token]) -> Statement {
    let clause = ObjectClause::parse(rest);
    let (verb, name_tokens) = (clause.format_action("ALTER"), clause.name_tokens);
    let weakening = StatementKind::Destroy(Destruction::WeakenRowSecurity);
    match clause.object_type.as_deref().unwrap_or_default() {
        "TABLE" => {
            let loss = name_tokens.split_at_keywords(&[","]).into_iter().find_map(classify_table_action);
            let kind = loss
                .as_ref()
                .map_or(StatementKind::Write, |(destruction, _)| StatementKind::Destroy(*destruction));
            let mut altered = create_table_statement(kind, &verb, name_tokens.parse_qualified_name());
            altered.summary.extend(loss.map(|(_, action)| format!(" {action}")));
            altered
        }
        "POLICY" if has_tautological_condition(name_tokens) => {
            create_policy_statement(weakening, &verb, name_tokens)
        }
        "ROLE" | "USER" if name_tokens.find_keyword(&["bypassrls"]).is_some() => {
            create_object_statement(weakening, &verb, name_tokens)
        }
        _ => create_object_statement(StatementKind::Write, &verb, name_tokens),
    }
}

fn has_tautological_condition(policy: &[Token]) -> bool {
    let mut conditions =
        policy.iterate_top_level().filter(|(_, word)| word.is_any_keyword(&["using", "check"]));
    conditions.any(|(index, _)| {
        policy.tail(index + 1).split_group().is_some_and(|(test, _)| condition::is_tautology(test, 0))
    })
}

/// Returns the destruction that one action of an `ALTER TABLE` causes, and its text for the summary.
fn classify_table_action(action: &[Token]) -> Option<(Destruction, String)> {
    const OBJECTS_WITHOUT_DATA: &[&str] = &[
        "constraint",
        "default",
        "not",
        "index",
        "key",
        "primary",
        "foreign",
        "check",
        "identity",
        "expression",
    ];
    if action.has_phrase(&["disable", "row", "level"]) || action.has_phrase(&["no", "force", "row", "level"])
    {
        return Some((Destruction::WeakenRowSecurity, "without ROW LEVEL SECURITY".to_owned()));
    }
    if action.has_phrase(&["truncate", "partition"]) {
        return Some((Destruction::Truncate, "TRUNCATE PARTITION".to_owned()));
    }
    let dropped = action.tail(action.find_keyword(&["drop"])? + 1);
    if dropped.starts_with_keywords(&["partition"]) {
        return Some((Destruction::Drop, "DROP PARTITION".to_owned()));
    }
    let column =
        dropped.skip_keywords(&["column", "if", "exists"]).parse_qualified_name().unwrap_or_default();
    (!dropped.has_keyword_at(0, OBJECTS_WITHOUT_DATA))
        .then(|| (Destruction::DropColumn, format!("DROP COLUMN {column}")))
}
