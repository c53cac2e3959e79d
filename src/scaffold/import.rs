//! Copies skills into a library from a folder, a repository, an archive or an agent. Nothing in them is run.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::staging::Staging;
use crate::agent;
use crate::config::Config;
use crate::diagnostic::Severity;
use crate::error::{Error, Result};
use crate::harness::{Harness, SHARED_SKILLS};
use crate::pack::{self, Pack};
use crate::workspace::Scratch;
use crate::{deploy, files, git, text, tree};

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
    /// What a path or an address most plainly is.
    pub fn of(named: &str, reference: Option<String>) -> Origin {
        let path = PathBuf::from(named);
        let by_ssh = named.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            _ if reference.is_some() || named.contains("://") || is_bare || (by_ssh && !path.exists()) => {
                Origin::Git { url: named.to_owned(), reference }
            }
            _ if !path.is_file() || path.ends_with("SKILL.md") => Origin::Folder(path),
            Some("md") => Origin::Markdown(path),
            _ => Origin::Zip(path),
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub packs: Vec<ImportedPack>,
    /// Why each skill that was passed over was.
    pub skipped: Vec<String>,
    /// What was left out of the copies.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ImportedPack {
    pub skill: String,
    pub path: String,
    pub cases: usize,
    /// How many faults keep it from being checked.
    pub errors: usize,
}

#[derive(Debug, Default)]
pub struct Import {
    pub origins: Vec<Origin>,
    /// Take only the skills with these names.
    pub only: Vec<String>,
    /// Pass over a skill whose name is taken, and do not stop.
    pub skip_existing: bool,
    pub dry_run: bool,
}

/// Imports every skill that the origins hold, with its evals, or none of them.
pub async fn import(config: &Config, request: &Import, library: &Path) -> Result<Imported> {
    let scratch = Scratch::new()?;
    let (mut imported, mut found) = (Imported::default(), Vec::<(String, Pack)>::new());
    for (number, origin) in request.origins.iter().enumerate() {
        let own = scratch.join(number.to_string());
        for folder in fetch(config, origin, &own, &mut imported.notes).await? {
            // A skill inside another is copied with it, and two agents may share one folder.
            if found.iter().any(|(_, earlier)| folder.starts_with(&earlier.root)) {
                continue;
            }
            let pack = Pack::read(&folder)?;
            // The top of a repository or an archive is named for that, and not for the skill.
            let name = if folder.parent() == Some(&own) {
                pack.skill.name.clone()
            } else {
                pack::folder_name(&folder)
            };
            found.push((name, pack));
        }
    }
    select(&mut found, &request.only)?;

    let staging = Staging::new(library)?;
    // An import that was killed may have landed some of its packs. They do not keep the others out.
    if !request.skip_existing && found.iter().any(|(name, _)| !staging.library.join(name).exists()) {
        let copies = found.extract_if(.., |(name, pack)| staging.has_copy(name, pack));
        imported
            .notes
            .extend(copies.map(|(name, _)| format!("{name} is already there, with the same files")));
    }
    let names: Vec<_> = found.iter().map(|(name, pack)| (name.as_str(), pack.skill.name.as_str())).collect();
    let clashes = staging.clashes(&names)?;
    imported.skipped = clashes.iter().flatten().cloned().collect();
    if !imported.skipped.is_empty() && !request.skip_existing {
        return Err(Error::invalid(format!(
            "nothing was imported: {}",
            text::shorten(&imported.skipped.join("; "), 600)
        ))
        .hint("choose with --only NAME, pass --skip-existing, or import into another folder with --dest"));
    }
    let mut staged = Vec::new();
    for ((name, pack), _) in found.iter().zip(clashes).filter(|(_, clash)| clash.is_none()) {
        if !request.dry_run {
            pack.files.write_to(&staging.staged(name))?;
            staged.push(name.as_str());
        }
        let external_links = pack.external_links.iter();
        imported.notes.extend(
            external_links
                .map(|link| format!("{name}/{link} is a link that leaves the skill, and is left out")),
        );
        let outside = pack.eval_files.iter().filter(|file| pack.files.get(&file.path).is_none());
        imported
            .notes
            .extend(outside.map(|file| {
                format!("{name}/{} is outside the skill, and its cases are left out", file.path)
            }));
        let brought = pack.eval_files.iter().filter(|file| pack.files.get(&file.path).is_some());
        imported.packs.push(ImportedPack {
            skill: pack.skill.name.clone(),
            path: files::shown(&staging.library.join(name)),
            cases: brought.map(|file| file.cases).sum(),
            errors: pack.diagnostics.iter().filter(|fault| fault.severity == Severity::Error).count(),
        });
    }
    staging.move_into_library(&staged)?;
    Ok(imported)
}

fn select(found: &mut Vec<(String, Pack)>, only: &[String]) -> Result<()> {
    let is_called =
        |(name, pack): &(String, Pack), wanted: &String| name == wanted || pack.skill.name == *wanted;
    if found.is_empty() {
        return Err(Error::invalid("there is no skill to import: no folder there holds a SKILL.md")
            .hint("name another source, or start one with `skillgate new NAME`"));
    } else if let Some(missing) =
        only.iter().find(|wanted| !found.iter().any(|skill| is_called(skill, wanted)))
    {
        let names: Vec<&str> = found.iter().map(|(name, _)| name.as_str()).collect();
        return Err(Error::invalid(format!("there is no skill `{missing}` to import"))
            .hint(format!("choose among {}", text::shorten(&names.join(", "), 600))));
    }
    found.retain(|skill| only.is_empty() || only.iter().any(|wanted| is_called(skill, wanted)));
    Ok(())
}

/// The folders of an origin's skills. What is not a folder yet becomes one in `scratch`.
async fn fetch(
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
            let hint = "name a folder, a git URL, a zip archive or a Markdown file";
            pack::find_packs(&pack::folder(path).map_err(|error| error.hint(hint))?)?
        }
        Origin::Agent(agent) => installed(config, *agent)?,
        Origin::Git { url, reference } => {
            git::clone(url, reference.as_deref(), &named(Path::new(url))?).await?;
            cut_outside_links(scratch, notes)?;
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

/// Someone else's link must not lead the search for skills into this machine's folders.
fn cut_outside_links(clone: &Path, notes: &mut Vec<String>) -> Result<()> {
    for entry in WalkDir::new(clone).into_iter().flatten().filter(|entry| entry.path().is_symlink()) {
        if !files::real(entry.path()).is_ok_and(|target| target.starts_with(clone)) {
            fs::remove_file(entry.path()).map_err(Error::writing(entry.path()))?;
            let link = files::relative(entry.path(), clone).unwrap_or_default();
            notes.push(format!("{link} is a link that leaves the repository, and is left out"));
        }
    }
    Ok(())
}

fn installed(config: &Config, agent: Harness) -> Result<Vec<PathBuf>> {
    let description = agent.description().ok_or_else(|| agent::not_an_agent(agent))?;
    let mut libraries = vec![deploy::skills_folder(config, description)];
    if description.other_user_skills.contains(&SHARED_SKILLS) {
        libraries.push(config.home.join(SHARED_SKILLS));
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

/// Writes plain files only, so that no entry can be written through a link.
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
                "{} holds `{name}`, which would be written outside its folder",
                path.display()
            ))
            .hint("nothing was imported; do not unpack this archive"));
        };
        if entry.is_symlink() {
            notes.push(format!("{inside} is a link in the archive, and is left out"));
            continue;
        } else if entry.is_dir() || inside.is_empty() || files::below(&inside, "__MACOSX").is_some() {
            continue;
        }
        let (target, executable) =
            (to.join(&inside), entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0));
        // The declared sizes may lie.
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
