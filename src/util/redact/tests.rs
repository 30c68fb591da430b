use super::redact_secrets;

const CANARIES: &str = r#"psql postgres://app:CANARY@db.example.com/app -c 'select 1'
psql 'postgres://app:CAN@ARY/x@db.example.com/app'
redis-cli -u redis://:CANARY@cache.example.com del a
migrate -database 'app:CANARY@tcp(db.example.com)/app' up
git push https://CANARYCANARYCANARYCANARY@git.example.com/a.git
curl 'https://example.com/?a=1&access_token=CANARY&b=2'
psql "host=db password=CANARY dbname=app"
mysql -uroot -pCANARY app
mysql -e 'select 1; select 2' -p'x CANARY y'
mysql --password=CANARY app
mongosh -u app -p CANARY
helm upgrade --set db.password=CANARY api .
tool --api-key "x CANARY"
sshpass -p CANARY ssh -p 22 prod
sshpass -pCANARY ssh prod
docker login -u me -p CANARY
redis-cli -h cache -a CANARY flushall
redis-cli config set requirepass CANARY
curl -su admin:CANARY https://example.com
curl --user=admin:CANARY https://example.com
http -a admin:CANARY example.com
PGPASSWORD=CANARY psql
MYSQL_PWD='x CANARY' mysql
PGPASSWORD=x\ CANARY psql
PGPASSWORD=$'CANARY' psql
export AWS_SECRET_ACCESS_KEY="x\" CANARY"
REDISCLI_AUTH=CANARY redis-cli
ssh prod "DB_PASS=\"x CANARY\" ./run"
aws configure set aws_secret_access_key CANARY
kubectl create secret generic db --from-literal=url=CANARY
gh secret set DB --body CANARY
openssl enc -pass pass:CANARY
curl -H 'Authorization: Bearer CANARY' example.com
curl -H "Authorization:Bearer CANARY" example.com
curl -H "X-Api-Key: CANARY" example.com
curl -H 'Cookie: a=b; session=CANARY' example.com
curl -d '{"user": "a", "password": "x CANARY"}' example.com
curl -d "{\"token\":\"CANARY\"}" example.com
echo ghp_0123456789CANARY0123456789
echo '-----BEGIN PRIVATE KEY----- CANARY -----END PRIVATE KEY-----'
sops set vault.yaml '["db"]["url"]' '"CANARY"'
psql -c "ALTER ROLE app PASSWORD 'CANARY'"
psql -c 'ALTER ROLE app PASSWORD $$CANARY$$'
psql -c "update users set hash='it''s CANARY' where id in ('a', 'CANARY')"
psql -c 'insert into t values ('\''CANARY'\'')'
psql -c 'insert into t values ('"'"'CANARY'"'"', 1)'
psql -c "insert into t values ('', E'CANARY')"
ssh prod "psql -c \"UPDATE t SET a = 'CANARY'\""
mysql -e 'CREATE USER a IDENTIFIED BY "CANARY"'
mysql -e 'insert into t values (1, "CANARY")'"#;

#[test]
fn no_canary_survives() {
    let leaks: Vec<_> =
        CANARIES.lines().map(redact_secrets).filter(|redacted| redacted.contains("ARY")).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn text_around_a_secret_is_kept() {
    assert_eq!(redact_secrets("PGPASSWORD='a b' psql -h db; ls"), "PGPASSWORD='***' psql -h db; ls");
    assert_eq!(redact_secrets("sshpass -p x ssh -p 22 prod"), "sshpass -p *** ssh -p 22 prod");
    assert_eq!(redact_secrets("psql postgres://a:b@db/app"), "psql postgres://a:***@db/app");
    assert_eq!(
        redact_secrets("psql -c \"DELETE FROM t WHERE a = 'b'\" x"),
        "psql -c \"DELETE FROM t WHERE a = '***'\" x"
    );
    for command in [
        "psql -c 'SELECT 1' -c 'TRUNCATE \"Users\", orders'",
        "kubectl get secret db -o yaml",
        "mysql -p app",
        "PGPASSWORD=\"$DB_PASSWORD\" psql",
        "TOKEN='' run --password-file pw.txt",
        "scp a.tar me@prod:/srv/é",
        "curl https://example.com:8443/@scope/name",
    ] {
        assert_eq!(redact_secrets(command), command);
    }
}

#[test]
fn control_characters_are_removed() {
    assert_eq!(redact_secrets("a\u{1b}[2J\r\u{202E}b\nc"), "a[2Jb\nc");
}

proptest::proptest! {
    #[test]
    fn any_text_is_redacted_without_a_panic(text in r#"(password|select |mysql -p|--from-literal|://|[ ='"\\:@é$\n])*"#) {
        proptest::prop_assert!(redact_secrets(&text).len() <= 4 * text.len());
    }
}
