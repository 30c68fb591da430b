//! Classifies a target by its name, for targets that no config lists.

use crate::util::lists::urls;
use crate::util::text;

/// True of `api-prod-2`, `prod1` and `appProduction`; not of `product`, `nonprod` or `pre-prod`.
pub fn has_production_word(name: &str) -> bool {
    let equals_any =
        |word: &str, choices: &[&str]| choices.iter().any(|choice| word.eq_ignore_ascii_case(choice));
    let starts_word =
        |bytes: &[u8; 3]| matches!(bytes, [b'p' | b'P', b'r' | b'R', b'o' | b'O' | b'd' | b'D']);
    let mut previous = "";
    name.as_bytes().array_windows().any(starts_word)
        && text::split_runs(name, char::is_alphabetic).any(|word| {
            let is_negated = equals_any(std::mem::replace(&mut previous, word), &["non", "not", "pre"]);
            !is_negated && equals_any(word, &["prod", "production", "prd"])
        })
}

/// Whether `name` denotes a database that a test suite creates and drops.
pub fn is_test_name(name: &str) -> bool {
    let last = name.rsplit(['_', '-']).next().unwrap_or(name);
    last.eq_ignore_ascii_case("test") || last.eq_ignore_ascii_case("testing")
}

pub fn is_database_url(text: &str) -> bool {
    text.contains("://") && urls::DATABASES.matches(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn production_words_match_only_whole_words() {
        for name in
            ["prod", "api-prod-2", "prod1", "app_production", "PRD", "db01prod", "shopProdDb", "a.prod.b"]
        {
            assert!(has_production_word(name), "{name}");
        }
        for name in ["", "product", "nonprod", "non-prod", "pre_prod", "nonProd", "reproduction", "prodé"] {
            assert!(!has_production_word(name), "{name}");
        }
    }
}
