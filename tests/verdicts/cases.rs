//! A case is an expectation and, from column 10, a command or `@Tool {input}`. The label `.` continues the previous case.
//! A case that asks or denies starts with the id of the rule that the reason must name: `prod.write: CALL`.

use std::collections::BTreeSet;
use std::fs;

use tagout::model::rule::Rule;

use crate::support::expectation::{Expectation, split_rule_id};
use crate::support::{TestEnv, read_catalog_entries};

const TEXT_COLUMN: usize = 9;

/// Returns the label and the text of each case in `cases/`.
fn read_cases() -> Vec<(String, String)> {
    let mut cases: Vec<(String, String)> = Vec::new();
    for file in fs::read_dir("tests/verdicts/cases").unwrap() {
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let (label, text) = line.split_at_checked(TEXT_COLUMN).unwrap_or((line, ""));
            match label.trim() {
                "." => cases.last_mut().unwrap().1 += &format!("\n{text}"),
                label if label.is_empty() || label.starts_with('#') => {}
                label => cases.push((label.to_owned(), text.to_owned())),
            }
        }
    }
    assert!(!cases.is_empty());
    cases
}

#[test]
fn every_case_gets_its_verdict() {
    let env = TestEnv::new();
    let cases = read_cases();
    let find_mismatch = |(label, text): &(String, String)| {
        let (expectation, call) = Expectation::parse(label, text);
        env.find_mismatch(expectation, call)
    };
    let failures: Vec<String> = cases.iter().filter_map(find_mismatch).collect();
    assert!(failures.is_empty(), "{} of {} cases:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

#[test]
fn every_rule_has_a_case() {
    let case_texts = read_cases().into_iter().map(|(_, text)| text);
    let example_texts = read_catalog_entries().into_iter().flat_map(|(_, _, entry)| entry.asks);
    let mut covered: BTreeSet<Rule> =
        case_texts.chain(example_texts).filter_map(|text| Some(split_rule_id(&text)?.0)).collect();
    covered.extend(crate::configured_rules::RULES);
    // Every `allow` case asserts this rule.
    covered.insert(Rule::PROD_READ);
    let uncovered: Vec<Rule> = Rule::all().filter(|rule| !covered.contains(rule)).collect();
    assert!(uncovered.is_empty(), "no case asserts {uncovered:?}");
}
