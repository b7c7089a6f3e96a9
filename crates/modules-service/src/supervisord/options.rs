//! Reading a program's settings from Supervisor's configuration.

use std::fs;
use std::path::PathBuf;

use brine_function::prelude::*;

const USUAL_FILES: [&str; 2] = ["/etc/supervisor/supervisord.conf", "/etc/supervisord.conf"];

/// Gives a program's settings from one configuration file.
#[function]
pub fn options(
    /// The program.
    name: String,
    /// The file, by default Supervisor's main one.
    conf_file: Option<PathBuf>,
) -> Result<Map> {
    let usual = || USUAL_FILES.map(PathBuf::from).into_iter().find(|file| file.exists());
    let file = conf_file.or_else(usual).explain(|| "Supervisor has no configuration file")?;
    let text = fs::read_to_string(&file).explain(|| format!("cannot read {}", file.display()))?;
    settings(&text, &name).explain(|| format!("{} has no program `{name}`", file.display()))
}

fn settings(text: &str, program: &str) -> Option<Map> {
    let header = format!("[program:{program}]");
    let mut lines = text.lines().skip_while(|line| line.trim_end() != header);
    lines.next()?;
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in lines.take_while(|line| !line.starts_with('[')) {
        match (line.split_once(['=', ':']), entries.last_mut()) {
            _ if line.trim_start().starts_with([';', '#']) => {}
            (_, Some((_, value))) if line.starts_with([' ', '\t']) => {
                value.extend(["\n", line.trim()])
            }
            (Some((key, value)), _) => entries.push((key.trim().to_lowercase(), value.into())),
            (None, _) => {}
        }
    }
    Some(entries.iter().map(|(key, value)| (key, typed(value))).collect())
}

fn typed(text: &str) -> Value {
    let text = text.split(';').next().unwrap_or_default().trim();
    let whole = text.parse::<i64>().ok().map(Value::from);
    let number = whole.or_else(|| text.parse::<f64>().ok().map(Value::from));
    number
        .or_else(|| text.to_lowercase().parse::<bool>().ok().map(Value::from))
        .unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_one_section_with_types() {
        let text = "[program:a]\nx=1\n[program:b]\n; note\nCommand = run --n=2 ; why\nautostart: False\nnumprocs=3\n";
        let expected = map! { "command" => "run --n=2", "autostart" => false, "numprocs" => 3 };
        assert_eq!(settings(text, "b"), Some(expected));
        assert_eq!(settings(text, "c"), None);
    }
}
