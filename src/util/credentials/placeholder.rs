//! Tells a generated token from text that only has its format.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::util::lists::credentials::{HARMLESS_CLAIMS, PLACEHOLDER_WORDS};

/// Fewer distinct bytes indicate filler, such as `abababab`.
const MIN_DISTINCT_BYTES: u32 = 8;

/// Whether `body`, the text after a token's prefix, is filler, words or a documentation sample.
pub fn is_placeholder(body: &[u8]) -> bool {
    let distinct_bytes = body.iter().fold(0_u128, |set, byte| set | 1 << (byte & 0x7F));
    distinct_bytes.count_ones() < MIN_DISTINCT_BYTES
        || !body.split(|byte| !byte.is_ascii_alphanumeric()).any(is_random_segment)
        || PLACEHOLDER_WORDS.iter().any(|word| contains_word(body, word.as_bytes()))
}

/// Whether the alphanumeric `segment` is too long for a word, or mixes lowercase, uppercase and digits.
fn is_random_segment(segment: &[u8]) -> bool {
    const MIN_MIXED_BYTES: usize = 8;
    const MIN_UNMIXED_BYTES: usize = 20;
    // The first letter of a word can be a capital.
    let has_class = |class: &fn(&u8) -> bool| segment.iter().skip(1).any(class);
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    segment.len() >= MIN_UNMIXED_BYTES
        || segment.len() >= MIN_MIXED_BYTES && classes.into_iter().filter(has_class).count() > 1
}

/// Whether `body` has `word` in lowercase, in uppercase or capitalized. Random text too often has it in mixed case.
fn contains_word(body: &[u8], word: &[u8]) -> bool {
    body.windows(word.len()).any(|window| {
        window.eq_ignore_ascii_case(word)
            && (window.get(1..) == word.get(1..) || !window.iter().any(u8::is_ascii_lowercase))
    })
}

/// Whether `payload`, the second segment of a JWT, is not base64 or has one of the `harmless_claims`.
pub fn has_harmless_claims(payload: &[u8]) -> bool {
    let Ok(mut claims) = URL_SAFE_NO_PAD.decode(payload) else { return true };
    claims.retain(|byte| !byte.is_ascii_whitespace());
    let claims = String::from_utf8_lossy(&claims);
    HARMLESS_CLAIMS.iter().any(|claim| claims.contains(claim))
}
