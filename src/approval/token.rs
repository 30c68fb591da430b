//! Unguessable tokens for the approval page's URLs.

use std::io;

use subtle::ConstantTimeEq;

/// Returns 128 random bits as 32 hexadecimal digits.
pub fn generate_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Compares in constant time, so the response time does not reveal a matching prefix of `expected`.
pub fn constant_time_eq(actual: &str, expected: &str) -> bool {
    actual.as_bytes().ct_eq(expected.as_bytes()).into()
}
