//! JavaScript for the MongoDB shell. A program is a read if every node, name and call in it is on an allowlist.

use std::collections::{BTreeMap, BTreeSet};

use super::effect::ScriptEffect;
use super::program::decode_escape;
use super::tree::{Grammar, Node, SyntaxTree};
use crate::model::value::has_placeholder;
use crate::util::lists::mongo;

pub fn find_effects(program: &str) -> Vec<ScriptEffect> {
    let source = remove_shell_commands(program);
    let tree = match SyntaxTree::parse(Grammar::JavaScript, &source) {
        Ok(tree) => tree,
        Err(limit) => return vec![ScriptEffect::OverLimit(limit), ScriptEffect::Unproven],
    };
    let mut checker = ReadChecker { source: &source, ..ReadChecker::default() };
    checker.collect_variables(tree.root());
    checker.require(!tree.has_error());
    checker.check_node(tree.root());
    checker.effects
}

/// Blanks `show dbs` and `use app`, which are not JavaScript.
fn remove_shell_commands(program: &str) -> String {
    let is_argument =
        |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let remove_command = |statement| {
        let text = str::trim_end_matches(statement, ['\n', ';']);
        let mut words = text.split_ascii_whitespace();
        let is_command = matches!(words.next(), Some("show" | "use")) && words.all(is_argument);
        if is_command { ";\n" } else { statement }
    };
    program.split_inclusive(['\n', ';']).map(remove_command).collect()
}

#[derive(Default)]
struct ReadChecker<'t> {
    source: &'t str,
    /// The declared variables and parameters. A proven read may use them, but not call them.
    locals: BTreeSet<&'t str>,
    /// The variables that are initialized with a literal pipeline.
    pipelines: BTreeSet<&'t str>,
    mention_counts: BTreeMap<&'t str, usize>,
    effects: Vec<ScriptEffect>,
}

impl<'t> ReadChecker<'t> {
    fn require(&mut self, is_proven: bool) {
        self.effects.extend((!is_proven).then_some(ScriptEffect::Unproven));
    }

    fn collect_variables(&mut self, node: Node<'t>) {
        let declared = match node.kind() {
            "variable_declarator" => node.get_field("name"),
            "for_in_statement" => node.get_field("kind").and(node.get_field("left")),
            "arrow_function" => node.get_field("parameter"),
            "formal_parameters" => {
                self.locals.extend(node.named_children().map(Node::text));
                None
            }
            "identifier" | "shorthand_property_identifier" => {
                *self.mention_counts.entry(node.text()).or_default() += 1;
                None
            }
            _ => None,
        };
        self.locals.extend(declared.map(Node::text));
        if node.kind() == "variable_declarator" && node.get_field("value").is_some_and(is_literal_pipeline) {
            self.pipelines.extend(declared.map(Node::text));
        }
        node.named_children().for_each(|child| self.collect_variables(child));
    }

    fn check_node(&mut self, node: Node<'t>) {
        let is_proven = match node.kind() {
            "call_expression" | "new_expression" => return self.check_call(node),
            "member_expression" => {
                let name = get_property_name(node);
                self.require(!mongo::WRITE_METHODS.matches(name) && !mongo::DESTRUCTIONS.matches(name));
                return self.check_member(node);
            }
            "pair" => {
                self.effects.extend(get_key_effect(node.get_field("key").and_then(get_literal_name)));
                let key = node.get_field("key").filter(|key| key.kind() == "computed_property_name");
                return key.into_iter().chain(node.get_field("value")).for_each(|part| self.check_node(part));
            }
            "string" => {
                return self.require(get_literal_name(node).is_some_and(|text| text != "system.users"));
            }
            "identifier" | "shorthand_property_identifier" => {
                let name = node.text();
                name.is_ascii()
                    && !name.starts_with('$')
                    && !name.contains('\\')
                    && mongo::GLOBALS.matches(name) != self.locals.contains(name)
            }
            "assignment_expression" | "augmented_assignment_expression" => {
                self.is_assignable(node.get_field("left"))
            }
            "for_in_statement" => self.is_assignable(node.get_field("left")),
            "update_expression" => self.is_assignable(node.get_field("argument")),
            "unary_expression" => {
                node.get_field("operator").is_some_and(|operator| operator.kind() != "delete")
            }
            "binary_expression" => {
                node.get_field("operator").is_some_and(|operator| !self.may_start_regex(operator))
            }
            // JavaScript ends a line comment at these characters, and the parser may not.
            "comment" => !node.text().trim_end_matches('\r').contains(['\r', '\u{2028}', '\u{2029}']),
            "regex" => return,
            kind => mongo::INERT_NODES.matches(kind),
        };
        self.require(is_proven);
        self.check_children(node);
    }

    fn check_children(&mut self, node: Node<'t>) {
        node.children().filter(|child| child.is_named()).for_each(|child| self.check_node(child));
    }

    fn is_assignable(&self, target: Option<Node>) -> bool {
        target.is_some_and(|target| {
            target.kind() == "identifier" && (target.text() == "db" || self.locals.contains(target.text()))
        })
    }

    /// The shell evaluates standard input line by line, so a `/` at the start of a line opens a regular expression.
    fn may_start_regex(&self, operator: Node) -> bool {
        let before = self.source.get(..operator.span().start).unwrap_or_default();
        operator.kind() == "/" && before.trim_end_matches([' ', '\t']).ends_with(['\n', '\r', '/'])
    }

    /// Checks all of a member expression except what its property does.
    fn check_member(&mut self, member: Node<'t>) {
        let name = get_property_name(member);
        // The collection `system.users` holds password hashes.
        let is_users = name == "users" && member.get_field("object").map(get_property_name) == Some("system");
        self.require(!is_users && name.is_ascii() && !name.contains('\\'));
        for (field, child) in member.children_with_fields().filter(|(_, child)| child.is_named()) {
            match (field, child.kind()) {
                (Some("property"), _) => {}
                // A collection may have the name of a method, but `drop.call()` is no known read.
                (_, "member_expression") => self.check_member(child),
                _ => self.check_node(child),
            }
        }
    }

    fn check_call(&mut self, call: Node<'t>) {
        let list = call.get_field("arguments");
        self.require(list.is_none_or(|list| list.kind() == "arguments"));
        for (field, child) in call.children_with_fields().filter(|(_, child)| child.is_named()) {
            match (field, child.kind()) {
                (Some("function" | "constructor"), "member_expression") => {
                    let arguments = Vec::from_iter(list.into_iter().flat_map(Node::named_children));
                    self.effects.extend(self.get_method_effect(get_property_name(child), &arguments));
                    self.check_member(child);
                }
                (Some("function" | "constructor"), kind) => {
                    self.require(
                        kind == "identifier" && child.text() != "db" && mongo::GLOBALS.matches(child.text()),
                    );
                    self.check_node(child);
                }
                _ => self.check_node(child),
            }
        }
    }

    fn get_method_effect(&self, name: &str, arguments: &[Node]) -> Option<ScriptEffect> {
        let is_empty_object = |node: &Node| node.kind() == "object" && node.named_children().next().is_none();
        let is_read = match name {
            "runCommand" | "adminCommand" => return get_command_effect(arguments),
            "deleteMany" | "remove" | "updateMany" if arguments.first().is_none_or(is_empty_object) => {
                return Some(ScriptEffect::Destroy);
            }
            _ if mongo::DESTRUCTIONS.matches(name) => return Some(ScriptEffect::Destroy),
            _ if mongo::WRITE_METHODS.matches(name) => return Some(ScriptEffect::Write),
            "getUsers" => arguments.is_empty(),
            "getUser" => matches!(arguments, [name] if name.kind() != "spread_element"),
            "aggregate" => self.is_known_pipeline(arguments),
            _ if mongo::ITERATOR_METHODS.matches(name) => arguments.first().is_some_and(is_literal_function),
            _ => mongo::READ_METHODS.matches(name),
        };
        (!is_read).then_some(ScriptEffect::Unproven)
    }

    /// Whether the pipeline is a literal, or a variable that is initialized with one and used once. A computed
    /// pipeline could contain a stage that writes.
    fn is_known_pipeline(&self, arguments: &[Node]) -> bool {
        let is_variable =
            |name: &str| self.pipelines.contains(name) && self.mention_counts.get(name) == Some(&2);
        arguments.iter().copied().all(is_literal_stage)
            || arguments.first().is_some_and(|first| is_literal_pipeline(*first) || is_variable(first.text()))
    }
}

fn get_property_name(member: Node<'_>) -> &str {
    member.get_field("property").map_or("", Node::text)
}

/// Returns the value of a string, or of a key that is not computed.
fn get_literal_name(node: Node) -> Option<String> {
    let decode_part = |part: Node| match part.kind() {
        "string_fragment" => Some(part.text().to_owned()),
        "escape_sequence" => Some(decode_escape(part.text())),
        _ => None,
    };
    match node.kind() {
        "string" => node.children().filter(|part| part.is_named()).map(decode_part).collect(),
        "property_identifier" | "number" if !node.text().contains('\\') => Some(node.text().to_owned()),
        _ => None,
    }
}

fn is_literal_stage(node: Node) -> bool {
    node.kind() == "object" && node.named_children().all(|member| member.kind() != "spread_element")
}

fn is_literal_pipeline(node: Node) -> bool {
    node.kind() == "array" && node.named_children().all(is_literal_stage)
}

fn is_literal_function(node: &Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression")
        || matches!(node.text(), "print" | "printjson" | "printjsononeline")
}

fn get_key_effect(key: Option<String>) -> Option<ScriptEffect> {
    match key.as_deref() {
        Some("$out" | "$merge") => Some(ScriptEffect::Write),
        None | Some("$function" | "$accumulator" | "$where") => Some(ScriptEffect::Unproven),
        Some(key) => has_placeholder(key).then_some(ScriptEffect::Unproven),
    }
}

/// A database command is named by the first key of its document.
fn get_command_effect(arguments: &[Node]) -> Option<ScriptEffect> {
    let name = match arguments {
        [document] if document.kind() == "object" => {
            document.named_children().next().and_then(|member| member.get_field("key"))
        }
        [name] => Some(*name),
        _ => None,
    };
    let name = name.and_then(get_literal_name).unwrap_or_default();
    if mongo::DESTRUCTIONS.matches(&name) {
        return Some(ScriptEffect::Destroy);
    }
    (!mongo::READ_COMMANDS.matches(&name)).then_some(ScriptEffect::Unproven)
}
