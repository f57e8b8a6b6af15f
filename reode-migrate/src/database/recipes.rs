//! How each engine is installed, started and filled.

/// The scripts are for `sh`, in the server's folder.
pub struct Recipe {
    pub program: &'static str,
    pub package: &'static str,
    pub socket: &'static str,
    pub start: &'static str,
    pub is_ready: &'static str,
    /// Each of these gets a name, and `load` a file as well. What they refuse is passed over, as `mysql --force` does.
    pub add_user: &'static str,
    pub add_database: &'static str,
    pub load: &'static str,
}

/// It takes any user with any password. Many schemas were written on Windows, where the case of a table's name is free.
pub const MYSQL: Recipe = Recipe {
    program: "mysqld",
    package: "mysql 5.7.*",
    socket: "socket",
    start: r#"
        run() {
            mysqld --no-defaults --user="$(id -un)" --datadir="$PWD/data" --lower-case-table-names=1 \
                --character-set-server=utf8mb4 --innodb-log-file-size=8M --innodb-flush-method=nosync \
                --innodb-doublewrite=0 --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 \
                --performance-schema=0 --secure-file-priv=NULL "$@"
        }
        run --initialize-insecure && run --skip-grant-tables --skip-networking --skip-log-bin --skip-ssl \
            --loose-mysqlx=0 --default-time-zone=+00:00 --max-connections=1000 --max-allowed-packet=256M \
            --default-authentication-plugin=mysql_native_password --socket="$PWD/socket""#,
    is_ready: "mysql --no-defaults --socket=socket -e 'select 1'",
    add_user: "",
    add_database: r#"mysql --no-defaults --socket=socket -e "create database \`$1\`""#,
    load: r#"mysql --no-defaults --socket=socket --default-character-set=utf8mb4 --force --database="$1" < "$2""#,
};
/// Old drivers cannot talk to it, so it is for schemas that need it and for machines that have no 5.7.
pub const MYSQL_8: Recipe = Recipe { package: "mysql 8.0.*", ..MYSQL };
pub const POSTGRES: Recipe = Recipe {
    program: "initdb",
    package: "postgresql 14.*",
    socket: ".s.PGSQL.5432",
    start: r#"initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C data &&
        exec postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off -c max_connections=300"#,
    is_ready: r#"pg_isready --host="$PWD" --username=postgres"#,
    add_user: r#"createuser --host="$PWD" --username=postgres --superuser -- "$1""#,
    add_database: r#"createdb --host="$PWD" --username=postgres -- "$1""#,
    load: r#"psql --host="$PWD" --username=postgres --quiet --dbname="$1" --file="$2""#,
};
/// The last release under the BSD licence.
pub const REDIS: Recipe = Recipe {
    program: "redis-server",
    package: "redis-server 7.2.*",
    socket: "socket",
    start: r#"exec redis-server --port 0 --unixsocket "$PWD/socket" --save '' --requirepass "$(cat password)""#,
    is_ready: "",
    add_user: "",
    add_database: "",
    load: "",
};
