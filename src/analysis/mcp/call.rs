//! Classifies an MCP tool call by the words of its name and the fields of its input.

use std::sync::LazyLock;

use serde_json::{Map, Value as Json};

use crate::analysis::tools::list_items;
use crate::config::{McpAccess, McpTool};
use crate::model::action::{Effect, RemovalKind, WriteMode};
use crate::model::call::Content;
use crate::model::rule::Rule;
use crate::model::value::{SymbolicString, quote_shell_word};
use crate::syntax::sql;
use crate::util::lists::{live_credentials, mcp};
use crate::util::text::split_words;
use crate::util::wildcard::PatternSet;

static NO_FIELDS: LazyLock<Map<String, Json>> = LazyLock::new(Map::new);

pub struct McpCall<'a> {
    /// The words of the tool's name, without the server prefix.
    name_words: Vec<String>,
    pub server: &'a str,
    input: &'a Map<String, Json>,
    pub config: McpTool,
}

impl<'a> McpCall<'a> {
    pub fn new(server: &'a str, name: &str, input: &'a Json, config: McpTool) -> Self {
        Self { name_words: split_words(name), server, input: input.as_object().unwrap_or(&NO_FIELDS), config }
    }

    pub fn has_field(&self, list: PatternSet) -> bool {
        self.input.keys().any(|key| matches_field_name(list, key))
    }

    pub fn declares_write(&self) -> bool {
        let is_flagged = self.input.get("write").is_some_and(|flag| flag == true || flag == "true");
        is_flagged || self.config.does == Some(McpAccess::Write)
    }

    pub fn has_name_word(&self, list: PatternSet) -> bool {
        self.name_words.iter().any(|word| list.matches(word))
    }

    pub fn format_snake_case_name(&self) -> String {
        self.name_words.join("_")
    }

    pub fn has_read_name(&self) -> bool {
        is_read_name(&self.name_words)
    }

    /// Whether the name suggests a read by a verb, and not only by a noun such as `logs`.
    pub fn has_read_verb(&self) -> bool {
        self.has_read_name()
            && (self.has_name_word(mcp::READ_VERBS)
                || self.name_words.first().is_some_and(|word| mcp::QUERY_VERBS.matches(word)))
    }

    /// Whether the main verb of the name is a mutating verb.
    pub fn has_mutating_name(&self) -> bool {
        classify_verb(&self.name_words) == Some(false)
    }

    /// Whether the tool reads a secret: `get_secret`, or a `get` with the kind `Secret` and a name.
    pub fn reads_secret(&self) -> bool {
        let is_secret = |word: &str| mcp::SECRET_KINDS.matches(&word.to_lowercase());
        let has_secret_kind = self.get_strings(None, mcp::NAME_FIELDS).iter().any(|name| !name.is_empty())
            && self.get_strings(None, mcp::KIND_FIELDS).into_iter().any(is_secret);
        self.has_name_word(mcp::GET_VERBS)
            && (has_secret_kind || mcp::SECRET_TOOLS.matches(&self.format_snake_case_name()))
    }

    /// Whether the name says that the tool returns a credential, as `get_connection_string` does.
    pub fn returns_credential(&self) -> bool {
        live_credentials::MCP_TOOLS.matches(&self.format_snake_case_name())
            && !self.has_name_word(live_credentials::MCP_METADATA_WORDS)
            && !self.has_mutating_name()
    }

    /// Whether a key or a string of the input, at any depth, satisfies `predicate`.
    pub fn has_input_text(&self, predicate: &dyn Fn(&str) -> bool) -> bool {
        self.input.values().any(|value| contains_text(value, predicate))
    }

    /// Whether the input names something that may be a secret, such as the key `stripe:api_key`.
    pub fn may_select_secret(&self) -> bool {
        self.has_input_text(&|text| mcp::SENSITIVE_VALUES.matches(&text.to_lowercase()))
    }

    /// Yields the fields that are not null, with their names in snake case. A wrapper field yields its own fields.
    pub fn iter_fields(&self) -> impl Iterator<Item = (String, &'a Json)> + use<'a> {
        let unwrap_field = |(key, value): (&'a String, &'a Json)| {
            let wrapped = value.as_object().filter(|_| mcp::WRAPPER_FIELDS.matches(key));
            wrapped.into_iter().flatten().chain(wrapped.is_none().then_some((key, value)))
        };
        let fields = self.input.iter().flat_map(unwrap_field).filter(|(_, value)| !value.is_null());
        fields.map(|(key, value)| (split_words(key).join("_"), value))
    }

    /// Returns the branch that the tool commits to on a forge such as GitHub.
    pub fn get_pushed_branch(&self) -> Option<&'a str> {
        let commits = self.has_name_word(mcp::COMMIT_VERBS)
            || (self.has_name_word(mcp::FILE_NOUNS) && self.has_name_word(mcp::FILE_WRITE_VERBS));
        let pushes = commits
            && self.has_field(mcp::FORGE_FIELDS)
            && self.has_field(mcp::COMMIT_FIELDS)
            && !self.has_read_name();
        pushes.then(|| self.get_strings(None, mcp::BRANCH_FIELDS).pop())?
    }

    /// Returns the values of the `configured` field or, if that is `None`, of the fields in `list`.
    pub fn get_values(
        &self,
        configured: Option<&String>,
        list: PatternSet,
    ) -> impl Iterator<Item = &'a Json> {
        let is_selected =
            move |key: &String| configured.map_or_else(|| matches_field_name(list, key), |name| name == key);
        let input = self.input;
        let wrapped = mcp::WRAPPER_FIELDS.iter().filter_map(|key| input.get(key)?.as_object()).flatten();
        input.iter().chain(wrapped).filter(move |(key, _)| is_selected(key)).map(|(_, value)| value)
    }

    /// Returns the strings in `get_values`, with arrays flattened.
    pub fn get_strings(&self, configured: Option<&String>, list: PatternSet) -> Vec<&'a str> {
        self.get_values(configured, list).flat_map(list_items).filter_map(Json::as_str).collect()
    }

    pub fn get_working_directory(&self) -> Option<&'a str> {
        self.get_strings(None, mcp::CWD_FIELDS).into_iter().find(|path| !path.is_empty())
    }

    pub fn get_sql_texts(&self) -> Vec<&'a str> {
        let mut texts = self.get_strings(self.config.sql.as_ref(), mcp::SQL_FIELDS);
        let is_configured = self.config.command.is_some() || (self.config.sql.is_some() && !texts.is_empty());
        if !is_configured && !self.has_name_word(mcp::DOCUMENTATION_WORDS) {
            let is_database = self.has_name_word(mcp::DATABASE_WORDS)
                || split_words(self.server).iter().any(|word| mcp::DATABASE_WORDS.matches(word));
            let is_sql = |text: &&str| {
                is_database || (self.has_name_word(mcp::QUERY_VERBS) && sql::looks_like_sql(text))
            };
            texts.extend(self.get_strings(None, mcp::QUERY_FIELDS).into_iter().filter(is_sql));
        }
        texts
    }

    /// Returns an array field that may be the argv of one command, quoted as shell text.
    pub fn format_argv(&self) -> Option<String> {
        let list = self.get_values(None, mcp::ARGV_FIELDS).find_map(Json::as_array)?;
        list.first()?.as_str().filter(|program| !program.contains(' '))?;
        let quote = |item: &Json| {
            item.as_str().map_or_else(|| item.to_string(), |text| quote_shell_word(text).to_string())
        };
        Some(Vec::from_iter(list.iter().map(quote)).join(" "))
    }

    pub fn get_destructive_rule(&self) -> Option<Rule> {
        // If `server` is empty, the name may start with a server prefix of any length.
        let leading = self.name_words.iter().take(if self.server.is_empty() { usize::MAX } else { 1 });
        let verbs = [
            (mcp::LIST_VERBS, None),
            (mcp::DELETE_VERBS, Some(Rule::MCP_DELETE)),
            (mcp::RELEASE_VERBS, Some(Rule::MCP_RELEASE)),
        ];
        // `drop` is not destructive in `drag_and_drop`.
        let is_gesture = |word: &String| {
            word == "drop" && self.name_words.len() > 1 && self.name_words.last() == Some(word)
        };
        let mut words = leading.chain(self.name_words.last()).filter(|word| !is_gesture(word));
        words.find_map(|word| verbs.iter().find(|(list, _)| list.matches(word)))?.1
    }

    pub fn get_file_effect(&self, path: SymbolicString) -> Option<Effect<'a>> {
        if self.has_name_word(mcp::FILE_REMOVE_VERBS) {
            return Some(Effect::RemoveFile { path, removal_kind: RemovalKind::Tree });
        }
        if self.config.path.is_none() && !self.has_name_word(mcp::FILE_WRITE_VERBS) {
            return self
                .has_name_word(mcp::FILE_READ_VERBS)
                .then_some(Effect::ReadFile { path, recursive: false });
        }
        let write_mode = if self.has_name_word(mcp::DIRECTORY_NOUNS) {
            WriteMode::Create
        } else if self.has_name_word(mcp::FILE_REPLACE_VERBS) {
            let content = self.get_strings(None, mcp::CONTENT_FIELDS).first().copied();
            WriteMode::Replace(content.map(|text| Content::Text(text.into())))
        } else {
            WriteMode::Edit(None)
        };
        Some(Effect::WriteFile { path, write_mode })
    }

    /// Whether the name and the input suggest no effect other than running the SQL or the command.
    /// If `is_known_runner`, data/mcp/ already vouches for the tool's name and the names of its fields.
    pub fn only_runs_code(&self, is_known_runner: bool) -> bool {
        let config = &self.config;
        let matches_any_list =
            |lists: &[PatternSet], key: &str| lists.iter().any(|list| matches_field_name(*list, key));
        let is_code = |key: &String| {
            [&config.sql, &config.command].into_iter().flatten().any(|name| name == key)
                || matches_any_list(&[mcp::SQL_FIELDS, mcp::QUERY_FIELDS, mcp::COMMAND_FIELDS], key)
        };
        let is_target = |key: &String| {
            config.host.as_ref() == Some(key)
                || matches_any_list(&[mcp::HOST_FIELDS, mcp::SUBTARGET_FIELDS], key)
        };
        let wrapped = self.get_values(None, mcp::WRAPPER_FIELDS).filter_map(Json::as_object).flatten();
        let fields = Vec::from_iter(self.input.iter().chain(wrapped).filter(|(_, value)| !value.is_null()));
        let is_fully_analyzed = fields.iter().filter(|(key, _)| is_code(key)).count() == 1
            && self.format_argv().is_none()
            && fields.iter().all(|(key, value)| {
                list_items(value).iter().all(Json::is_string) || !(is_code(key) || is_target(key))
            });
        let has_only_known_words = || {
            self.name_words.iter().all(|word| mcp::EXECUTION_WORDS.matches(word))
                && self.input.keys().all(|key| {
                    is_code(key) || is_target(key) || matches_field_name(mcp::HARMLESS_FIELDS, key)
                })
        };
        is_fully_analyzed && (is_known_runner || *config != McpTool::default() || has_only_known_words())
    }
}

/// Whether `words` suggest a read. In a compound name such as `find_and_update`, no part may have a mutating verb.
pub fn is_read_name(words: &[String]) -> bool {
    let mut parts = words.split(|word| matches!(word.as_str(), "and" | "or" | "then")).map(classify_verb);
    parts.next().flatten().unwrap_or_else(|| words.iter().any(|word| mcp::READ_NOUNS.matches(word)))
        && parts.all(|is_read| is_read != Some(false))
}

/// The payload parser limits the depth of `value`.
fn contains_text(value: &Json, predicate: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Json::String(text) => predicate(text),
        Json::Array(items) => items.iter().any(|item| contains_text(item, predicate)),
        Json::Object(fields) => {
            fields.iter().any(|(key, item)| predicate(key) || contains_text(item, predicate))
        }
        _ => false,
    }
}

/// Returns whether the main verb of `words` is a read verb, or `None` if there is no verb. The main verb is the first,
/// unless `words` start with a noun and end with a read verb, as in `pod_restart_count`.
fn classify_verb(words: &[String]) -> Option<bool> {
    let classify_word = |word: &String| {
        let is_read = mcp::READ_VERBS.matches(word);
        (is_read || mcp::MUTATING_VERBS.matches(word)).then_some(is_read)
    };
    let (first, last) = (classify_word(words.first()?), classify_word(words.last()?));
    let later = words.array_windows().filter(|[before, _]| !mcp::NOUN_MODIFIERS.matches(before));
    first
        .or(last.filter(|is_read| *is_read))
        .or_else(|| later.filter_map(|[_, word]| classify_word(word)).next())
}

fn matches_field_name(list: PatternSet, key: &str) -> bool {
    list.matches(&split_words(key).join("_"))
}
