use super::*;
use crate::testing::Fixture;

const REFUSED: [&str; 1] = ["java.net.ConnectException: Connection refused"];

fn with(files: &[(&str, &str)]) -> Project {
    let add = |fixture: Fixture, (name, text): &(&str, &str)| fixture.file(&format!("src/main/{name}"), text);
    files.iter().fold(Fixture::new().pom("<properties><db.port>3310</db.port></properties>"), add).open()
}

/// Each server, with what it is to have.
fn servers(name: &str, text: &str) -> String {
    let servers = configuration::read(&with(&[(name, text)])).unwrap().into_iter();
    let shown = servers.map(|(server, has)| format!("{server} {:?} {:?} {:?}", has.databases, has.users, has.password));
    shown.collect::<Vec<_>>().join("; ").replace('"', "")
}

#[test]
fn servers_are_read_from_properties_yaml_xml_and_java() {
    let cases = [
        (
            "a.properties",
            "\u{FEFF}url=jdbc\\:mysql\\://localhost\\:3307/shop?x\r\nuser=ann\r\n#url=jdbc:mysql://localhost/old",
            "MySQL on port 3307 {shop} {ann} None",
        ),
        (
            "a.properties",
            "name=shop\nurl=jdbc:mysql://${HOST:127.0.0.1}:${db.port}/${name}",
            "MySQL on port 3310 {shop} {} None",
        ),
        ("a.properties", "url=jdbc:mysql://db.test/shop\nredis.host=cache.test\nredis.port=1", ""),
        (
            "a.yml",
            "spring:\r\n  redis:\r\n    port: 6380 # own\r\n    password: 'p w'\r\n  port: 1\r\n",
            "Redis on port 6380 {} {} Some(p w)",
        ),
        (
            "a.xml",
            r#"<p name="url" value="jdbc:postgresql:shop"/><p name="username" value="bo"/>"#,
            "PostgreSQL on port 5432 {shop} {bo} None",
        ),
        (
            "A.java",
            r#"getConnection("jdbc:postgresql://localhost:15432/a", "cy", ""); new Jedis("localhost", 7000);"#,
            "PostgreSQL on port 15432 {a} {cy} None; Redis on port 7000 {} {} None",
        ),
    ];
    cases.into_iter().for_each(|(name, text, expected)| assert_eq!(servers(name, text), expected, "{text}"));
}

#[test]
fn a_server_is_needed_only_if_a_connection_was_refused() {
    let project = with(&[("a.properties", "url=jdbc:mysql://localhost/shop")]);
    assert_eq!(needed(&project, ["java.lang.AssertionError"]).unwrap(), []);
    assert_eq!(needed(&project, REFUSED).unwrap(), [Database { engine: Engine::MySql, port: 3306 }]);
    assert_eq!(needed(&with(&[]), REFUSED).unwrap(), []);
    assert_eq!(needed(&with(&[]), ["JedisConnectionException"]).unwrap()[0].port, 6379);
}

#[test]
fn the_schema_comes_first_and_other_dialects_and_what_the_project_loads_are_left_out() {
    let project = with(&[
        ("sql/a-data.sql", "INSERT INTO t VALUES (1);"),
        ("sql/drop.sql", "DROP TABLE t;"),
        ("sql/schema-h2.sql", "CREATE TABLE t (a INT);"),
        ("sql/schema-mysql.sql", "create table t (a INT);"),
        ("resources/fixture.sql", "INSERT INTO t VALUES (2);"),
        ("resources/a.xml", r#"<script location="classpath:fixture.sql"/>"#),
    ]);
    let loaded: Vec<_> = scripts::of(&project, Engine::MySql).unwrap().into_iter().map(|(path, _)| path).collect();
    assert_eq!(loaded, ["src/main/sql/schema-mysql.sql", "src/main/sql/a-data.sql"]);
}
