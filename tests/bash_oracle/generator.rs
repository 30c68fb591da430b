//! Generates random Bash scripts. They terminate by construction, and run only builtins, shells and stubs.

use fastrand::Rng;

pub const PUNCTUATION: &[&str] = &[
    " ", "\n", ";", "&", "|", "(", ")", "{ ", " }", "}", "'", "\"", "\\", "\\\n", "`", "$", "$(", "${",
    "$((", "))", "#", "<", ">", "<<", "[", "]", "=", "é",
];

/// In a template, `%c` is a command, `%l` a list, `%w` a word, `%v` a variable, `%t` literal text in some
/// quoting, `%d` text for double quotes, `%q` a quoted script, `%b` one in backticks, and `%n` a unique number.
const SIMPLE: &[&str] = &[
    "alpha %w",
    "alpha %w %w",
    "beta %w %w %w",
    "fails %w",
    "%p %w",
    "%v=%w; alpha $%v \"$%v\"",
    "%v=%w beta %w",
    "%v=%w",
    "%v=%t",
    "%v+=%w",
    "export %v=%w",
    "unset %v",
    "list=(%w %w)",
    "list+=(%w)",
    "list[1]=%w",
    "set -- %w %w",
    "shift",
    "alpha %w >/dev/null %w",
    "2>&1 beta %w",
    "run=alpha; $run %w",
    "run=(beta %w); \"${run[@]}\"",
    "run='alpha a'; $run",
    "command alpha %w",
    "env %v=%w alpha %w",
    "read -r %v <<< %w",
    "read %v %v <<< %t",
    "printf -v %v %%s %w",
    "declare %v=%w",
    ": ${%v:=%t}",
    "IFS=,",
    "IFS=",
    "IFS=, read -r %v %v <<< %t",
    "read %v <<< %t",
    "read -r %v </dev/null",
    "read -ra list <<< %t",
    "mapfile -t list <<< %t",
    "list=%w",
    "list+=%t",
    "%v=(%w %w)",
    "unset 'list[0]'",
    "readonly %v=%t",
    "local %v=%w",
    "declare -g %v=%t",
    "let %v++",
    "%v=%t %v=%w",
    "%v=%t eval %q",
    "%v=%t alpha \"$%v\"",
    "getopts a: %v -a b",
    "set -e",
    "shift 2",
    "%v=$( %c )",
    ": {%v}>/dev/null",
    "export -n %v",
    "builtin eval alpha %w",
    "unset IFS",
    "alpha # ; beta\n:",
    "((%v = 2))",
    "true",
    "false",
];
const COMPOUND: &[&str] = &[
    "%c && %c",
    "%c || %c",
    "{ %c; } | { %c; }",
    "! { %c; }",
    "( %l )",
    "{ %l; }",
    "{ %c; } & wait",
    "if %c; then %l; fi",
    "if %c; then %c; elif %c; then %c; else %c; fi",
    "if [ %w = %w ]; then %c; else %c; fi",
    "if [[ -n %w ]]; then %c; else %c; fi",
    "for %v in %w %w; do %l; done",
    "for %v; do %c; done",
    "for %v in a b c; do %c && continue; %c; done",
    "for ((i%n = 0; i%n < 2; i%n++)); do %c; done",
    "while %c; do %c; break; done",
    "until %c; do %c; break; done",
    "echo %w | while read -r %v; do %c; done",
    "case %w in a*) %c;; b|%w) %c;& *) %c;; esac",
    "f%n() { %l; }; f%n %w %w",
    "f%n() { local %v=%w; %c; }; f%n; f%n %w",
    "function f%n { %c || return; %c; }; f%n %w",
    "bash -c %q",
    "sh -c %q name %w %w",
    "%v=%w bash -ec %q",
    "eval %q",
    "eval alpha %w",
    "ssh example.com %q",
    "ssh example.com alpha %w %w",
    "ssh example.com \"beta %d\"",
    "bash -c \"alpha %d\"",
    "bash <<< %q",
    "echo %q | bash",
    "printf '%%s\\n' %q | ssh example.com bash -s",
    "source <(echo %q)",
    "trap %q EXIT",
    "{ bash <<'END%n'\n%l\nEND%n\n}",
    "{ ssh example.com <<END%n\nalpha %d\nEND%n\n}",
    "{ alpha <<-END%n\n\t%d\n\tEND%n\n}",
    "{ beta <<\\END%n\n$(alpha)\nEND%n\n}",
    "cat <(%c)",
    "time { %c; }",
    "f%n() { %c; }; %v=%t f%n; %c",
    "f%n() ( %c ); f%n",
    "f%n() { %l; }; %v=$(f%n %w)",
    "( %c; exit; %c )",
    "echo %q >/tmp/$$-%n; source /tmp/$$-%n %w",
    "while read -r %v; do %c; done <<< %t",
    "for %v in %t %t; do %c || break; done",
    "for x in a b; do for y in a b; do %c && continue 2; %c; done; done",
    "{ read -r %v; read -r %v; %c; } <<< %t",
    "if [[ %w == %w ]]; then %v=a; else %v=b; fi",
    "[ -z %w ] && %v=%t",
    "case %w in %w) %v=%t;; esac",
];
const PROGRAMS: &[&str] =
    &["'alpha'", "\\beta", "al\"ph\"a", "$'\\x61lpha'", "be\\\nta", "{alpha,beta}", "${none:-beta}"];
const PLAIN_WORDS: &[&str] = &[
    "a",
    "b",
    "-f",
    "%t",
    "%t",
    "%t%t",
    "$%v",
    "\"$%v\"",
    "${%v}b",
    "\"%d\"",
    "\"$@\"",
    "$*",
    "\"$*\"",
    "$1",
    "\"${2}\"",
    "$#",
    "\"${list[@]}\"",
    "${list[*]}",
    "\"${list[1]}\"",
    "${#list[@]}",
    "\"${@:2}\"",
    "a{b,c}",
    "{1..3}",
    "{a,%t}b",
    "${#%v}",
    "${%v#a}",
    "\"${%v%%%%b*}\"",
    "${%v/a/b}",
    "\"${%v// /_}\"",
    "${%v:1:2}",
    "${%v^^}",
    "$((1 + 2))",
    "''",
    "~/a",
    "a#b",
    "$list",
    "${list[@]:1}",
    "\"${list[-1]}\"",
    "a\"$@\"b",
    "\"${@:-a}\"",
    "${%v: -1}",
    "\"${%v##*[ ,]}\"",
    "${%v/#a/b}",
    "\"${%v//\\\"/}\"",
    "${!%v}",
    "\"${%v@Q}\"",
    "{08..10}",
    "\"${*:1:1}\"",
    "$?",
    "{,a}",
];
const NESTED_WORDS: &[&str] = &[
    "$( %l )",
    "\"$( %c )\"",
    "`%b`",
    "$(echo %w)",
    "\"$(printf %%s %w)\"",
    "$(prints)",
    "$(echo -n %w; echo %w)",
    "$(printf '%%s,' %w %w)",
    "$( %c && echo a)",
    "\"$(echo %w | cat)\"",
    "$(echo %w >&2)",
    "$(echo a >&2; echo %w)",
    "$({ echo %w >&2; } 2>&1)",
    "$(cat <<< %w)",
    "$(echo -e %t)",
    "${%v:-%w}",
    "\"${%v:-%d}\"",
    "${%v:+%w}",
    "${%v-%w}",
    "${%v:=%w}",
    "$(( $( %c >/dev/null ) + 1 ))",
    "\"$(cat <<'END%n'\n) \" '\nEND%n\n)\"",
];
const DOUBLE_QUOTED: &[&str] =
    &["a", "a b", "$%v", "'$%v'", "\\$%v", "${%v}; beta", "\\\"a b\\\"", "\\\\a", "$1", "%d %d"];
const TEXTS: &[&str] = &[
    "a", "ab", "a b", " a ", "a,b", "a;beta", "$x", "$(beta)", "`beta`", "it's", "\"", "\\", "#", "*",
    "a\nb", "é", "{a,b}", ")",
];

pub fn generate_script(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), template_count: 0 };
    let template = choose(
        &mut generator.rng,
        &["%l", "%v=%t; %l", "x=%t y=%t; %l; alpha \"$x\" $y \"${list[@]}\" \"$@\""],
    );
    generator.expand_template(template, 3)
}

/// Quotes `text` as one word, in a random mix of Bash's four quoting styles.
pub fn quote(rng: &mut Rng, text: &str) -> String {
    let escaped = |special: &str| {
        String::from_iter(
            text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])),
        )
    };
    match rng.usize(..5) {
        0 => format!("\"{}\"", escaped("$`\"\\")),
        1 => format!("$'{}'", escaped("'\\").replace('\n', "\\n").replace(';', "\\x3b")),
        2 if !text.is_empty() => escaped(" \t;&|()<>{}[]$`\"'\\#*?~!,=").replace('\n', "'\n'"),
        3 if text.len() > 1 => {
            let (left, right) = text.split_at(text.floor_char_boundary(rng.usize(..text.len())));
            quote(rng, left) + &quote(rng, right)
        }
        _ => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

pub fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    *rng.choice(choices).unwrap()
}

/// Returns `text` with up to three short ranges deleted, duplicated, or replaced by one of `tokens`.
pub fn mutate(rng: &mut Rng, text: &str, tokens: &[&str]) -> String {
    let mut characters = Vec::from_iter(text.chars());
    for _ in 0..rng.usize(1..=3) {
        let start = rng.usize(..=characters.len());
        let end = characters.len().min(start + rng.usize(..4));
        let replacement = match rng.usize(..4) {
            0 => Vec::new(),
            1 => characters[start..end].repeat(2),
            _ => choose(rng, tokens).chars().collect(),
        };
        characters.splice(start..end, replacement);
    }
    String::from_iter(characters)
}

struct Generator {
    rng: Rng,
    template_count: usize,
}

impl Generator {
    fn expand_random_template(&mut self, templates: &[&str], depth: usize) -> String {
        let template = choose(&mut self.rng, templates);
        self.expand_template(template, depth)
    }

    fn expand_template(&mut self, template: &str, depth: usize) -> String {
        self.template_count += 1;
        let number = self.template_count;
        let (mut text, mut characters) = (String::new(), template.chars());
        while let Some(character) = characters.next() {
            match (character == '%').then(|| characters.next()).flatten() {
                None | Some('%') => text.push(character),
                Some('n') => text += &number.to_string(),
                Some(specifier) => text += &self.expand_specifier(specifier, depth),
            }
        }
        text
    }

    fn expand_specifier(&mut self, specifier: char, depth: usize) -> String {
        let should_nest = |rng: &mut Rng, one_in| depth > 0 && rng.usize(..one_in) == 0;
        match specifier {
            'l' => self.expand_random_template(&["%c", "%c; %c", "%c\n%c"], depth),
            'c' if should_nest(&mut self.rng, 2) => self.expand_random_template(COMPOUND, depth - 1),
            'c' => self.expand_random_template(SIMPLE, depth),
            'w' if should_nest(&mut self.rng, 7) => self.expand_random_template(NESTED_WORDS, depth - 1),
            'w' => self.expand_random_template(PLAIN_WORDS, depth),
            'd' if should_nest(&mut self.rng, 5) => self.expand_template("$( %c )", depth - 1),
            'd' => self.expand_random_template(DOUBLE_QUOTED, depth),
            'p' => self.expand_random_template(PROGRAMS, depth),
            'v' => self.expand_random_template(&["x", "x", "y"], depth),
            'b' => self.expand_template("%c", depth).replace('\\', r"\\").replace('`', r"\`"),
            _ => {
                let text = if specifier == 'q' {
                    self.expand_template("%l", depth)
                } else {
                    choose(&mut self.rng, TEXTS).into()
                };
                quote(&mut self.rng, &text)
            }
        }
    }
}
