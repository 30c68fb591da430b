//! Finds providers' tokens, by their prefix or by the name before them.

use std::ops::Range;

use super::alphabet::Alphabet;
use super::placeholder::{has_harmless_claims, is_placeholder};
use super::table::{Body, Key, NAMES, PREFIXES, TokenFormat};
use super::{Credential, CredentialKind, Strictness};

/// No token is shorter, with its prefix.
const MIN_TOKEN_BYTES: usize = 20;

/// No row of names.txt has a smaller minimum length.
const MIN_NAMED_VALUE_BYTES: usize = 24;

/// How far before a value its name can start.
const MAX_NAME_DISTANCE_BYTES: usize = 96;

/// Returns the tokens in `text`, in order. Only runs of `MIN_TOKEN_BYTES` token bytes are examined.
pub fn find_tokens(text: &str, strictness: Strictness) -> Vec<Credential> {
    let scanner = TokenScanner { bytes: text.as_bytes(), strictness };
    let (mut tokens, mut position) = (Vec::new(), 0);
    while let Some(run) = Alphabet::ANY.find_run(scanner.bytes, position, MIN_TOKEN_BYTES) {
        scanner.scan_run(run.start + scanner.measure_escape_suffix(run.start)..run.end, &mut tokens);
        position = run.end;
    }
    tokens
}

/// Returns the last three letters of `bytes` in lowercase, and the offset of the first of them.
#[inline(always)]
fn find_last_letters(bytes: &[u8]) -> Option<(Key, usize)> {
    let (mut key, mut offset) = (Key::default(), bytes.len());
    for letter in key.iter_mut().rev() {
        offset = bytes.get(..offset)?.iter().rposition(|byte| byte.is_ascii_alphabetic())?;
        *letter = bytes.get(offset)?.to_ascii_lowercase();
    }
    Some((key, offset))
}

struct TokenScanner<'a> {
    bytes: &'a [u8],
    strictness: Strictness,
}

impl TokenScanner<'_> {
    #[inline(always)]
    fn slice_from(&self, start: usize) -> &[u8] {
        self.bytes.get(start..).unwrap_or_default()
    }

    /// Returns how many bytes at `start` belong to an escape that began before it: `\n`, `\u003d`, `%3D` or a color.
    fn measure_escape_suffix(&self, start: usize) -> usize {
        match (self.bytes.get(..start).and_then(<[u8]>::last), self.slice_from(start)) {
            (Some(b'\\'), [b'n' | b'r' | b't', ..]) | (Some(b'['), [b'm' | b'K', ..]) => 1,
            (Some(b'\\'), [b'u', b'0', b'0', ..]) => 5,
            (Some(b'%'), [b'0'..=b'7', ..]) | (Some(b'[' | b';'), [b'0'..=b'9', b'm', ..]) => 2,
            (Some(b'[' | b';'), [b'0'..=b'9', b'0'..=b'9', b'm', ..]) => 3,
            _ => 0,
        }
    }

    /// Appends the tokens of `run` to `tokens`. A token starts at the start of a word.
    #[inline(never)]
    fn scan_run(&self, run: Range<usize>, tokens: &mut Vec<Credential>) {
        let mut position = run.start;
        while position + MIN_TOKEN_BYTES <= run.end {
            let can_be_named = position == run.start && run.len() >= MIN_NAMED_VALUE_BYTES;
            let token =
                self.match_prefix(position).or_else(|| can_be_named.then(|| self.match_name(position))?);
            if let Some(token) = token {
                position = token.range.end;
                tokens.push(token);
            }
            let possible_starts = self.bytes.get(position..run.end - MIN_TOKEN_BYTES).unwrap_or_default();
            position += Alphabet::ALPHANUMERIC.count_leading(possible_starts) + 1;
        }
    }

    #[inline(always)]
    fn match_prefix(&self, start: usize) -> Option<Credential> {
        let key = *self.slice_from(start).first_chunk()?;
        if PREFIXES.has_formats(key) { self.match_longest_prefix(start, key) } else { None }
    }

    #[inline(never)]
    fn match_longest_prefix(&self, start: usize, key: Key) -> Option<Credential> {
        let formats = PREFIXES.get_formats(key);
        let tokens =
            formats.filter_map(|format| Some((format.literal.len(), self.match_format(start, &format)?)));
        tokens.max_by_key(|(prefix_length, _)| *prefix_length).map(|(_, token)| token)
    }

    fn match_format(&self, start: usize, format: &TokenFormat) -> Option<Credential> {
        if !self.slice_from(start).starts_with(format.literal) {
            return None;
        }
        let body_start = start + format.literal.len();
        let is_url = format.literal.ends_with(b"/");
        let end = match (self.strictness, format.body) {
            (Strictness::Live, _) if format.kind == CredentialKind::NOT_LIVE => return None,
            (Strictness::Live, Body::Jwt) => self.find_jwt_end(start)?,
            (Strictness::Live, Body::Run(alphabet)) => {
                self.find_live_body_end(body_start, alphabet, format.min_length)?
            }
            (Strictness::Possible, _) if is_url => self.find_body_end(body_start, Alphabet::ANY),
            (Strictness::Possible, _) => self.find_possible_body_end(body_start, format)?,
        };
        Some(Credential { kind: format.kind, range: if is_url { body_start } else { start }..end })
    }

    /// Matches the value at `start` by the letters before it, so any quoting and any separator can be between them.
    fn match_name(&self, start: usize) -> Option<Credential> {
        let mut before = self.bytes.get(start.saturating_sub(MAX_NAME_DISTANCE_BYTES)..start)?;
        let (mut key, key_start) = find_last_letters(before)?;
        // Kubernetes and ECS list a variable as `name: NAME` and `value: VALUE`.
        if let (b"lue", Some([name @ .., b'v' | b'V', b'a' | b'A'])) = (&key, before.get(..key_start)) {
            (key, before) = (find_last_letters(name)?.0, name);
        }
        if !NAMES.has_formats(key) {
            return None;
        }
        let letters =
            before.iter().rev().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase);
        NAMES.get_formats(key).find_map(|format| {
            let Body::Run(alphabet) = format.body else { return None };
            if !letters.clone().take(format.literal.len()).eq(format.literal.iter().rev().copied()) {
                return None;
            }
            let range = start..self.find_live_body_end(start, alphabet, format.min_length)?;
            // In source code an identifier follows such a name.
            let is_random =
                self.bytes.get(range.clone())?.iter().any(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'/'));
            is_random.then_some(Credential { kind: format.kind, range })
        })
    }

    /// Returns the end of the body at `start`, with its base64 padding and without a sentence's full stop.
    fn find_body_end(&self, start: usize, alphabet: Alphabet) -> usize {
        let end = start + alphabet.count_leading(self.slice_from(start));
        match self.slice_from(end.saturating_sub(1)) {
            [b'.', ..] if end > start => end - 1,
            [_, b'=', b'=', ..] => end + 2,
            [_, b'=', ..] if alphabet.contains(b'+') => end + 1,
            _ => end,
        }
    }

    /// A mismatch examines a bounded number of bytes, which keeps the scan linear.
    fn find_live_body_end(&self, start: usize, alphabet: Alphabet, min_length: usize) -> Option<usize> {
        const MIN_SAMPLE_BYTES: usize = 80;
        let rest = self.slice_from(start);
        let sample = rest.get(..min_length.max(MIN_SAMPLE_BYTES)).unwrap_or(rest);
        let sample = sample.get(..alphabet.count_leading(sample))?;
        (sample.len() >= min_length && !is_placeholder(sample)).then(|| self.find_body_end(start, alphabet))
    }

    /// Accepts half of a body, if it has a digit or an uppercase letter.
    fn find_possible_body_end(&self, start: usize, format: &TokenFormat) -> Option<usize> {
        let alphabet = match format.body {
            Body::Run(alphabet) if alphabet.contains(b'+') => Alphabet::ANY,
            _ => Alphabet::DOTTED,
        };
        let min_length = (format.min_length / 2).max(MIN_TOKEN_BYTES.saturating_sub(format.literal.len()));
        let sample = self.slice_from(start).get(..min_length)?;
        let is_token = alphabet.count_leading(sample) == min_length
            && sample.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        is_token.then(|| self.find_body_end(start, alphabet))
    }

    /// Returns the end of the signed JWT at `start`, unless its claims show that it is harmless.
    fn find_jwt_end(&self, start: usize) -> Option<usize> {
        /// An HS256 signature, the shortest, in base64.
        const MIN_SIGNATURE_BYTES: usize = 43;
        if self.bytes.get(..start)?.last().is_some_and(|byte| matches!(byte, b'_' | b'-')) {
            return None;
        }
        let skip_segment = |start: usize| {
            let end = start + Alphabet::WORD.count_leading(self.slice_from(start));
            (self.bytes.get(end) == Some(&b'.')).then_some(end + 1)
        };
        let payload_start = skip_segment(start)?;
        let signature_start = skip_segment(payload_start)?;
        let end = self.find_live_body_end(signature_start, Alphabet::WORD, MIN_SIGNATURE_BYTES)?;
        (!has_harmless_claims(self.bytes.get(payload_start..signature_start - 1)?)).then_some(end)
    }
}
