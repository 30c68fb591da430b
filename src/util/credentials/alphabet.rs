//! Sets of bytes that tokens consist of.

use std::ops::Range;

/// A set of ASCII bytes, as a mask over the classes of `BYTE_CLASSES`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alphabet(u8);

const HEX_DIGIT: u8 = 1;
const OTHER_LETTER: u8 = 1 << 1;
const UNDERSCORE_OR_HYPHEN: u8 = 1 << 2;
const DOT: u8 = 1 << 3;
const PLUS_OR_SLASH: u8 = 1 << 4;
const TILDE: u8 = 1 << 5;

static BYTE_CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte: u8 = 0;
    while byte.is_ascii() {
        classes[byte as usize] = match byte {
            b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F' => HEX_DIGIT,
            b'g'..=b'z' | b'G'..=b'Z' => OTHER_LETTER,
            b'_' | b'-' => UNDERSCORE_OR_HYPHEN,
            b'.' => DOT,
            b'+' | b'/' => PLUS_OR_SLASH,
            b'~' => TILDE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

impl Alphabet {
    pub const HEX: Self = Self(HEX_DIGIT);
    pub const ALPHANUMERIC: Self = Self(HEX_DIGIT | OTHER_LETTER);
    pub const WORD: Self = Self(Self::ALPHANUMERIC.0 | UNDERSCORE_OR_HYPHEN);
    pub const DOTTED: Self = Self(Self::WORD.0 | DOT);
    pub const BASE64: Self = Self(Self::ALPHANUMERIC.0 | PLUS_OR_SLASH);
    pub const ANY: Self = Self(Self::DOTTED.0 | PLUS_OR_SLASH | TILDE);

    #[inline(always)]
    pub fn contains(self, byte: u8) -> bool {
        BYTE_CLASSES[usize::from(byte)] & self.0 != 0
    }

    /// Returns the length of the longest prefix of `bytes` that is in the alphabet.
    #[inline(always)]
    pub fn count_leading(self, bytes: &[u8]) -> usize {
        bytes.iter().position(|&byte| !self.contains(byte)).unwrap_or(bytes.len())
    }

    /// Returns the start of the first run of at least `min_length` bytes at or after `from`. It tests the end of a
    /// possible run first, and continues after the last byte that is not in the alphabet.
    #[inline(always)]
    pub fn find_run_start(self, bytes: &[u8], from: usize, min_length: usize) -> Option<usize> {
        let mut start = from;
        loop {
            let window = bytes.get(start..start + min_length)?;
            let separators = window.last_chunk().map_or(0, find_separators);
            start += if separators != 0 {
                min_length - (separators.leading_zeros() / u8::BITS) as usize
            } else if let Some(index) = window.iter().rposition(|&byte| !self.contains(byte)) {
                index + 1
            } else {
                return Some(start);
            };
        }
    }

    /// Returns the first run of at least `min_length` bytes at or after `from`.
    #[inline(always)]
    pub fn find_run(self, bytes: &[u8], from: usize, min_length: usize) -> Option<Range<usize>> {
        let start = self.find_run_start(bytes, from, min_length)?;
        let checked_end = start + min_length;
        Some(start..checked_end + self.count_leading(bytes.get(checked_end..)?))
    }
}

/// Sets the high bit of each byte of `chunk` that is not ASCII, is below `+`, or is one of `,:;<=>?`. No alphabet has
/// these. All bytes are tested at once, because a branch on each would be mispredicted at every word.
#[inline(always)]
fn find_separators(chunk: &[u8; 16]) -> u128 {
    const LOW_BITS: u128 = u128::MAX / 0xFF;
    const HIGH_BITS: u128 = LOW_BITS << 7;
    let bytes = u128::from_le_bytes(*chunk);
    let mask_at_least = |limit: u8| (bytes & !HIGH_BITS).wrapping_add(LOW_BITS * u128::from(0x80 - limit));
    // Each limit inverts the mask, so it is set in every second interval.
    let candidates = mask_at_least(b'+')
        ^ mask_at_least(b',')
        ^ mask_at_least(b'-')
        ^ mask_at_least(b':')
        ^ mask_at_least(b'@');
    (bytes | !candidates) & HIGH_BITS
}
