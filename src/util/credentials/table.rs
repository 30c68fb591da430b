//! The tables of data/credentials, parsed at compile time. A malformed row fails the build.

use super::CredentialKind;
use super::alphabet::Alphabet;

pub static PREFIXES: FormatTable<256> =
    FormatTable::parse(include_str!("../../../data/credentials/prefixes.txt"), KeyPosition::Start);
pub static NAMES: FormatTable<64> =
    FormatTable::parse(include_str!("../../../data/credentials/names.txt"), KeyPosition::End);

const BUCKET_BITS: u32 = 11;
const NO_ROW: u16 = u16::MAX;

/// The three bytes of a literal that select its hash bucket.
pub type Key = [u8; 3];

/// The end of a literal that is its `Key`.
enum KeyPosition {
    Start,
    End,
}

/// What follows a prefix or a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Run(Alphabet),
    Jwt,
}

pub struct TokenFormat {
    pub kind: CredentialKind,
    /// The prefix or the name.
    pub literal: &'static [u8],
    pub body: Body,
    pub min_length: usize,
}

/// A byte range of a table's source. Rows that held strings would need relocations at every start of the process.
#[derive(Clone, Copy)]
struct Field {
    start: u16,
    end: u16,
}

#[derive(Clone, Copy)]
struct Row {
    key: Key,
    kind: Field,
    literal: Field,
    body: Body,
    min_length: u16,
    /// The next row in the same bucket.
    next_index: u16,
}

/// A hash table of at most `CAPACITY` formats.
pub struct FormatTable<const CAPACITY: usize> {
    source: &'static str,
    buckets: [u16; 1 << BUCKET_BITS],
    rows: [Option<Row>; CAPACITY],
}

impl<const CAPACITY: usize> FormatTable<CAPACITY> {
    const fn parse(source: &'static str, key_position: KeyPosition) -> Self {
        let bytes = source.as_bytes();
        assert!(bytes.len() < u16::MAX as usize, "the table is too long for 16-bit offsets");
        let mut table = Self { source, buckets: [NO_ROW; 1 << BUCKET_BITS], rows: [None; CAPACITY] };
        let (mut position, mut row_count) = (0, 0);
        while position < bytes.len() {
            if !matches!(bytes[position], b'#' | b'\n') {
                let kind = read_field(bytes, &mut position);
                let body = parse_body(read_field(bytes, &mut position).slice(bytes));
                let min_length = parse_length(read_field(bytes, &mut position).slice(bytes));
                while bytes[position] != b'\n' {
                    let literal = read_field(bytes, &mut position);
                    let key = match key_position {
                        KeyPosition::Start => literal.slice(bytes).first_chunk(),
                        KeyPosition::End => literal.slice(bytes).last_chunk(),
                    };
                    assert!(key.is_some(), "a prefix or name is shorter than 3 bytes");
                    if let Some(key) = key {
                        let bucket = &mut table.buckets[hash_key(*key)];
                        table.rows[row_count] =
                            Some(Row { key: *key, kind, literal, body, min_length, next_index: *bucket });
                        *bucket = row_count as u16;
                        row_count += 1;
                    }
                }
            }
            while bytes[position] != b'\n' {
                position += 1;
            }
            position += 1;
        }
        table
    }

    /// Whether the literal of any format has `key`.
    #[inline(always)]
    pub fn has_formats(&self, key: Key) -> bool {
        let mut index = self.buckets[hash_key(key)];
        while let Some(Some(row)) = self.rows.get(usize::from(index)) {
            if row.key == key {
                return true;
            }
            index = row.next_index;
        }
        false
    }

    /// Yields the formats whose literal can have `key`. The caller compares the literal.
    pub fn get_formats(&self, key: Key) -> impl Iterator<Item = TokenFormat> {
        let get_row = |index: u16| self.rows.get(usize::from(index))?.as_ref();
        std::iter::successors(get_row(self.buckets[hash_key(key)]), move |row| get_row(row.next_index))
            .map(|row| self.resolve_row(row))
    }

    #[cfg(test)]
    pub fn iter(&self) -> impl Iterator<Item = TokenFormat> {
        self.rows.iter().flatten().map(|row| self.resolve_row(row))
    }

    fn resolve_row(&self, row: &Row) -> TokenFormat {
        let get_text =
            |field: Field| self.source.get(field.start.into()..field.end.into()).unwrap_or_default();
        TokenFormat {
            kind: CredentialKind(get_text(row.kind)),
            literal: get_text(row.literal).as_bytes(),
            body: row.body,
            min_length: row.min_length.into(),
        }
    }
}

#[inline(always)]
const fn hash_key([first, second, third]: Key) -> usize {
    (u32::from_le_bytes([first, second, third, 0]).wrapping_mul(0x9E37_79B1) >> (u32::BITS - BUCKET_BITS))
        as usize
}

impl Field {
    const fn slice(self, bytes: &[u8]) -> &[u8] {
        bytes.split_at(self.end as usize).0.split_at(self.start as usize).1
    }
}

/// Reads the field at `position`, and advances `position` past the spaces after it.
const fn read_field(bytes: &[u8], position: &mut usize) -> Field {
    let start = *position as u16;
    while !matches!(bytes[*position], b' ' | b'\n') {
        *position += 1;
    }
    let end = *position as u16;
    while bytes[*position] == b' ' {
        *position += 1;
    }
    Field { start, end }
}

const fn parse_body(name: &[u8]) -> Body {
    match name {
        b"hex" => Body::Run(Alphabet::HEX),
        b"alphanumeric" => Body::Run(Alphabet::ALPHANUMERIC),
        b"word" => Body::Run(Alphabet::WORD),
        b"dotted" => Body::Run(Alphabet::DOTTED),
        b"base64" => Body::Run(Alphabet::BASE64),
        b"any" => Body::Run(Alphabet::ANY),
        _ => {
            assert!(matches!(name, b"jwt"), "the alphabet is unknown");
            Body::Jwt
        }
    }
}

const fn parse_length(mut digits: &[u8]) -> u16 {
    let mut length = 0;
    while let [digit, rest @ ..] = digits {
        assert!(digit.is_ascii_digit(), "the minimum length is not a number");
        length = length * 10 + (*digit - b'0') as u16;
        digits = rest;
    }
    length
}
