//! Downloads a repository for `import`.

use std::path::Path;

use super::program::git;
use crate::error::{Error, Result};

/// Checks out one commit in the empty folder `to`. It uses saved logins, and never asks for one.
pub async fn clone(url: &str, reference: Option<&str>, to: &Path) -> Result<()> {
    let branch = reference.map(|name| format!("--branch={name}"));
    let to = to.to_string_lossy();
    let mut arguments = vec![
        "-c",
        "protocol.ext.allow=never",
        "clone",
        "--quiet",
        "--depth=1",
        "--config=core.autocrlf=false",
    ];
    arguments.extend(branch.as_deref());
    arguments.extend(["--", url, &to]);
    let Err(cause) = git(Path::new("."), &arguments).await? else { return Ok(()) };

    let mut message = format!("git cannot clone {url}: {cause}");
    if let Some(login) = login_in(url) {
        message = message.replace(&format!("{login}@"), "");
    }
    Err(Error::invalid(message).hint(
        "give the repository's own address, and choose a branch with --ref or a skill with --only; or clone it yourself and import the folder",
    ))
}

/// The `user:password` before the host.
fn login_in(url: &str) -> Option<&str> {
    let (_, after_scheme) = url.split_once("://")?;
    let authority = after_scheme.split('/').next()?;
    let (login, _) = authority.rsplit_once('@')?;
    Some(login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_only_before_the_host() {
        for (url, login) in [
            ("https://ada:p@ss@forge.test/skills.git", Some("ada:p@ss")),
            ("https://forge.test/@ada/skills.git", None),
            ("git@forge.test:skills.git", None),
        ] {
            assert_eq!(login_in(url), login, "{url}");
        }
    }
}
