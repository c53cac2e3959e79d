//! The `setup` of a case in evals.json, as dotnet's skill validator writes it.

use super::fields::{Fields, Read};
use super::reader::Reader;
use crate::pack::{Case, Script, Setup};

impl Reader<'_> {
    /// A `setup` that is not a mapping is left unread, since it may be prose.
    pub fn setup(&mut self, fields: &mut Fields, case: &mut Case) -> Read<()> {
        let Ok(mut setup) = fields.clone().inner(&["setup"]) else { return Ok(()) };
        fields.take(&["setup"]);
        // It comes first, since the listed files take the place of these.
        if setup.flag(&["copy_test_files"])? == Some(true) {
            self.copy_own_folder(&setup.node.span, case);
        }
        self.inputs(&setup.items(&["files"]), case)?;
        let node = setup.node;
        let read = setup.texts(&["commands"]).and_then(|lines| {
            lines.iter().try_for_each(|line| self.add_setup(line, case))?;
            setup.finish()
        });
        self.not_scored_on_error(read, node, case);
        Ok(())
    }

    pub fn add_setup(&self, line: &str, case: &mut Case) -> Read<()> {
        case.setup.push(Setup::new(Script::new(line, None)?, self.locator.tree));
        Ok(())
    }
}
