use std::rc::Rc;

use super::Language::*;
use super::effect::create_unknown_text;
use super::recipes::{RecipePlan, RecipeStep};
use super::*;
use crate::model::source::SourceFile;
use crate::model::value::Placeholder;

/// Returns the effects of `program` in short form, with `…` for a placeholder.
fn format_effects(language: Language, program: &str) -> String {
    let format_effect = |effect: ScriptEffect| match effect {
        ScriptEffect::Unproven => "?".into(),
        ScriptEffect::RunShell(script) => format!("sh {script}"),
        ScriptEffect::ReadFile(path) => format!("< {path}"),
        ScriptEffect::WriteFile { path, appends } => format!("{} {path}", if appends { ">>" } else { ">" }),
        other => format!("{other:?}"),
    };
    let program =
        program.replace('…', &create_unknown_text()).replace('§', &Placeholder::Word.sentinel().to_string());
    Vec::from_iter(find_effects(language, &program).into_iter().map(format_effect))
        .join("; ")
        .replace(&create_unknown_text(), "…")
}

#[track_caller]
fn assert_effects(language: Language, cases: &[(&str, &str)]) {
    let actual =
        cases.iter().map(|&(program, expected)| (program, expected, format_effects(language, program)));
    let failures = Vec::from_iter(actual.filter(|(_, expected, actual)| expected != actual));
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn sed_effects_are_found() {
    assert_effects(
        Sed,
        &[
            ("10,20p;$d;0~4!{n;p};/a/I,+2 d;\\,w x,p", ""),
            (r"s/[/]w x/\/w y/2gp; y/abc/w e/", ""),
            (":a;N;$!ba;s/\\n/ /g", ""),
            ("1a w x; e\n2i\\\nw y\\\nw z\n#w", ""),
            ("s/[[:space:]]*$//;s/§/x/;w /dev/stdout", ""),
            ("p;w a;b", "> a;b"),
            ("s/a/b/gw out", "> out"),
            ("a x\\\\\nW out", "> out"),
            (": a w out", "> out"),
            ("/x/{r /etc/shadow\n}", "< /etc/shadow"),
            ("1e reboot", "sh reboot; ?"),
            ("s/a/b/ e", "?"),
            ("s/a/…/w out", "> out; ?"),
            ("§p", "?"),
            ("s/a/b", "?"),
        ],
    );
}

#[test]
fn awk_effects_are_found() {
    assert_effects(
        Awk,
        &[
            ("$3 > 50 || /a|b/ {print $2, ($3 > 1); n = $1 / 2 / 3} END {print \"system(x) > y\"}", ""),
            ("{ if ($1 > 2) print $1; else if ($1 > 1) print 0 }\n$2 > 1 # system()", ""),
            ("/[^/]*\"/ { getline; print > \"/dev/stderr\" } FILENAME == ARGV[1] { a[$1]++ }", ""),
            ("{ print $1,\n $2 > \"out\" }", "> out"),
            ("{ printf(\"%s\", $1) >> \"a/\" $2 \".log\" }", ">> a/….log"),
            ("{ print $1 > 2 }", "> …"),
            ("{ x = a / 2; system(\"rm \" $1); y = b / 2 }", "sh rm …; ?"),
            ("BEGIN { \"date\" | getline now }", "sh date; ?"),
            ("{ print | \"sh\" }", "sh sh; ?"),
            ("BEGIN { while ((getline line < \".env\") > 0) print line }", "< .env"),
            ("BEGIN { getline < \"/inet/tcp/0/example.com/80\" }", "?"),
            ("BEGIN { for (k in ENVIRON) print k }", "ShowsEnvironment"),
            ("BEGIN { ARGV[1] = \".env\" }", "?"),
            ("BEGIN { f = \"system\"; @f(\"x\") }", "?"),
            ("BEGIN { x = 1system(\"x\") }", "?"),
            ("{ if (1) /\"/; system(\"x\") } #\"}", "?"),
            ("{ $1 /= 2; print }", ""),
            ("{ print 1 /=\"/; system(\"x\") } #\"}", "?"),
            ("{ §(\"x\") }", "?"),
        ],
    );
}

#[test]
fn jq_effects_are_found() {
    assert_effects(
        Jq,
        &[
            (".items[] | {env, load: .spec.env, a: \"env \\(.payload / 2)\"} | . as $env | @csv # env", ""),
            ("env.HOME", "ShowsEnvironment"),
            ("{a: \"x\\($ENV.TOKEN)\"}", "ShowsEnvironment"),
            ("{$ENV}", "ShowsEnvironment"),
            (".a = strenv(TOKEN)", "ShowsEnvironment"),
            ("load_str(\".env\")", "< .env"),
            ("load(.file)", "?"),
            ("import \"a\" as $a; $a", "?"),
        ],
    );
}

#[test]
fn mongo_effects_are_found() {
    assert_effects(
        Mongo,
        &[
            (
                "show dbs\nuse my-app\ndb.users.find({a: /x/i, _id: ObjectId('1'), 'b.c': {$gt: new Date()}}).limit(5)",
                "",
            ),
            ("db.getCollectionNames().forEach(c => print(c, db[c].countDocuments({})))", ""),
            ("const n = db.a.aggregate([{$match: {op: 'drop()'}}]).toArray(); printjson(n.length)", ""),
            ("rs.status(); db.adminCommand({ping: 1}); db.adminCommand('ping')", ""),
            ("db.a.aggregate([{'\\x24out': 'b'}])", "Write"),
            ("db.a.find().forEach(function (d) { db.a.deleteOne({_id: d._id}) })", "Write"),
            ("db.a.deleteMany({ })", "Destroy"),
            ("use app; db.dropDatabase()", "Destroy"),
            ("db.runCommand({drop: 'a'})", "Destroy"),
            ("print(`${db.a.drop()}`)", "Destroy"),
            ("db.a['dr' + 'op']()", "?"),
            ("[1].forEach(db.logout)", "?"),
            ("var print = db.logout; print()", "?"),
            ("db.a.aggregate([{['$' + 'out']: 'b'}])", "?"),
            ("db.system.users.find()", "?"),
            ("load('x.js')", "?"),
            ("db = db.logout; db()", "?"),
            ("db.a.find()\n/x/.test(y)", "?"),
            ("db.a.find({get a() { return 1 }})", "?"),
            ("db.a.aggregate([{\\u0024out: 'b'}])", "?"),
            ("db.a.aggregate([{'\\u{24}o\\\nut': 'b'}])", "Write"),
            ("const p = [{$match: {}}]; db.a.aggregate(p)", ""),
            ("const p = [{$match: {}}]; p[0] = q; db.a.aggregate(p)", "?"),
            ("db.a.find`x`", "?"),
            ("use db.dropDatabase()", "?; Destroy"),
        ],
    );
}

#[test]
fn deep_or_exponential_programs_terminate() {
    for language in [Sed, Awk, Jq, Mongo] {
        assert!(find_effects(language, &"(".repeat(100_000)).contains(&ScriptEffect::Unproven));
    }
    let doubling = String::from_iter((0..60).map(|n| format!("V{n} = $(V{0})$(V{0})\n", n + 1)));
    assert_eq!(
        make::plan_recipe(&create_source_file(&format!("{doubling}a:\n\t$(V0)")), None, &[], &mut |_| {
            Vec::new()
        })
        .exceeded_limit,
        Some(Limit::RecipeExpansion)
    );
}

const MAKEFILE: &str = "\
ENV ?= dev # a comment
ifeq ($(ENV),prod)
HOST = prod
else
HOST = devbox
endif
NOW := $(shell date)
.PHONY: all
all: build deploy
build: all ; @echo $@ $$HOME $(NOW) $(OTHER)
deploy: UNIT = app
deploy: build
\t-ssh $(HOST) \\
\t  restart ${UNIT}
\t+$(MAKE) x $(foreach a,b,c)
logs-%:
\ttail $*
";

fn create_source_file(text: &str) -> Rc<SourceFile> {
    Rc::new(SourceFile { path: "file".into(), name: "file".into(), text: text.into(), is_sensitive: false })
}

fn format_plan(plan: RecipePlan) -> Vec<String> {
    let format_step = |effect| match effect {
        RecipeStep::Export(command) => command,
        RecipeStep::Script(script) => script.text.text,
    };
    plan.steps.into_iter().map(format_step).collect()
}

fn get_make_scripts(makefile: &str, target: Option<&str>, overrides: &[&str]) -> Vec<String> {
    format_plan(make::plan_recipe(&create_source_file(makefile), target, overrides, &mut |_| Vec::new()))
}

fn get_just_scripts(justfile: &str, operands: &[&str]) -> Vec<String> {
    format_plan(just::plan_recipes(&create_source_file(justfile), operands))
}

#[test]
fn make_recipes_are_expanded() {
    let build = "echo build $HOME $(date) ${OTHER}";
    let expected = [build, "ssh devbox \\\n  restart app", &format!("make x {}", create_unknown_text())];
    assert_eq!(get_make_scripts(MAKEFILE, None, &[]), expected);
    assert_eq!(get_make_scripts(&MAKEFILE.replace('\n', "\r\n"), Some("deploy"), &[]), expected);
    let overridden = get_make_scripts(MAKEFILE, None, &["ENV=prod"]);
    assert!(overridden[0] == "export ENV=\"prod\"" && overridden[2].starts_with("ssh prod"));
    assert_eq!(get_make_scripts(MAKEFILE, Some("logs-web"), &[]), ["tail web"]);
    assert_eq!(get_make_scripts(MAKEFILE, Some("missing"), &[]), [""; 0]);
    assert_eq!(get_make_scripts(".ONESHELL:\na:\n\tcd x\n\t@rm y", None, &[]), ["cd x\nrm y"]);
    assert_eq!(
        get_make_scripts("define wipe\nrm $(1)\n@ls\nendef\na:\n\t$(call wipe,x)", None, &[]),
        ["rm x", "ls"]
    );
}

#[test]
fn just_recipes_are_expanded() {
    let file = "\
root := 'var'
data := root / \"data\"
alias d := deploy
db-reset dir:
    -rm -rf {{ data }}/{{dir}}
[confirm]
deploy host='devbox' *flags: (db-reset host)
    @ssh {{host}} {{flags}}
";
    assert_eq!(get_just_scripts(file, &["d"]), ["rm -rf var/data/devbox", "ssh devbox "]);
    let given = ["root=x", "d", "prod", "a", "b"];
    assert_eq!(get_just_scripts(file, &given), ["rm -rf x/data/prod", "ssh prod a b"]);
    let twice = get_just_scripts(file, &["db-reset", "a", "db-reset", "b"]);
    assert_eq!(twice, ["rm -rf var/data/a", "rm -rf var/data/b"]);
    assert_eq!(get_just_scripts("a:\n  #!/bin/bash\n  cd x\n  ls", &[]), ["#!/bin/bash\ncd x\nls"]);
}
