use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::alphabet::Alphabet;
use super::table::{Body, NAMES, PREFIXES};
use super::*;

fn generate_body(alphabet: Alphabet, length: usize, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let bytes =
        std::iter::repeat_with(|| rng.u8(..128)).filter(|&byte| alphabet.contains(byte) && byte != b'.');
    bytes.take(length).map(char::from).collect()
}

fn generate_github_token() -> String {
    format!("ghp_{}", generate_body(Alphabet::ALPHANUMERIC, 36, 1))
}

fn generate_jwt(claims: &str) -> String {
    let [header, payload] = [r#"{"alg":"HS256"}"#, claims].map(|json| URL_SAFE_NO_PAD.encode(json));
    format!("{header}.{payload}.{}", generate_body(Alphabet::WORD, 43, 2))
}

fn generate_key_lines(label: &str) -> Vec<String> {
    let body = (0..4).map(|seed| generate_body(Alphabet::BASE64, 64, seed)).chain(["Zq7w==".into()]);
    [format!("-----BEGIN {label}-----")]
        .into_iter()
        .chain(body)
        .chain([format!("-----END {label}-----")])
        .collect()
}

fn find_texts(text: &str) -> Vec<(&'static str, &str)> {
    find_credentials(text).into_iter().map(|found| (found.kind.as_str(), &text[found.range])).collect()
}

#[test]
fn every_prefix_is_found_at_its_minimum_length_and_not_below() {
    for format in PREFIXES.iter().filter(|format| format.kind != CredentialKind::NOT_LIVE) {
        let Body::Run(alphabet) = format.body else { continue };
        let prefix = str::from_utf8(format.literal).unwrap();
        for seed in 0..20 {
            let body = generate_body(alphabet, format.min_length, seed);
            let expected = if prefix.ends_with('/') { body.clone() } else { format!("{prefix}{body}") };
            assert_eq!(find_texts(&format!("a={prefix}{body} b")), [(format.kind.as_str(), &*expected)]);
            let truncated = format!("{prefix}{}", &body[1..]);
            assert!(
                find_credentials(&truncated).iter().all(|found| found.kind != format.kind),
                "{truncated}"
            );
        }
        let token = format!("{prefix}{}", generate_body(alphabet, format.min_length, 0));
        assert_eq!(
            find_possible_credentials(&token).last().map(|range| range.end),
            Some(token.len()),
            "{token}"
        );
    }
}

#[test]
fn every_name_is_found() {
    for format in NAMES.iter() {
        let Body::Run(alphabet) = format.body else { panic!("a name needs an alphabet") };
        let value = generate_body(alphabet, format.min_length, 3);
        let text = format!("{}={value}", str::from_utf8(format.literal).unwrap());
        assert_eq!(find_texts(&text), [(format.kind.as_str(), &*value)]);
    }
}

#[test]
fn a_token_is_found_in_any_context() {
    let token = generate_github_token();
    for context in [
        "@",
        "é@é",
        "+@",
        "It is @.",
        "https://x:@@example.com/",
        "/hook/@/run",
        r#"{"log":"a\n@\n"}"#,
        "token%3D@%26a",
        r"token\u003d@",
        "\x1b[1;31m@\x1b[0m",
        "\x1b[m@",
        "\x1b[K@",
        "--token=@",
        "TOKEN_@",
    ] {
        assert_eq!(find_texts(&context.replacen('@', &token, 1)), [("github-token", &*token)], "{context}");
    }
    assert_eq!(find_credentials(&format!("{token},{token}/{token}")).len(), 3);
}

#[test]
fn a_named_value_is_found_in_any_syntax() {
    let key = generate_body(Alphabet::BASE64, 40, 4);
    for context in [
        "AWS_SECRET_ACCESS_KEY=@",
        "aws_secret_access_key = @",
        r#"{\"SecretAccessKey\": \"@\"}"#,
        "<SecretAccessKey>@</SecretAccessKey>",
        "- name: AWS_SECRET_ACCESS_KEY\n          value: @",
    ] {
        assert_eq!(find_texts(&context.replace('@', &key)), [("aws-secret-key", &*key)], "{context}");
    }
}

#[test]
fn placeholders_hashes_and_ids_are_not_credentials() {
    let hex = generate_body(Alphabet::HEX, 64, 5);
    for text in [
        format!("ghp_{}", "x".repeat(36)),
        format!("ghp_{}", "ab12".repeat(9)),
        format!("ghp_EXAMPLE{}", generate_body(Alphabet::ALPHANUMERIC, 29, 6)),
        format!(
            "commit {} sha256:{hex} integrity sha512-{}==",
            &hex[..40],
            generate_body(Alphabet::BASE64, 86, 7)
        ),
        format!("AKIA{}", hex[..16].to_uppercase()),
        format!("sk_test_{} pk_live_{}", &hex[..24], &hex[..24]),
        format!("task-{hex} disk-{hex}"),
        "sk-ant-REDACTED".into(),
        "sk-fading-circle-with-a-long-class-name-2".into(),
        "123e4567-e89b-42d3-a456-426614174000 npm_config_user_agent_of_the_package_manager".into(),
        "secretAccessKey: resolvedCredentialsFromTheDefaultProviderChain,".into(),
        "AWS_SECRET_ACCESS_KEY=/run/secrets/production/storage/credentials/current".into(),
        generate_jwt(r#"{"iss": "supabase", "role": "anon"}"#),
        generate_jwt(r#"{"iss":"http://localhost:8080"}"#),
        generate_key_lines("PUBLIC KEY").join("\n"),
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----".into(),
    ] {
        assert_eq!(find_texts(&text), [], "{text}");
    }
}

#[test]
fn a_signed_jwt_is_a_credential() {
    let jwt = generate_jwt(r#"{"iss":"supabase","role":"service_role"}"#);
    assert_eq!(find_texts(&format!("Authorization: Bearer {jwt}\n")), [("jwt", &*jwt)]);
}

#[test]
fn every_line_of_a_private_key_is_covered() {
    for label in ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let lines = generate_key_lines(label);
        for text in [
            lines.join("\n"),
            lines.join("\r\n"),
            lines.join("\\n"),
            lines.join("\n2027-01-10T08:00:00Z api-1 | "),
            lines[..3].join("\n"),
            lines[3..].join("\n"),
        ] {
            let mut text = format!("the start\n{text}\nthe end");
            let [found] = &find_credentials(&text)[..] else { panic!("expected one key in {text}") };
            text.replace_range(found.range.clone(), "");
            assert!(lines[1..6].iter().all(|line| !text.contains(line)), "{text}");
            assert!(text.starts_with("the start\n") && text.ends_with("\nthe end"), "{text}");
        }
    }
    let encoded = STANDARD.encode(generate_key_lines("RSA PRIVATE KEY").join("\n"));
    assert_eq!(find_texts(&format!("client-key-data: {encoded}")), [("private-key", &*encoded)]);
}

#[test]
fn only_a_whole_marker_is_recognized() {
    let marker = format_marker(CredentialKind::PRIVATE_KEY);
    assert!(contains_marker(&format!("KEY={marker}\n")));
    assert!(!contains_marker(&marker[..marker.len() - 1]));
    assert!(!contains_marker("[tagout:redacted:KIND] [REDACTED]"));
}

proptest::proptest! {
    #[test]
    fn the_run_search_agrees_with_a_naive_search(text in r"([a-zA-Z0-9+/~._-]{0,30}[\x00-\x7Fé])*") {
        let is_run = |window: &[u8]| window.iter().all(|&byte| Alphabet::ANY.contains(byte));
        let expected = text.as_bytes().windows(20).position(is_run);
        proptest::prop_assert_eq!(Alphabet::ANY.find_run_start(text.as_bytes(), 0, 20), expected);
    }

    #[test]
    fn ranges_are_sorted_disjoint_and_on_character_boundaries(
        text in r"(ghp_|sk-|eyJ|accountkey|-----(BEGIN|END) PRIVATE KEY-----|[a-zA-Z0-9]{20}|[é.=/%\\ \n])*"
    ) {
        let mut previous_end = 0;
        for Credential { range, .. } in find_credentials(&text) {
            proptest::prop_assert!(range.start >= previous_end && text.get(range.clone()).is_some());
            previous_end = range.end;
        }
        proptest::prop_assert!(find_possible_credentials(&text).into_iter().all(|range| text.get(range).is_some()));
    }
}
