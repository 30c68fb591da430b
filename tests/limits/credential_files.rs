//! A file that is judged by its content and cannot be read is not assumed to be harmless.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

#[test]
fn printing_an_oversized_key_file_asks() {
    let env = TestEnv::new();
    env.write("bundle.pem", "a".repeat(5 << 20));
    env.assert_verdict(Ask(Rule::GUARD_INCOMPLETE), "cat bundle.pem");
    env.assert_verdict(NoOpinion, "cat bundle.pem > /dev/null");
    env.assert_verdict(NoOpinion, "cat missing.pem");
}
