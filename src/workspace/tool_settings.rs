//! What the user's tools need from the real home, where no variable can point them at it.
//!
//! Without its settings, a version manager's shim quietly starts the system's Python or Node instead.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::{config, files};

/// asdf's settings. mise reads the first too.
const COPIED: [&str; 2] = [".tool-versions", ".asdfrc"];

/// The folders that hold a folder for each version of Python, and where in that the packages of
/// `pip --user` are. Which one counts depends on how Python was built, so `PYTHONUSERBASE` cannot name both.
const USER_PACKAGES: [(&str, &str); 2] =
    [(".local/lib", "site-packages"), ("Library/Python", "lib/python/site-packages")];

/// A `.pth` file that lets Python import from the link `real-packages`, which is beside its folder.
const FIND_REAL_PACKAGES: &str = "import os, site; site.addsitedir(os.path.join(os.path.dirname(site.getusersitepackages()), 'real-packages'))\n";

/// The tables of mise's settings that choose versions. `env` is left out, since it often holds keys.
const MISE_TABLES: [&str; 5] = ["tools", "settings", "alias", "tool_alias", "plugins"];

/// Fills a trial's new home. What cannot be read in the real one is left out.
pub fn copy_into(home: &Path) -> io::Result<()> {
    let Some(real) = env::home_dir() else { return Ok(()) };
    for name in COPIED {
        if let Ok(bytes) = fs::read(real.join(name)) {
            fs::write(home.join(name), bytes)?;
        }
    }
    copy_mise_settings(&real, home)?;
    // On Windows they are under APPDATA, which a trial keeps.
    if cfg!(unix) {
        link_user_packages(&real, home)?;
    }
    Ok(())
}

fn copy_mise_settings(real: &Path, home: &Path) -> io::Result<()> {
    let path_in = |name| config::variable(name).map(PathBuf::from);
    let usual = path_in("XDG_CONFIG_HOME").unwrap_or_else(|| real.join(".config")).join("mise");
    let from = path_in("MISE_CONFIG_DIR").unwrap_or(usual);
    let to = home.join(".config/mise");
    let global = path_in("MISE_GLOBAL_CONFIG_FILE").unwrap_or_else(|| from.join("config.toml"));
    copy_mise_file(&global, &to.join("config.toml"))?;
    for name in ["mise.toml", "config.local.toml"] {
        copy_mise_file(&from.join(name), &to.join(name))?;
    }
    for entry in files::entries(&from.join("conf.d")) {
        copy_mise_file(&entry.path(), &to.join("conf.d").join(entry.file_name()))?;
    }
    Ok(())
}

fn copy_mise_file(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(from) else { return Ok(()) };
    let Ok(mut settings) = text.parse::<toml::Table>() else { return Ok(()) };
    settings.retain(|key, _| MISE_TABLES.contains(&key));
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::write(to, settings.to_string())
}

/// The trial gets a folder of its own for packages, so that `pip install --user` leaves the user's alone.
fn link_user_packages(real: &Path, home: &Path) -> io::Result<()> {
    for (folder, packages) in USER_PACKAGES {
        for version in files::entries(&real.join(folder)) {
            let users = version.path().join(packages);
            if !users.is_dir() {
                continue;
            }
            let own = home.join(folder).join(version.file_name()).join(packages);
            fs::create_dir_all(&own)?;
            files::symlink(&users, &own.with_file_name("real-packages"))?;
            fs::write(own.join("real-packages.pth"), FIND_REAL_PACKAGES)?;
        }
    }
    Ok(())
}
