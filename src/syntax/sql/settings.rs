//! Whether a listing of server settings can include one that holds a credential.

use super::keyword_sets::{self, KeywordSet};
use super::token::{Token, TokenKind, TokenSlice};
use crate::util::limits;

/// Relations with one row for each setting.
const RELATIONS: KeywordSet = KeywordSet::new(
    "global_variables persisted_variables pg_file_settings pg_settings pg_show_all_file_settings \
    pg_show_all_settings session_variables system_variables variables_by_thread",
);
/// The columns of `RELATIONS` that do not hold a setting's value.
const METADATA_COLUMNS: &[&str] = &[
    "name",
    "variable_name",
    "unit",
    "category",
    "short_desc",
    "extra_desc",
    "context",
    "vartype",
    "source",
    "sourcefile",
    "sourceline",
    "pending_restart",
    "applied",
    "error",
    ",",
];
const MAX_PATTERN_BYTES: usize = 256;

pub fn is_secret_setting(name: &str) -> bool {
    keyword_sets::SECRET_SETTINGS.contains(name) || is_secret_name(name)
}

/// Whether a query can return the value of a secret setting.
pub fn query_exposes_secret(tokens: &[Token]) -> bool {
    let mut references = tokens.iter().enumerate().filter(|(index, token)| {
        (token.is_name()
            && RELATIONS.contains(token.strip_quotes())
            && !tokens.has_keyword_at(index + 1, &["."]))
            || (token.is_name() && token.strip_quotes().eq_ignore_ascii_case("current_setting"))
    });
    let is_exposed = |(index, token): (usize, &Token)| {
        if RELATIONS.contains(token.strip_quotes()) {
            return !selects_only_metadata(tokens, index) && !is_filtered(tokens, index);
        }
        tokens.has_keyword_at(index + 1, &["("])
            && !(tokens.get(index + 2).is_some_and(is_harmless_name)
                && tokens.has_keyword_at(index + 3, &[")", ","]))
    };
    // Each reference is scanned to the end of the query, so any past the limit counts as exposed.
    references.by_ref().take(limits::MAX_DEPTH).any(is_exposed) || references.next().is_some()
}

/// `filter` follows `SHOW VARIABLES`.
pub fn show_exposes_secret(filter: &[Token]) -> bool {
    match filter {
        [like, pattern] if like.is("like") => !get_literal(pattern).is_some_and(is_harmless_pattern),
        _ => !(filter.starts_with_keywords(&["where"]) && restricts_names(filter.tail(1), "", 0)),
    }
}

/// `argument` follows psql's `\dconfig`, whose patterns are globs.
pub fn dconfig_exposes_secret(argument: &str) -> bool {
    let pattern = argument.trim().trim_end_matches(';').replace('*', "%").replace('?', "_");
    pattern.is_empty() || !is_harmless_pattern(&pattern)
}

fn selects_only_metadata(tokens: &[Token], relation_index: usize) -> bool {
    let source = tokens.tail(1).skip_keywords(METADATA_COLUMNS);
    let relation =
        source.tail(1).skip_keywords(&["pg_catalog", "information_schema", "performance_schema", "."]);
    tokens.starts_with_keywords(&["select"])
        && source.starts_with_keywords(&["from"])
        && tokens.len() - relation.len() == relation_index
        // A cast or a call could show a value in its error.
        && !relation.iter().any(|token| token.is_any_keyword(&["(", "::", "union", "intersect", "except"]))
}

/// Whether the relation at `index` is the only one of its `FROM`, with a `WHERE` that admits only harmless names.
fn is_filtered(tokens: &[Token], index: usize) -> bool {
    let from_distance = if tokens.has_keyword_at(index.wrapping_sub(1), &["."]) { 3 } else { 1 };
    let rest = tokens.tail(index + 1);
    let rest =
        if rest.starts_with_keywords(&["(", ")"]) { rest.tail(2) } else { rest }.skip_keywords(&["as"]);
    let (qualifier, rest) = match rest {
        [alias, rest @ ..] if alias.is_name() && !alias.is("where") => (Some(alias), rest),
        _ => (tokens.get(index), rest),
    };
    let clauses = rest.tail(1).split_at_keywords(&[
        "group",
        "order",
        "limit",
        "offset",
        "fetch",
        "union",
        "intersect",
        "except",
    ]);
    tokens.has_keyword_at(index.wrapping_sub(from_distance), &["from"])
        && rest.starts_with_keywords(&["where"])
        && qualifier.zip(clauses.first()).is_some_and(|(name, filter)| restricts_names(filter, name.text, 0))
}

fn restricts_names(condition: &[Token], qualifier: &str, depth: usize) -> bool {
    let restricts = |term: &[Token]| match term.split_group() {
        Some((inner, [])) => depth < limits::MAX_DEPTH && restricts_names(inner, qualifier, depth + 1),
        _ => compares_harmless_names(term, qualifier),
    };
    // These keywords change the operands of an `AND`.
    condition.find_keyword(&["between", "case", "xor", "|", "select"]).is_none()
        && condition
            .split_at_keywords(&["or"])
            .into_iter()
            .all(|branch| branch.split_at_keywords(&["and"]).into_iter().any(restricts))
}

fn compares_harmless_names(term: &[Token], qualifier: &str) -> bool {
    let term = match term {
        [table, dot, rest @ ..] if table.is(qualifier) && dot.is(".") => rest,
        _ => term,
    };
    let [column, operator, operand @ ..] = term else { return false };
    if !column.is_any_keyword(&["name", "\"name\"", "variable_name", "`variable_name`"]) {
        return false;
    }
    let is_harmless_list = |list: &[Token]| {
        list.split(|token| token.is(",")).all(|item| matches!(item, [name] if is_harmless_name(name)))
    };
    match operand {
        [name] if operator.is("=") => is_harmless_name(name),
        [pattern] if operator.is_any_keyword(&["like", "ilike"]) => {
            get_literal(pattern).is_some_and(is_harmless_pattern)
        }
        [regex] if operator.is_any_keyword(&["~", "regexp", "rlike"]) => {
            get_literal(regex).is_some_and(is_harmless_regex)
        }
        [_, list @ .., _] if operator.is("in") && operand.starts_with_keywords(&["("]) => {
            is_harmless_list(list)
        }
        [_, _, _, _, list @ .., _, _]
            if operator.is("=") && operand.starts_with_keywords(&["any", "(", "array", "["]) =>
        {
            is_harmless_list(list)
        }
        _ => false,
    }
}

fn get_literal<'a>(token: &Token<'a>) -> Option<&'a str> {
    (token.kind == TokenKind::String).then(|| token.strip_quotes())
}

fn is_harmless_name(token: &Token) -> bool {
    get_literal(token).is_some_and(|name| name.bytes().all(is_name_byte) && !is_secret_setting(name))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// Only an alternation of plain words, each with an optional `^`, is evaluated.
fn is_harmless_regex(regex: &str) -> bool {
    regex.split('|').all(|branch| {
        let (prefix, word) = branch.strip_prefix('^').map_or(("%", branch), |word| ("", word));
        is_harmless_pattern(&format!("{prefix}{}%", word.replace('.', "_")))
    })
}

/// Whether a `LIKE` pattern matches no secret setting.
fn is_harmless_pattern(pattern: &str) -> bool {
    let pattern = pattern.replace("\\_", "_").to_ascii_lowercase();
    pattern.len() <= MAX_PATTERN_BYTES
        && pattern.bytes().all(|byte| byte == b'%' || is_name_byte(byte))
        && !is_secret_name(pattern.trim_end_matches('%'))
        && !keyword_sets::SECRET_SETTINGS.iter().any(|name| matches_like(&pattern, name))
}

fn matches_like(pattern: &str, name: &str) -> bool {
    // The offsets in `name` that the pattern so far can reach, in ascending order.
    let offsets = pattern.bytes().fold(vec![0], |offsets: Vec<usize>, symbol| match symbol {
        b'%' => offsets.first().map(|&first| (first..=name.len()).collect()).unwrap_or_default(),
        _ => offsets
            .into_iter()
            .filter(|&offset| {
                name.as_bytes().get(offset).is_some_and(|&byte| symbol == b'_' || symbol == byte)
            })
            .map(|offset| offset + 1)
            .collect(),
    });
    offsets.last() == Some(&name.len())
}

/// Whether `name` suggests a secret. Suffixes are compared, so `password_changed_at` and `total_tokens` do not
/// match.
fn is_secret_name(name: &str) -> bool {
    let ends_with = |ending: &&str| {
        name.get(name.len().saturating_sub(ending.len())..)
            .is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    const STEMS: [&str; 12] = [
        "password",
        "passwd",
        "secret",
        "secrets",
        "token",
        "credentials",
        "conninfo",
        "secret_key",
        "api_key",
        "private_key",
        "access_key",
        "signing_key",
    ];
    let has_stem = name.len() >= "token".len() && STEMS.iter().any(ends_with);
    has_stem || keyword_sets::POSSIBLE_SECRET_NAMES.contains(name)
}
