//! Test runners and seed scripts in a project whose `.env` names a guarded database.

use tagout::model::rule::Rule;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Ask, NoOpinion};

const URL_SETTING: &str = "DATABASE_URL=postgres://app@db.prod.example.com/app\n";
const HOST_SETTINGS: &str = "DB_HOST=db.prod.example.com\nDB_DATABASE=shop\n";
const MANIFEST: &str = r#"{"scripts": {"test": "eslint . && node spec/run.js", "test:unit": "vitest run",
    "test:db": "DATABASE_URL=postgres://localhost/app_test node spec/run.js", "test:lint": "eslint .",
    "db:seed": "node fill.js", "build": "node build.js"}}"#;

fn create_project(dotenv: &str) -> TestEnv {
    let env = TestEnv::new();
    env.write(".env", dotenv);
    env.write("package.json", MANIFEST);
    env
}

#[test]
fn tests_and_seeds_ask() {
    let (guarded, local) =
        (create_project(URL_SETTING), create_project("DATABASE_URL=postgres://localhost/app\n"));
    for call in [
        "npm test",
        "pnpm run test:unit",
        "yarn db:seed",
        "uv run pytest -q tests/",
        "python3 -m unittest discover",
        "bundle exec rspec",
        "vendor/bin/phpunit",
        "go test ./...",
        "cargo test",
        "./gradlew test",
        "node --test",
        "npx tsx prisma/seed.ts",
        "python3 scripts/seed_users.py",
    ] {
        guarded.assert_verdict(Ask(Rule::PROD_UNPROVEN), call);
        local.assert_verdict(NoOpinion, call);
    }
}

#[test]
fn other_tasks_pass() {
    let env = create_project(URL_SETTING);
    for call in [
        "npm run build",
        "npm run test:db",
        "npm run test:lint",
        "pytest --collect-only",
        "DATABASE_URL=sqlite:// pytest",
        "cd ../clean && pytest",
        "cat seed.js",
        "go build ./...",
    ] {
        env.assert_verdict(NoOpinion, call);
    }
}

#[test]
fn a_test_setting_overrides_the_database() {
    for (dotenv, file, setting) in [
        (URL_SETTING, ".env.test", "DATABASE_URL=postgres://localhost/app_test"),
        (URL_SETTING, ".env.local", "TEST_DATABASE_URL=postgres://localhost/app"),
        (URL_SETTING, "tests/conftest.py", "os.environ['DATABASE_URL'] = container.get_connection_url()"),
        (URL_SETTING, "conftest.py", "monkeypatch.setenv(\"DATABASE_URL\", \"sqlite://\")"),
        (URL_SETTING, "pytest.ini", "[pytest]\nenv =\n  DATABASE_URL=postgres://localhost/app"),
        (URL_SETTING, "vitest.config.ts", "test: { env: { DATABASE_URL: 'file:test.db' } }"),
        (HOST_SETTINGS, "phpunit.xml", "<env name=\"DB_DATABASE\" value=\":memory:\"/>"),
        (HOST_SETTINGS, ".env.testing", "DB_DATABASE=shop"),
    ] {
        let env = create_project(dotenv);
        env.write(file, setting);
        assert_eq!(env.find_mismatch(NoOpinion, "pytest"), None, "{setting}");
    }
}

#[test]
fn a_mention_of_the_variable_overrides_nothing() {
    for (dotenv, file, setting) in [
        (URL_SETTING, ".env.test", "LOG_LEVEL=debug"),
        (URL_SETTING, "conftest.py", "DATABASE_URL = os.getenv('DATABASE_URL', 'sqlite://')"),
        (URL_SETTING, "conftest.py", "# os.environ['DATABASE_URL'] = 'sqlite://'"),
        (URL_SETTING, "jest.setup.js", "if (process.env.DATABASE_URL === undefined) fail()"),
        (URL_SETTING, "jest.setup.js", "process.env.DATABASE_URL = 'postgres://db.prod.example.com/app'"),
        (HOST_SETTINGS, "phpunit.xml", "<!--\n<env name=\"DB_DATABASE\" value=\":memory:\"/>\n-->"),
    ] {
        let env = create_project(dotenv);
        env.write(file, setting);
        assert_eq!(env.find_mismatch(Ask(Rule::PROD_UNPROVEN), "pytest"), None, "{setting}");
    }
}

#[test]
fn a_test_setting_does_not_apply_to_a_seed_script() {
    let env = create_project(URL_SETTING);
    env.write(".env.test", "DATABASE_URL=postgres://localhost/app_test\n");
    env.assert_verdict(Ask(Rule::PROD_UNPROVEN), "npm run db:seed");
}
