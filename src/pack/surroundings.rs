//! Reads what cases.yaml says of the surroundings, at its top or on a case.

use super::cases_file::Reader;
use super::needed::Tested;
use super::{Case, Image, Surroundings, written};
use crate::diagnostic::Span;
use crate::settings::{self, VariableFault};
use crate::yaml::{Node, Spanned};
use crate::{files, harness};

/// The keys as they are written in one place.
pub struct Written<'a> {
    pub requires: &'a [Spanned<String>],
    pub skills: &'a [Spanned<String>],
    pub home: &'a [Spanned<written::Fixture>],
    pub images: &'a [Spanned<String>],
}

/// An item of `env`.
pub struct Variable {
    pub name: String,
    pub value: Option<String>,
    pub span: Span,
}

/// The items of `env`, which is a list of names, a mapping from names to values, or a list of both.
/// An item of another shape is an error, with its place.
pub fn variables(env: &Node) -> Vec<Result<Variable, Span>> {
    let mut found = Vec::new();
    for item in env.items() {
        if let Some(name) = item.text() {
            found.push(Ok(Variable { name: name.to_owned(), value: None, span: item.span.clone() }));
        } else if !item.is_map() {
            found.push(Err(item.span.clone()));
        }
        for (key, value) in item.entries() {
            let (name, span) = (key.text().unwrap_or_default().to_owned(), key.span.clone());
            found.push(match value.text() {
                Some(value) => Ok(Variable { name, value: Some(value.to_owned()), span }),
                None => Err(span),
            });
        }
    }
    found
}

impl Reader<'_> {
    /// What the top of the file says for all cases. The names that `env` lists there are a setting.
    pub(super) fn shared(&mut self, file: &written::CasesFile, node: &Node) -> (Surroundings, Vec<String>) {
        let written::CasesFile { requires, skills, input, .. } = file;
        let mut all = Case::default();
        self.surroundings(
            &Written { requires, skills, home: &input.home, images: &input.images },
            false,
            &mut all,
        );
        self.services(&file.services, &mut all.surroundings);
        all.surroundings.mocks = self.mocks(&file.mocks);
        self.mocks_in_scope.of_file = all.surroundings.mocks.clone();
        let mut listed = Vec::new();
        for variable in self.variables(node) {
            if variable.value.is_some() {
                self.own_variable(variable, &mut all.surroundings);
            } else if let Some(error) = settings::listed_fault(&variable.name) {
                self.report_variable(&variable.span, error);
            } else {
                listed.push(variable.name);
            }
        }
        (all.surroundings, listed)
    }

    /// What one case says for itself.
    pub(super) fn own(&mut self, written: &written::Case, node: &Node, pending: bool, case: &mut Case) {
        let written::Case { requires, skills, input, network, .. } = written;
        self.surroundings(
            &Written { requires, skills, home: &input.home, images: &input.images },
            pending,
            case,
        );
        case.surroundings.network = *network;
        self.services(&written.services, &mut case.surroundings);
        case.surroundings.mocks = self.mocks(&written.mocks);
        self.mocks_in_scope.of_case = case.surroundings.mocks.clone();
        for variable in self.variables(node) {
            self.own_variable(variable, &mut case.surroundings);
        }
    }

    fn surroundings(&mut self, written: &Written, pending: bool, case: &mut Case) {
        for program in written.requires {
            self.program(program, &mut case.surroundings);
        }
        for path in written.skills {
            self.needed_skill(path, &mut case.surroundings);
        }
        for fixture in written.home {
            self.home_files(fixture, pending, case);
        }
        for path in written.images {
            self.images(path, pending, case);
        }
    }

    fn variables(&mut self, mapping: &Node) -> Vec<Variable> {
        let mut read = Vec::new();
        for item in mapping.get("env").map(variables).unwrap_or_default() {
            match item {
                Ok(variable) => read.push(variable),
                Err(span) => {
                    let message = "each item of `env` must be a name, or a name with a text value";
                    let fix = "write `env: {GH_HOST: forge.test, EMPTY: \"\"}`, or `env: [GH_TOKEN]` to pass on your own value";
                    self.source.error("wrong-type", &span, message, fix);
                }
            }
        }
        read
    }

    fn own_variable(&mut self, Variable { name, value, span }: Variable, surroundings: &mut Surroundings) {
        match settings::own_fault(&name, value.as_deref()) {
            Some(error) => self.report_variable(&span, error),
            None => drop(surroundings.env.insert(name, value)),
        }
    }

    fn report_variable(&mut self, span: &Span, (error, fix): VariableFault) {
        self.source.error("setting", span, format!("`env` {error}"), fix);
    }

    fn program(&mut self, program: &Spanned<String>, surroundings: &mut Surroundings) {
        let name = program.trim();
        if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c)) {
            surroundings.requires.insert(name.to_owned());
        } else {
            let message = "an item of `requires` must be a program name without a path or version";
            let fix = "write `requires: [git, python3]`; test a version or a package with a `command` under `preconditions`";
            self.source.error("setting", &program.span, message, fix);
        }
    }

    fn needed_skill(&mut self, path: &Spanned<String>, surroundings: &mut Surroundings) {
        let tested = Tested { root: self.root, name: &self.skill.name };
        if let Err(message) = self.needed.add(tested, self.root, path, surroundings) {
            let beside = format!("../{}", path.trim());
            let fix = if !path.starts_with('.') && super::is_pack(&self.root.join(&beside)) {
                format!("did you mean `{beside}`?")
            } else {
                "name the folder of another skill, from the pack's folder: `skills: [../house-style]`"
                    .to_owned()
            };
            self.source.error("needed-skill", &path.span, message, fix);
        }
    }

    fn home_files(&mut self, fixture: &Spanned<written::Fixture>, pending: bool, case: &mut Case) {
        let from_home = |dest: &Spanned<String>| {
            let value =
                dest.strip_prefix("~/").map_or_else(|| dest.value.clone(), |rest| format!("./{rest}"));
            Spanned { value: if value == "~" { ".".to_owned() } else { value }, span: dest.span.clone() }
        };
        let value = written::Fixture { src: fixture.src.clone(), dest: fixture.dest.as_ref().map(from_home) };
        let fixture = Spanned { value, span: fixture.span.clone() };
        for (path, blob) in self.files_of(&fixture, "home", pending, case) {
            let home = &mut case.surroundings.home;
            if is_set_by_trial(&path) {
                let message = format!("`~/{path}` would replace the agent's own settings, login or skills");
                let fix = "choose another `dest`; another skill goes under `skills`";
                self.source.error("fixture", &fixture.span, message, fix);
            } else if home.clashes_with(&path) {
                let message = format!("`{path}` would be both a file and a folder in the home");
                self.source.error("fixture", &fixture.span, message, "choose another `dest`");
            } else {
                home.insert(path, blob);
            }
        }
    }

    fn images(&mut self, path: &Spanned<String>, pending: bool, case: &mut Case) {
        let value = written::Fixture { src: Some(path.clone()), dest: None };
        for (name, blob) in self.files_of(&Spanned { value, span: path.span.clone() }, "pack", pending, case)
        {
            match Image::new(&name, blob) {
                Ok(image) => case.surroundings.images.push(image),
                Err(message) => {
                    let fix = "replace it, or give it to the agent as a file, under `input.files`";
                    self.source.error("fixture", &path.span, message, fix);
                }
            }
        }
    }
}

/// Whether a path in the home is an agent's settings, login or skills, or a file that the trial writes.
/// A file deeper in an agent's folder, such as its past sessions, is only data.
fn is_set_by_trial(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_skill = harness::user_skill_folders()
        .any(|folder| files::below(&path, &folder).is_some() || files::below(&folder, &path).is_some());
    let is_setting = harness::agents().any(|agent| {
        let inside = files::below(&path, agent.user_folder);
        path == format!("{}.json", agent.user_folder) || inside.is_some_and(|rest| !rest.contains('/'))
    });
    is_skill || is_setting || path == ".gitignore_global"
}
