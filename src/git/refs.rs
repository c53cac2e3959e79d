//! Finds the repository of a folder, and the commit that a ref names.

use std::path::{Path, PathBuf};

use super::program::git;
use crate::error::{Error, Result};
use crate::files;

/// Whether a folder had a SKILL.md at a ref.
pub async fn had_skill(folder: &Path, reference: &str) -> Result<bool> {
    let skill_file = format!("{}:./SKILL.md", commit(folder, reference).await?);
    Ok(git(folder, &["cat-file", "-e", &skill_file]).await?.is_ok())
}

/// The id of the commit that a ref names.
pub async fn commit(folder: &Path, reference: &str) -> Result<String> {
    whole_repository(folder).await?;
    let (_, id) = resolve(folder, Some(reference)).await?;
    Ok(id)
}

/// The top folder of the repository. A shallow clone is an error.
pub async fn whole_repository(folder: &Path) -> Result<PathBuf> {
    let top = git(folder, &["rev-parse", "--show-toplevel"]).await?.map_err(|cause| {
        Error::invalid(format!("git has no history for {}: {cause}", files::shown(folder)))
            .hint("run this in a git repository")
    })?;
    let shallow = git(folder, &["rev-parse", "--is-shallow-repository"]).await?;
    if shallow.is_ok_and(|answer| answer.trim() == "true") {
        return Err(Error::invalid(
            "this is a shallow clone, so the older commits that this command needs are missing",
        )
        .hint("run `git fetch --unshallow`; on GitHub, give actions/checkout `fetch-depth: 0`"));
    }
    files::real(Path::new(top.trim_end_matches('\n'))).map_err(Error::reading(folder))
}

/// The name of the ref that was used, and the id of its commit.
pub async fn resolve(folder: &Path, since: Option<&str>) -> Result<(String, String)> {
    let base_branch = std::env::var("GITHUB_BASE_REF").unwrap_or_default();
    let pull_request_base = (!base_branch.is_empty()).then(|| format!("origin/{base_branch}"));
    let names = match since.or(pull_request_base.as_deref()) {
        Some(name) => vec![name],
        None => vec!["origin/HEAD", "origin/main", "origin/master", "main", "master"],
    };
    for name in &names {
        let commit = format!("{name}^{{commit}}");
        if let Ok(id) =
            git(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).await?
        {
            return Ok(((*name).to_owned(), id.trim().to_owned()));
        }
    }
    Err(match names[..] {
        [name] => Error::invalid(format!("git does not know the ref `{name}`"))
            .hint("check its spelling, or fetch it with `git fetch`"),
        _ => Error::invalid("there is no main branch to compare with")
            .hint("name a ref with --changed-since REF"),
    })
}
