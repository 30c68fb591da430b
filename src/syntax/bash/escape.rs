//! Backslash escapes, as in `$'…'`.

/// Decodes the backslash escapes in `text`. Bytes that do not form UTF-8 become U+FFFD.
pub fn decode_escapes(text: &str) -> String {
    if !text.as_bytes().contains(&b'\\') {
        return text.to_owned();
    }
    let mut decoded = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        decoded.extend(plain.bytes());
        rest = decode_escape(escape, &mut decoded).unwrap_or_else(|| {
            decoded.push(b'\\');
            escape
        });
    }
    decoded.extend(rest.bytes());
    String::from_utf8_lossy(&decoded).into_owned()
}

/// Appends the value of `escape`, the text after a backslash, to `decoded`. Returns the remaining text, or
/// `None` for an invalid escape.
fn decode_escape<'a>(escape: &'a str, decoded: &mut Vec<u8>) -> Option<&'a str> {
    let (letter, rest) = escape.split_at_checked(1)?;
    let (value, rest) = match letter.bytes().next()? {
        b'a' => (0x07, rest),
        b'b' => (0x08, rest),
        b't' => (0x09, rest),
        b'n' => (0x0A, rest),
        b'v' => (0x0B, rest),
        b'f' => (0x0C, rest),
        b'r' => (0x0D, rest),
        b'e' | b'E' => (0x1B, rest),
        byte @ (b'\\' | b'\'' | b'"' | b'?') => (byte.into(), rest),
        b'0'..=b'7' => parse_number(escape, 8, 3)?,
        b'x' => parse_braced_number(rest).or_else(|| parse_number(rest, 16, 2))?,
        b'c' => (u32::from(rest.bytes().next()? & 0x1F), rest.strip_prefix(r"\\").or(rest.get(1..))?),
        byte @ (b'u' | b'U') => {
            let (value, rest) = parse_number(rest, 16, if byte == b'u' { 4 } else { 8 })?;
            let character = char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER);
            decoded.extend(character.encode_utf8(&mut [0; 4]).bytes());
            return Some(rest);
        }
        _ => return None,
    };
    decoded.push(value as u8);
    Some(rest)
}

fn parse_number(text: &str, radix: u32, max_digits: usize) -> Option<(u32, &str)> {
    let digits = text.chars().take(max_digits).map_while(|digit| digit.to_digit(radix));
    let (value, length) =
        digits.fold((0_u32, 0), |(value, length), digit| (value.wrapping_mul(radix) | digit, length + 1));
    (length > 0).then_some((value, text.get(length..)?))
}

fn parse_braced_number(text: &str) -> Option<(u32, &str)> {
    let digits = text.strip_prefix('{')?;
    let (value, rest) = parse_number(digits, 16, usize::MAX).unwrap_or((0, digits));
    Some((value, rest.strip_prefix('}').unwrap_or(rest)))
}
