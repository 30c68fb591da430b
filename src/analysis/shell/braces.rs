//! Brace expansion, which precedes all other expansions and applies only to unquoted text.

use std::borrow::Cow;

use crate::model::value::Placeholder;
use crate::syntax::bash::WordPart;
use crate::util::limits::{MAX_BRACE_RANGE_ITEMS, MAX_BRACE_WORD_CHARS, MAX_BRACE_WORDS};

/// A part of a word after brace expansion.
#[derive(Clone)]
pub enum Atom<'w> {
    Bare(Cow<'w, str>),
    Part(&'w WordPart),
}

impl<'w> From<&'w WordPart> for Atom<'w> {
    fn from(part: &'w WordPart) -> Self {
        match part {
            WordPart::Bare(text) => Self::Bare(text.into()),
            part => Self::Part(part),
        }
    }
}

/// An unquoted character, or a part that brace expansion treats as opaque.
#[derive(Clone, Copy)]
enum Token<'w> {
    Character(char),
    Part(&'w WordPart),
}

/// Returns the words that `parts` expands to, in order, or `None` if a limit is exceeded.
pub fn expand_braces(parts: &[WordPart]) -> Option<Vec<Vec<Atom<'_>>>> {
    let contains_unquoted =
        |needle: &str| parts.iter().any(|part| matches!(part, WordPart::Bare(text) if text.contains(needle)));
    if !(contains_unquoted("{")
        && contains_unquoted("}")
        && (contains_unquoted(",") || contains_unquoted("..")))
    {
        return Some(vec![parts.iter().map(Atom::from).collect()]);
    }
    expand_groups(parts)
}

#[inline(never)]
fn expand_groups(parts: &[WordPart]) -> Option<Vec<Vec<Atom<'_>>>> {
    let mut tokens = Vec::new();
    for part in parts {
        match part {
            WordPart::Bare(text) => tokens.extend(text.chars().map(Token::Character)),
            part => tokens.push(Token::Part(part)),
        }
    }
    let (mut pending, mut words) = (vec![tokens], Vec::new());
    while let Some(word) = pending.pop() {
        if word.len() > MAX_BRACE_WORD_CHARS || pending.len() + words.len() > MAX_BRACE_WORDS {
            return None;
        }
        match find_first_group(&word) {
            None => words.push(build_atoms(&word)),
            Some(BraceGroup { before, choices, after }) => {
                pending.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
            }
        }
    }
    Some(words)
}

struct BraceGroup<'u, 'w> {
    before: &'u [Token<'w>],
    choices: Vec<Vec<Token<'w>>>,
    after: &'u [Token<'w>],
}

/// Returns the leftmost outermost brace group of `word`.
fn find_first_group<'u, 'w>(word: &'u [Token<'w>]) -> Option<BraceGroup<'u, 'w>> {
    let mut open_groups: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<BraceGroup<'u, 'w>> = None;
    for (index, token) in word.iter().enumerate() {
        match token {
            Token::Character('{') => open_groups.push(vec![index]),
            Token::Character(',') => {
                open_groups.last_mut().into_iter().for_each(|delimiter_indices| delimiter_indices.push(index))
            }
            Token::Character('}') => {
                let Some(mut delimiter_indices) = open_groups.pop() else { continue };
                delimiter_indices.push(index);
                let start = delimiter_indices.first().copied()?;
                if first.as_ref().is_some_and(|group| group.before.len() < start) {
                    continue;
                }
                let segments =
                    delimiter_indices.array_windows().filter_map(|[from, to]| word.get(from + 1..*to));
                let choices: Vec<Vec<Token<'w>>> = segments.map(<[_]>::to_vec).collect();
                let choices = match choices.as_slice() {
                    [only] => expand_range(only),
                    _ => Some(choices),
                };
                if let Some(choices) = choices {
                    first = Some(BraceGroup {
                        before: word.get(..start)?,
                        choices,
                        after: word.get(index + 1..)?,
                    });
                }
            }
            _ => {}
        }
    }
    first
}

/// Returns the items of a sequence expression such as `1..5`. A long or stepped range is one unknown word.
fn expand_range<'w>(tokens: &[Token<'w>]) -> Option<Vec<Vec<Token<'w>>>> {
    let characters = tokens.iter().map(|token| if let Token::Character(c) = token { Some(*c) } else { None });
    let text: String = characters.collect::<Option<_>>()?;
    let (from, to) = text.split_once("..")?;
    let is_padded = [from, to].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { from.len().max(to.len()) } else { 0 };
    let (mut items, is_descending): (Vec<String>, bool) =
        match (from.parse::<i64>(), to.parse::<i64>(), from.as_bytes(), to.as_bytes()) {
            (Ok(from), Ok(to), _, _) if from.abs_diff(to) < MAX_BRACE_RANGE_ITEMS => {
                ((from.min(to)..=from.max(to)).map(|number| format!("{number:0width$}")).collect(), from > to)
            }
            (Err(_), Err(_), &[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
                ((from.min(to)..=from.max(to)).map(|letter| char::from(letter).into()).collect(), from > to)
            }
            (Ok(_), Ok(_), _, _) => (vec![Placeholder::Word.sentinel().into()], false),
            _ if to.contains("..") => (vec![Placeholder::Word.sentinel().into()], false),
            _ => return None,
        };
    if is_descending {
        items.reverse();
    }
    Some(items.iter().map(|item| item.chars().map(Token::Character).collect()).collect())
}

fn build_atoms<'w>(word: &[Token<'w>]) -> Vec<Atom<'w>> {
    let mut atoms = Vec::new();
    for token in word {
        match (token, atoms.last_mut()) {
            (Token::Character(c), Some(Atom::Bare(text))) => text.to_mut().push(*c),
            (Token::Character(c), _) => atoms.push(Atom::Bare(c.to_string().into())),
            (Token::Part(part), _) => atoms.push(Atom::Part(part)),
        }
    }
    atoms
}
