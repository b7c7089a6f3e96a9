//! Reaching a server through its command-line client.

use brine_function::prelude::*;

use crate::{Row, cell, given, secret_file, setting};

#[derive(Args, Clone)]
pub struct Server {
    /// The server's address.
    #[arg(keyword)]
    connection_host: Option<String>,
    /// Its port.
    #[arg(keyword)]
    connection_port: Option<String>,
    /// Its socket.
    #[arg(keyword)]
    connection_unix_socket: Option<String>,
    /// The user to connect as.
    #[arg(keyword)]
    pub connection_user: Option<String>,
    /// The password to connect with.
    #[arg(keyword)]
    pub connection_pass: Option<String>,
    /// The database to start in.
    #[arg(keyword)]
    pub connection_db: Option<String>,
    /// An option file to take the connection from, instead of the `mysql.*` settings.
    #[arg(keyword)]
    connection_default_file: Option<String>,
    /// A group of that file to read besides `client`.
    #[arg(keyword)]
    connection_default_group: Option<String>,
    /// The character set that the server reads literals in.
    #[arg(keyword)]
    connection_charset: Option<String>,
    /// Any of `multi_statements` and `multi_results` (always on), `compress`, `ignore_space` and `local_files`.
    #[arg(keyword)]
    client_flags: OneOrMany<ClientFlag>,
}

choice! {
    enum ClientFlag {
        Multiple = "multi_statements" | "multi_results",
        Compress = "compress",
        IgnoreSpace = "ignore_space",
        LocalFiles = "local_files",
    }
}

/// What one statement gave.
#[derive(Default)]
pub struct Answer {
    /// Empty if the statement returns no rows by nature.
    pub columns: Vec<String>,
    pub records: Vec<Vec<Value>>,
    pub affected: i64,
}

impl Answer {
    pub fn rows(&self) -> Vec<Row> {
        self.records.iter().map(|record| self.columns.iter().zip(record).collect()).collect()
    }
}

impl Server {
    pub fn version(&self, cx: &Context) -> Result<String> {
        let rows = self.rows(cx, "SELECT VERSION() AS version")?;
        Ok(rows.first().map_or("", |row| cell(row, "version")).to_owned())
    }

    pub fn execute(&self, cx: &Context, statement: &str) -> Result<()> {
        self.rows(cx, statement).map(drop)
    }

    /// Runs one of our own statements, in modes that make its quoting certain.
    pub fn rows(&self, cx: &Context, statement: &str) -> Result<Vec<Row>> {
        let modes = "SET SESSION sql_mode = IF(@@sql_mode LIKE '%NO_AUTO_CREATE_USER%', 'NO_AUTO_CREATE_USER', '')";
        Ok(self.run(cx, &[modes, statement])?.last().map(Answer::rows).unwrap_or_default())
    }

    /// The first column of every row.
    pub fn column(&self, cx: &Context, statement: &str) -> Result<Vec<String>> {
        Ok(self
            .rows(cx, statement)?
            .iter()
            .filter_map(|row| row.values().next())
            .map(Value::to_string)
            .collect())
    }

    /// Runs statements in one session, stopping at the first that fails.
    pub fn run(&self, cx: &Context, statements: &[impl AsRef<str>]) -> Result<Vec<Answer>> {
        let Some(client) = cx.which("mariadb").or_else(|| cx.which("mysql")) else {
            bail!("neither `mariadb` nor `mysql` was found; install the command-line client");
        };
        // A random delimiter leaves each statement whole, and a random column marks the end of its answer.
        let random = getrandom::u64().map_err(|problem| error!("no randomness: {problem}"))?;
        let (delimiter, marker) = (format!("~{:012x}", random >> 16), format!("end_{random:x}"));
        let mut script = format!("DELIMITER {delimiter}\n");
        if let Some(charset) = self.option(cx, &self.connection_charset, "charset")? {
            script += &format!(
                "SET character_set_connection = {}{delimiter}\n",
                super::identifier(&charset)
            );
        }
        for statement in statements {
            script += &format!(
                "{}\n{delimiter}\nSELECT ROW_COUNT() AS {marker}{delimiter}\n",
                statement.as_ref()
            );
        }
        let options = secret_file(&self.option_file(cx)?, cx.scope().runas.as_deref())?;
        let has = |flag| self.client_flags.contains(&flag);
        let output = cx
            .command(client)
            .arg(format!("--defaults-file={}", options.path().display()))
            .args([
                "--batch",
                "--quick",
                "--binary-mode",
                "--column-names",
                "--skip-force",
                "--skip-reconnect",
            ])
            .arg("--default-character-set=utf8mb4")
            .arg(format!("--local-infile={}", u8::from(has(ClientFlag::LocalFiles))))
            .flag("--compress", has(ClientFlag::Compress))
            .flag("--ignore-spaces", has(ClientFlag::IgnoreSpace))
            .stdin(script)
            .run()?;
        if !output.success() {
            // The client repeats the failed statement, which may hold a password.
            let text = output.error_text();
            let reason =
                text.lines().rfind(|line| line.starts_with("ERROR")).or(text.lines().next());
            let reason = reason.unwrap_or("the client failed");
            bail!("{}", reason.split(" near '").next().unwrap_or(reason));
        }
        let answers = parse_answers(&String::from_utf8_lossy(&output.stdout), &marker);
        if answers.len() != statements.len() {
            bail!("a statement has a quote or a comment that does not end");
        }
        Ok(answers)
    }

    /// An argument, even an empty one, hides the setting; an option file hides them all.
    fn option(
        &self,
        cx: &Context,
        argument: &Option<String>,
        name: &str,
    ) -> Result<Option<String>> {
        if argument.is_some() || self.connection_default_file.is_some() {
            return Ok(given(argument).map(String::from));
        }
        setting(cx, &format!("mysql.{name}"))
    }

    fn option_file(&self, cx: &Context) -> Result<String> {
        let mut text = String::new();
        if let Some(path) = self.option(cx, &self.connection_default_file, "default_file")? {
            text = std::fs::read_to_string(&path).explain(|| format!("cannot read {path}"))?;
            if let Some(group) = self.option(cx, &self.connection_default_group, "default_group")? {
                text = text.replace(&format!("[{group}]"), "[client]");
            }
        }
        text += "\n[client]\n";
        for (key, argument, name) in [
            ("host", &self.connection_host, "host"),
            ("port", &self.connection_port, "port"),
            ("socket", &self.connection_unix_socket, "unix_socket"),
            ("user", &self.connection_user, "user"),
            ("password", &self.connection_pass, "pass"),
            ("database", &self.connection_db, "db"),
        ] {
            if let Some(value) = self.option(cx, argument, name)? {
                let value = value
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('\n', "\\n")
                    .replace('\r', "\\r");
                text += &format!("{key}=\"{value}\"\n");
            }
        }
        Ok(text)
    }
}

fn parse_answers(output: &str, marker: &str) -> Vec<Answer> {
    let (mut answers, mut answer) = (Vec::new(), Answer::default());
    let mut lines = output.split('\n');
    while let Some(line) = lines.next() {
        if line == marker {
            answer.affected = lines.next().and_then(|count| count.parse().ok()).unwrap_or(0).max(0);
            answers.push(std::mem::take(&mut answer));
        } else if answer.columns.is_empty() {
            answer.columns = line.split('\t').map(String::from).collect();
        } else {
            answer.records.push(
                line.split('\t')
                    .map(|field| (field != "NULL").then(|| unescape(field)).into())
                    .collect(),
            );
        }
    }
    answers
}

fn unescape(field: &str) -> String {
    let parts: Vec<_> = field
        .split("\\\\")
        .map(|part| part.replace("\\t", "\t").replace("\\n", "\n").replace("\\0", "\0"))
        .collect();
    parts.join("\\")
}
