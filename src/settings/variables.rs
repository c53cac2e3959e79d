//! Which variables `env` may name, and which may be given a value.

use super::JUDGE_KEYS;
use crate::harness;

/// These decide which code an agent's process loads, where it sends its key and which model it asks,
/// or are set by the trial itself. A name that ends in `*` matches every name with that prefix.
const RESERVED: &[&str] = &[
    // The llm harness, and skillgate. Each agent's description has more.
    "OPENAI_*",
    "LLM_API_KEY",
    "LLM_BASE_URL",
    "SKILLGATE_*",
    // How requests reach the model.
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "HOSTALIASES",
    "SSL_CERT_*",
    "SSLKEYLOGFILE",
    "OPENSSL_*",
    "NODE_EXTRA_CA_CERTS",
    "NODE_TLS_*",
    // What a process loads when it starts.
    "PATH",
    "PATHEXT",
    "SHELL",
    "SHELLOPTS",
    "COMSPEC",
    "BASH_ENV",
    "ZDOTDIR",
    "LD_*",
    "DYLD_*",
    "BUN_*",
    "NODE_OPTIONS",
    "NODE_PATH",
    // The trial's own folders.
    "HOME",
    "USERPROFILE",
    "APPDATA",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "PWD",
    "TMPDIR",
    "TEMP",
    "TMP",
    "TMPPREFIX",
];

/// What is wrong with an item of `env`, and the fix.
pub type VariableFault = (String, &'static str);

/// For a variable whose value comes from skillgate's own environment.
pub fn listed_fault(name: &str) -> Option<VariableFault> {
    if JUDGE_KEYS.contains(&name.trim_start_matches("SKILLGATE_")) {
        let fix = "if the skill needs such a key, give it a separate key under another name";
        return Some((format!("lists {name}, but that is a judge's key and no agent may see it"), fix));
    }
    name_fault(name)
}

/// For a variable that overrides the agent's environment: one with a value, or one that a case names.
pub fn own_fault(name: &str, value: Option<&str>) -> Option<VariableFault> {
    let Some(value) = value else {
        let fix = "list it under `env` at the top of the file, to pass your own value to every case";
        return listed_fault(name).or_else(|| reserved_fault(name, fix));
    };
    if value.contains('\0') {
        return Some((
            format!("gives {name} a NUL character, which is not allowed in a variable"),
            "remove that character",
        ));
    }
    let fix = "use another name, or set it inside the script that needs it";
    name_fault(name).or_else(|| reserved_fault(name, fix))
}

fn name_fault(name: &str) -> Option<VariableFault> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let fix = "list names, such as `[GH_TOKEN]`; in cases.yaml, `{GH_HOST: forge.test}` gives a value";
    (!is_name).then(|| ("has an item that is not a variable's name".to_owned(), fix))
}

fn reserved_fault(name: &str, fix: &'static str) -> Option<VariableFault> {
    let fault = format!("cannot set {name}, because it controls how the agent starts or reaches its model");
    let is_agents = harness::agents().any(|agent| fits(agent.reserved_variables, name));
    (is_agents || fits(RESERVED, name)).then_some((fault, fix))
}

/// Whether a variable's name is among `names`.
pub fn fits(names: &[impl AsRef<str>], name: &str) -> bool {
    let name = name.to_uppercase();
    let mut patterns = names.iter().map(AsRef::as_ref);
    patterns.any(|pattern| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reserved_variables_and_judge_keys_are_refused() {
        for (name, value, is_allowed) in [
            ("GH_HOST", Some("forge.test"), true),
            ("GH_TOKEN", None, true),
            ("PATHS", Some("a"), true),
            ("path", Some("/bin"), false),
            ("LD_PRELOAD", Some("a.so"), false),
            ("JEV_API_KEY", None, false),
            ("A=b", None, false),
            ("A", Some("a\0b"), false),
        ] {
            assert_eq!(own_fault(name, value).is_none(), is_allowed, "{name}");
        }
    }
}
