//! The `environment.mocks` of agent-skill-evals, which are all the user's own programs.

use super::fields::{Fields, Read};
use super::find;
use super::reader::{self, Reader};
use crate::pack::{Case, Mocks, Script, Service};
use crate::tree::Tree;
use crate::{files, settings, text};

impl Reader<'_> {
    pub fn environment(&mut self, fields: &mut Fields, case: &mut Case) {
        let Some(entry) = fields.take(&["environment"]).filter(|entry| !entry.is_empty()) else { return };
        let mut environment = Fields::of(entry.value);
        for item in environment.items(&["mocks"]) {
            let read = self.mock(Fields::of(item), case);
            self.not_scored_on_error(read, item, case);
        }
        let rest = if entry.value.is_map() { environment.finish() } else { Err(entry.must_be("a mapping")) };
        self.not_scored_on_error(rest, entry.value, case);
    }

    fn mock(&mut self, mut mock: Fields, case: &mut Case) -> Read<()> {
        let name = mock.required_text(&["name"])?;
        match mock.required_text(&["kind"])? {
            "command" => self.program(name, &mut mock, case)?,
            "http" => self.service(name, &mut mock, case)?,
            kind => return Err(format!("skillgate cannot start the `{kind}` mock `{name}`").into()),
        }
        mock.finish()
    }

    fn program(&mut self, name: &str, mock: &mut Fields, case: &mut Case) -> Read<()> {
        if let Some(error) = Mocks::program_name_error(name) {
            return Err(error.into());
        }
        if ["git", "node", "rg"].contains(&name) {
            return Err(format!("`{name}` cannot be replaced, because agents use it themselves").into());
        }
        let path = mock.required_text(&["executable"])?;
        let found = self.files_at(&from_eval_file(path), name, &mock.node.span, case);
        let program = found.get(name).ok_or_else(|| format!("`{path}` is not a file"))?;
        case.surroundings.programs.insert(name.to_owned(), program.clone());
        Ok(())
    }

    /// The service's copy holds the files that its line names, each with the files beside it.
    fn service(&mut self, name: &str, mock: &mut Fields, case: &mut Case) -> Read<()> {
        let mut line = vec![r#"AGENT_SKILL_EVALS_MOCK_DIR="$TMPDIR""#.to_owned()];
        for entry in mock.inner(&["env"])?.take_rest() {
            let value = entry.value.text().ok_or_else(|| entry.must_be("text"))?;
            let is_name = entry.name().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name || entry.name() == "PORT" {
                return Err(
                    format!("skillgate cannot set the variable `{}` for a service", entry.name()).into()
                );
            }
            line.push(format!("{}={}", entry.name(), text::shell_word(value)));
        }
        let mut copy = Tree::default();
        let words = [vec![mock.required_text(&["command"])?.to_owned()], mock.texts(&["args"])?].concat();
        for (at, word) in words.iter().enumerate() {
            let beside = self.locator.folder_of(self.path).join(word);
            let is_path = word.starts_with("./") || word.starts_with("../");
            let is_own_file = !std::path::Path::new(word).is_absolute() && beside.is_file();
            // A bare first word is a program on the PATH, even if a file here has the same name.
            let names_own_file = is_own_file && (at > 0 || word.contains('/'));
            if !is_path && !names_own_file {
                line.push(text::shell_word(word).into_owned());
                continue;
            }
            let path = from_eval_file(word);
            let (folder, dest) = (find::folder(&path), format!("mock-{at}"));
            // The eval file's own folder, and those above it, contain many files that the mock does not need.
            let is_wide = folder.split('/').all(|name| [".", ".."].contains(&name));
            let own_path = files::join(&dest, find::name(word));
            let (source, dest) = if is_wide { (&*path, &own_path) } else { (folder, &dest) };
            for (path, blob) in self.files_at(source, dest, &mock.node.span, case).iter() {
                copy.insert(path.to_owned(), blob.clone());
            }
            line.push(text::shell_word(&own_path).into_owned());
        }
        let url_env = mock.required_text(&["expose_as"])?;
        if let Some((error, _)) = settings::own_fault(url_env, Some("")) {
            return Err(format!("`expose_as` {error}").into());
        }
        let mut ready = mock.inner(&["ready"])?;
        let path = ready.text(&["path"])?.unwrap_or("/health");
        let script = Script::new(&line.join(" "), reader::millis(&mut ready, &["timeout_ms"])?)?;
        ready.finish()?;
        let service =
            Service { files: copy, ..Service::new(script, url_env, Some(path), self.locator.tree)? };
        case.surroundings.services.insert(name.to_owned(), service);
        Ok(())
    }
}

/// A path that starts with a dot is first looked for beside the eval file.
fn from_eval_file(path: &str) -> String {
    if path.starts_with('.') { path.to_owned() } else { format!("./{path}") }
}
