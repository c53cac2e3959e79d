//! What skill-up puts around the agent: its environment, other skills, and the files and git state of a case.

use crate::pack::Case;
use crate::pack::formats::fields::{Fields, Read};
use crate::pack::formats::locator::normal;
use crate::pack::formats::reader::Reader;
use crate::pack::needed::Tested;
use crate::{files, text};

impl Reader<'_> {
    pub(super) fn skill_up_environment(&mut self, environment: Fields, case: &mut Case) {
        let node = environment.node;
        let read = self.runtime(environment, case);
        self.not_scored_on_error(read, node, case);
    }

    fn runtime(&mut self, mut environment: Fields, case: &mut Case) -> Read<()> {
        if let Some(kind) = environment.text(&["type"])?.filter(|kind| *kind != "none") {
            return Err(format!("skillgate cannot provide the environment `{kind}`").into());
        }
        self.variables(&mut environment, "env", case);
        for item in environment.items(&["setup_steps"]) {
            let mut step = Fields::of(item);
            let line = step.required_text(&["run"])?;
            if line.contains("SKILL_UP_") {
                return Err("a setup step reads a variable that only skill-up sets".into());
            }
            self.add_setup(line, case)?;
            step.finish()?;
        }
        environment.finish()
    }

    /// Their paths start at the folder above evals/.
    pub(super) fn skill_up_skills(&mut self, top: &mut Fields, case: &mut Case) {
        let base = normal(&self.folder().join(".."));
        for item in top.items(&["skills"]) {
            let mut skill = Fields::of(item);
            skill.take(&["source"]);
            let read = skill.required_text(&["path"]).and_then(|path| {
                if path == "." || normal(&base.join(path)) == self.locator.root {
                    return Ok(());
                }
                let tested = Tested { root: self.locator.root, name: &self.skill.name };
                Ok(self.needed.add(tested, &base, path, &mut case.surroundings)?)
            });
            self.not_scored_on_error(read, item, case);
            // `include` and `exclude` pick a skill's files, and skillgate stages it as it ships.
            self.unused(skill);
        }
    }

    pub(super) fn skill_up_context(&mut self, context: Fields, case: &mut Case) {
        let node = context.node;
        let read = self.workspace(context, case);
        self.not_scored_on_error(read, node, case);
    }

    fn workspace(&mut self, mut context: Fields, case: &mut Case) -> Read<()> {
        if let Some(folder) = context.text(&["repo_fixture"])? {
            self.copy(folder, "", &context.node.span, case);
        }
        for file in context.inner(&["files"])?.take_rest() {
            let content = file.value.text().ok_or_else(|| file.must_be("text"))?;
            self.place(file.name(), self.blob.with(content.into()), &file.key.span, case);
        }
        let mut git = context.inner(&["git"])?;
        // Every workspace is a repository.
        git.take(&["init"]);
        for item in git.items(&["remotes"]) {
            let mut remote = Fields::of(item);
            let (name, url) =
                (argument(remote.required_text(&["name"])?)?, argument(remote.required_text(&["url"])?)?);
            self.add_setup(&format!("git remote add {name} {url}"), case)?;
            remote.finish()?;
        }
        if let Some(branch) = git.text(&["checkout"])?.map(argument).transpose()? {
            // A branch is made only where there is no commit yet. Elsewhere a missing branch is an error.
            let line = format!(
                "if git rev-parse -q --verify HEAD; then git switch {branch}; else git switch -C {branch}; fi"
            );
            self.add_setup(&line, case)?;
        }
        if let Some(written) = git.text(&["apply_diff"])? {
            let path = files::confine(written).filter(|path| self.locator.tree.get(path).is_some());
            let path = path.ok_or_else(|| format!("the pack has no file `{written}`"))?;
            self.add_setup(&format!("git apply {}", text::shell_word(&format!("./{path}"))), case)?;
        }
        git.finish()?;
        context.finish()
    }
}

fn argument(word: &str) -> Read<String> {
    if word.starts_with('-') {
        return Err(format!("git would read `{word}` as an option").into());
    }
    Ok(text::shell_word(word).into_owned())
}
