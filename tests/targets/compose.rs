//! The volumes, variables and commands that a Compose file gives a service.

use tagout::model::rule::Rule;
use tagout::model::verdict::Decision;

use crate::support::TestEnv;
use crate::support::expectation::Expectation::{Allow, Ask, NoOpinion};

const COMPOSE_FILE: &str = r#"
include: [tools/compose.yaml]
x-local: &local
  NODE_ENV: production
  DB_HOST: db
services:
  web:
    volumes: [".:/app", "/app/data", "./docs:/app/docs:ro"]
    entrypoint: /docker-entrypoint.sh
    environment:
      <<: *local
      DATABASE_URL: ${REMOTE_URL:-}
  job:
    env_file: [{ path: .env.production, required: false }]
  local-job:
    extends: job
    environment: [DATABASE_URL=postgres://db/app]
  migrate:
    extends: { service: job }
    command: npx prisma migrate deploy
  test:
    environment: { RAILS_ENV: test }
    command: [bin/rails, "db:reset"]
  cycle:
    extends: { file: compose.yaml, service: cycle }
"#;

const TOOLS_FILE: &str = r#"
services:
  sql:
    entrypoint: [psql]
    environment: [PGHOST=db.prod.example.com]
  shell:
    working_dir: /work
    volumes: [{ type: bind, source: ../notes, target: /work/notes }]
"#;

fn create_env() -> TestEnv {
    let env = TestEnv::new();
    env.write("compose.yaml", COMPOSE_FILE);
    env.write("tools/compose.yaml", TOOLS_FILE);
    env.write("remote.env", "REMOTE_URL=postgres://app:hunter2-x9@db.prod.example.com/app\n");
    env
}

#[test]
fn changes_under_a_volume_of_the_service_are_local() {
    let env = create_env();
    for command in [
        "docker compose run --rm web rm -rf /app/notes",
        "docker compose exec web rm -rf notes",
        "cd src && docker-compose run shell sh -c 'rm -rf notes/*'",
        "COMPOSE_FILE=tools/compose.yaml docker compose exec shell rm -rf /work/notes",
    ] {
        env.assert_verdict(Ask(Rule::FILES_UNSAVED), command);
    }
    for command in [
        "docker compose run --rm web rm -rf node_modules /app/data /tmp/notes",
        "docker compose run -v cache:/app web rm -rf /app/notes",
        "docker compose exec -w /tmp web rm -rf notes",
        "docker compose exec job rm -rf /app/notes",
        "docker compose run cycle rm -rf /app/notes",
        "docker -H ssh://devbox compose exec web rm -rf /app/notes",
    ] {
        env.assert_verdict(NoOpinion, command);
    }
}

#[test]
fn the_environment_of_the_service_selects_the_database() {
    let env = create_env();
    for command in [
        "docker compose run --rm job npx prisma migrate deploy",
        "docker compose run --rm migrate",
        "docker compose --env-file remote.env exec web npx prisma migrate deploy",
        "docker compose run sql -c 'update orders set paid = true where id = 1'",
        "echo 'insert into a values (1)' | docker compose run -T sql",
    ] {
        env.assert_verdict(Ask(Rule::PROD_WRITE), command);
        assert!(!env.judge(command).reason().contains("hunter2"), "{command}");
    }
    env.assert_verdict(Ask(Rule::PROD_UNPROVEN), "docker compose run --rm job");
    env.assert_verdict(Ask(Rule::DATABASE_RESET), "docker compose run --rm web bin/rails db:drop");
    for command in [
        "docker compose run --rm web bin/rails db:migrate",
        "docker compose run --rm -e RAILS_ENV=test web bin/rails db:reset",
        "docker compose run --rm test",
        "docker compose run --rm local-job npx prisma migrate deploy",
        "docker compose run -e DATABASE_URL=postgres://db/app migrate",
        "docker compose run --entrypoint ls migrate",
        "docker compose run sql -c 'select 1'",
        "docker compose exec job cat /app/VERSION",
        "docker compose up -d && docker compose logs job",
    ] {
        env.assert_verdict(NoOpinion, command);
    }
    env.assert_verdict(Allow, "docker -H ssh://prod compose exec job cat /app/VERSION");
}

#[test]
fn a_later_file_overrides_the_service() {
    let env = create_env();
    let text = "services:\n  migrate:\n    environment: !override\n      DATABASE_URL: postgres://db/app\n    ports: !reset []\n";
    env.write("compose.override.yml", text);
    env.assert_verdict(NoOpinion, "docker compose run migrate");
    env.assert_verdict(NoOpinion, "docker compose -f compose.yaml -f compose.override.yml run migrate");
    env.assert_verdict(Ask(Rule::PROD_WRITE), "docker compose -f compose.yaml run migrate");
}

#[test]
fn an_interpolation_over_the_limit_asks() {
    let env = TestEnv::new();
    env.write(".env", format!("LARGE={}\n", "a".repeat(100_000)));
    env.write("compose.yaml", format!("services:\n  web:\n    labels:\n{}", "      - $LARGE\n".repeat(1000)));
    assert_eq!(env.judge("docker compose run web ls").decision, Decision::Ask);
}
