//! Recognizes the queries of metrics and search servers, which read although they are posted or name any metric.

use serde_json::{Deserializer, Map, Value};

use crate::model::value::{Placeholder, SymbolicString};
use crate::resolver::Url;
use crate::util::lists::{secrets, urls};
use crate::util::text::split_words;

/// Whether the request is a Prometheus or Loki query. Another server could have the same path, so every parameter, in
/// `url` or in the form `data`, must be one of theirs.
pub fn is_metrics_query(url: &SymbolicString, data: &[SymbolicString]) -> bool {
    let (address, query) = url.text.split_once('?').unwrap_or((&url.text, ""));
    let path = Url::parse(address).path;
    let is_query_parameter = |parameter: &str| {
        let (key, value) = parameter.split_once('=').unwrap_or(("", ""));
        urls::METRICS_KEYS.matches(&decode_form_value(key)) && !is_sql_statement(&decode_form_value(value))
    };
    let forms = [query].into_iter().chain(data.iter().map(|form| form.text.as_str()));
    let mut parameters =
        forms.flat_map(|form| form.split('&')).filter(|parameter| !parameter.is_empty()).peekable();
    urls::METRICS_ENDPOINTS.matches(path)
        && !address.contains(['{', '[', '#', ';', '%'])
        && !path.contains("..")
        && !data.iter().chain([url]).any(SymbolicString::could_hold_syntax)
        && parameters.peek().is_some()
        && parameters.all(is_query_parameter)
}

fn decode_form_value(text: &str) -> String {
    percent_encoding::percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}

/// Whether `expression` starts like an SQL statement or a GraphQL mutation, or has an SQL comment or separator outside
/// its strings.
fn is_sql_statement(expression: &str) -> bool {
    let code = expression.split(['"', '`']).step_by(2).collect::<String>().to_ascii_lowercase();
    let mut words =
        code.split(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | ':'));
    let first_word = words.find(|word| !word.is_empty()).unwrap_or_default();
    [";", "--", "/*", "#"].iter().any(|syntax| code.contains(syntax))
        || urls::MUTATING_WORDS.matches(first_word)
        || urls::STATEMENT_WORDS.matches(first_word)
}

/// Whether `bodies` are JSON with only the top-level keys of an Elasticsearch query, and name no secret.
pub fn is_search_body(bodies: &[SymbolicString]) -> bool {
    bodies.iter().all(|body| {
        let text = body.text.replace(Placeholder::Word.sentinel(), "0");
        let mut documents = Deserializer::from_str(&text).into_iter::<Map<String, Value>>();
        !body.could_hold_syntax()
            && documents.all(|document| {
                document.is_ok_and(|keys| keys.keys().all(|key| urls::SEARCH_KEYS.matches(key)))
            })
            && !split_words(&text).iter().any(|word| secrets::NAMES.matches(word))
    })
}
