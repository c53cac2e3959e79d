//! The places that skills are imported from, and how each becomes a list of folders.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::harness::{Harness, SHARED_SKILLS};
use crate::{agent, deploy, files, git, pack, tree};

#[derive(Debug, Clone)]
pub enum Origin {
    Folder(PathBuf),
    Git {
        url: String,
        reference: Option<String>,
    },
    Zip(PathBuf),
    /// A SKILL.md on its own.
    Markdown(PathBuf),
    /// The skills that the user has installed for an agent.
    Agent(Harness),
}

impl Origin {
    /// Detects the kind of origin from a path or a URL.
    pub fn of(named: &str, reference: Option<String>) -> Origin {
        let path = PathBuf::from(named);
        let by_ssh = named.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
        if reference.is_some() || named.contains("://") || is_bare || (by_ssh && !path.exists()) {
            Origin::Git { url: named.to_owned(), reference }
        } else if !path.is_file() || path.ends_with("SKILL.md") {
            Origin::Folder(path)
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            Origin::Markdown(path)
        } else {
            Origin::Zip(path)
        }
    }
}

/// The folders of an origin's skills. A repository, an archive or a file is unpacked in `scratch`.
pub async fn fetch(
    config: &Config,
    origin: &Origin,
    scratch: &Path,
    notes: &mut Vec<String>,
) -> Result<Vec<PathBuf>> {
    let named = |path: &Path| {
        let stem = path.file_stem().and_then(|stem| files::confine(&stem.to_string_lossy()));
        let folder = scratch.join(stem.filter(|stem| !stem.is_empty()).as_deref().unwrap_or("skill"));
        fs::create_dir_all(&folder).map_err(Error::writing(&folder)).map(|()| folder)
    };
    let mut folders = match origin {
        Origin::Folder(path) => {
            let hint = "give a folder, a git URL, a zip archive or a Markdown file";
            pack::find_packs(&pack::folder(path).map_err(|error| error.hint(hint))?)?
        }
        Origin::Agent(agent) => installed(config, *agent, notes)?,
        Origin::Git { url, reference } => {
            git::clone(url, reference.as_deref(), &named(Path::new(url))?).await?;
            remove_outside_links(scratch, notes)?;
            pack::find_packs(scratch)?
        }
        Origin::Zip(path) => {
            unzip(path, &named(path)?, notes)?;
            pack::find_packs(scratch)?
        }
        Origin::Markdown(path) => {
            let bytes = fs::read(path).map_err(Error::reading(path))?;
            let file = named(path)?.join("SKILL.md");
            fs::write(&file, bytes).map_err(Error::writing(&file))?;
            pack::find_packs(scratch)?
        }
    };
    folders.retain(|folder| pack::is_pack(folder));
    Ok(folders)
}

/// Removes links that point outside the clone, so that the search for skills cannot reach the user's files.
fn remove_outside_links(clone: &Path, notes: &mut Vec<String>) -> Result<()> {
    for entry in WalkDir::new(clone).into_iter().flatten().filter(|entry| entry.path().is_symlink()) {
        if !files::real(entry.path()).is_ok_and(|target| target.starts_with(clone)) {
            fs::remove_file(entry.path()).map_err(Error::writing(entry.path()))?;
            let link = files::relative(entry.path(), clone).unwrap_or_default();
            notes.push(format!("{link} is a link to a path outside the repository, so it was not copied"));
        }
    }
    Ok(())
}

fn installed(config: &Config, agent: Harness, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let description = agent.description().ok_or_else(|| agent::not_an_agent(agent))?;
    let mut libraries = vec![deploy::skills_folder(config, description)];
    if description.other_user_skills.contains(&SHARED_SKILLS) {
        libraries.push(config.home.join(SHARED_SKILLS));
    }
    // These often hold second copies of the same skills, which would stop the import.
    for folder in description.other_user_skills.iter().map(|name| config.home.join(name)) {
        if folder.is_dir() && !libraries.contains(&folder) {
            let (name, folder) = (agent.name(), files::shown(&folder));
            notes.push(format!("{name} also finds skills in {folder}; import that folder by its path"));
        }
    }
    let mut found = Vec::new();
    for library in libraries {
        let Ok(library) = files::real(&library) else { continue };
        // A hidden folder holds the agent's own skills, such as Codex's `.system`.
        let hidden =
            |folder: &PathBuf| files::relative(folder, &library).is_some_and(|path| path.starts_with('.'));
        found.extend(pack::find_packs(&library)?.into_iter().filter(|folder| !hidden(folder)));
    }
    Ok(found)
}

/// Writes regular files only, so that no entry can be written through a link.
fn unzip(path: &Path, to: &Path, notes: &mut Vec<String>) -> Result<()> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!("{} cannot be read as a zip archive: {cause}", path.display()))
            .hint("unpack it yourself, and import the folder")
    };
    let file = File::open(path).map_err(Error::reading(path))?;
    let mut archive = zip::ZipArchive::new(io::BufReader::new(file)).map_err(|cause| unreadable(&cause))?;
    let declared = archive.decompressed_size().map_or(0, |size| u64::try_from(size).unwrap_or(u64::MAX));
    tree::check_size(path, archive.len(), 0, declared)?;
    let mut written = 0;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(|cause| unreadable(&cause))?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let Some(inside) = files::confine(&name).filter(|inside| !inside.contains(':') || cfg!(unix)) else {
            return Err(Error::invalid(format!(
                "{} contains `{name}`, which would be written outside its folder",
                path.display()
            ))
            .hint("nothing was imported; do not unpack this archive"));
        };
        if entry.is_symlink() {
            notes.push(format!("{inside} is a link in the archive, so it was not copied"));
            continue;
        } else if entry.is_dir() || inside.is_empty() || files::below(&inside, "__MACOSX").is_some() {
            continue;
        }
        let (target, executable) =
            (to.join(&inside), entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0));
        // The sizes that an archive declares may be false.
        let mut bounded = (&mut entry).take(tree::MAX_BYTES + 1 - written);
        let mut write = || {
            fs::create_dir_all(target.parent().unwrap_or(to))?;
            let size = io::copy(&mut bounded, &mut File::create_new(&target)?)?;
            files::set_mode(&target, if executable { 0o755 } else { 0o644 }).map(|()| size)
        };
        written += write().map_err(|cause| unreadable(&format!("{inside}: {cause}")))?;
        tree::check_size(path, 0, 0, written)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_detected_from_its_name_and_from_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str| {
            let path = folder.path().join(name);
            fs::write(&path, "").unwrap();
            path.display().to_string()
        };
        for (named, kind) in [
            ("https://forge.test/a/b".to_owned(), "Git"),
            ("git@forge.test:a/b.git".to_owned(), "Git"),
            ("missing.zip".to_owned(), "Folder"),
            (file("SKILL.md"), "Folder"),
            (file("notes.MD"), "Markdown"),
            (file("a.skill"), "Zip"),
        ] {
            assert!(format!("{:?}", Origin::of(&named, None)).starts_with(kind), "{named}");
        }
        assert!(matches!(Origin::of("repo", Some("v1".to_owned())), Origin::Git { .. }));
    }
}
