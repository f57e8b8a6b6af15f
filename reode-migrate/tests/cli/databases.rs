use std::net::TcpListener;

use serde_json::json;

use crate::support::{JAVA_8, JUNIT, Site, dependencies};

/// A project whose test passes only on a server that is freshly loaded with its schema.
fn with_database(driver: &str, url: &str, more_tests: &str) -> Site {
    let site = Site::with_tests(&format!(
        r#"@Test public void sql() throws Exception {{
            java.util.Properties db = new java.util.Properties();
            db.load(getClass().getResourceAsStream("/db.properties"));
            java.sql.Statement sql = java.sql.DriverManager.getConnection(db.getProperty("url"), db).createStatement();
            sql.execute("insert into book values ('new')");
            java.sql.ResultSet rows = sql.executeQuery("select count(*), max(name) from book");
            rows.next();
            assertEquals("2 \uD55C", rows.getInt(1) + " " + rows.getString(2));
        }} {more_tests}"#
    ));
    site.pom(&(JAVA_8.to_owned() + &dependencies(&format!("{JUNIT} {driver}"))));
    site.write("shop/src/main/resources/db.properties", format!("url={url}\r\nuser=ann\r\npassword=hunter2\r\n"));
    site.write(
        "shop/sql/schema.sql",
        "\u{FEFF}create table book (name varchar(9));\r\ninsert into book values ('한');\r\n",
    );
    site
}

#[test]
fn each_build_gets_a_fresh_mysql_and_redis_and_never_the_server_that_is_running() {
    let running = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = running.local_addr().unwrap().port();
    let redis = r#"@Test public void redis() throws Exception {
        java.net.Socket redis = new java.net.Socket("localhost", 6390);
        redis.getOutputStream().write("AUTH hunter2\r\nINCR builds\r\n".getBytes());
        java.util.Scanner replies = new java.util.Scanner(redis.getInputStream());
        assertEquals("+OK:1", replies.next() + replies.next());
    }"#;
    let site =
        with_database("mysql:mysql-connector-java:5.1.49", &format!("jdbc:mysql://localhost:{port}/shop"), redis);
    site.write("shop/src/main/resources/cache.yml", "redis:\n  port: 6390\n  password: hunter2\n");

    let report = site.judged("shop --to 17 --fresh", "verified");
    assert_eq!((&report["tests"]["passed_before"], &report["tests"]["passed_after"]), (&json!(2), &json!(2)));
    assert_eq!(report["databases"], json!(["Redis on port 6390", format!("MySQL on port {port}")]));
    assert!(!site.read("out/report.json").contains("hunter2"));
    running.set_nonblocking(true).unwrap();
    assert!(running.accept().is_err());
}

#[test]
fn postgres_gets_the_projects_database_and_user() {
    let site = with_database("org.postgresql:postgresql:42.2.27", "jdbc:postgresql://127.0.0.1/shop", "");
    assert_eq!(site.judged("shop --to 17 --fresh", "verified")["databases"], json!(["PostgreSQL on port 5432"]));
}
