//! Goes through the syntax tree and lists its simple commands, with where and how surely each one runs.

use brush_parser::ast::{
    self, AndOr, CommandPrefixOrSuffixItem, CompoundCommand, ExtendedTestExpr, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, SeparatorOperator,
};

use super::options::Arguments;
use super::syntax::{Parser, Source};
use super::word::{self, Quoting};
use super::wrappers::{self, Inner};
use super::{Command, Parsed, Redirection, Runs, UNKNOWN, Unreadable, Word, join, programs};

/// The deepest nesting of blocks, substitutions and wrappers together.
const MAX_DEPTH: usize = 40;
/// Each command holds a copy of its folder, so a longer one counts as unknown.
const MAX_FOLDER_BYTES: usize = 1024;

type Walked = Result<(), Unreadable>;

pub fn commands(text: &str) -> Result<Parsed, Unreadable> {
    let position =
        Position { runs: Runs::Always, gives_status: true, reads_pipe: false, is_captured: false, depth: 0 };
    let shell = ShellState { folder: String::new(), reached: Runs::Always, gives_status: true };
    let mut walker = Walker { parser: Parser::default(), parsed: Parsed::default(), shell };
    walker.script(text, Some(0), position)?;
    Ok(walker.parsed)
}

/// The position of a command among the others.
#[derive(Clone, Copy)]
struct Position {
    runs: Runs,
    /// If it fails, so does the whole text.
    gives_status: bool,
    reads_pipe: bool,
    is_captured: bool,
    depth: usize,
}

impl Position {
    fn deeper(self) -> Result<Position, Unreadable> {
        if self.depth >= MAX_DEPTH {
            return Err(Unreadable);
        }
        Ok(Position { depth: self.depth + 1, ..self })
    }

    fn in_branch(self) -> Position {
        Position { runs: Runs::Maybe, ..self.without_status() }
    }

    fn in_substitution(self) -> Position {
        Position { is_captured: true, ..self.without_status() }
    }

    fn without_status(self) -> Position {
        Position { gives_status: false, ..self }
    }
}

/// What earlier commands have changed. A subshell has its own copy.
#[derive(Clone)]
struct ShellState {
    folder: String,
    /// How sure it is that the shell has not ended yet.
    reached: Runs,
    /// If this shell fails, so does the whole text.
    gives_status: bool,
}

struct Walker {
    parser: Parser,
    parsed: Parsed,
    shell: ShellState,
}

/// How sure it is that a command runs, if only the failure of an earlier one can prevent that.
fn unless_failed(gives_status: bool) -> Runs {
    if gives_status { Runs::IfAllSucceeds } else { Runs::Maybe }
}

impl Walker {
    fn script(&mut self, text: &str, offset: Option<usize>, position: Position) -> Walked {
        let program = self.parser.program(text)?;
        let items = program.complete_commands.into_iter().flat_map(|list| list.0).collect();
        self.list(&Source::new(text, offset), &ast::CompoundList(items), position)
    }

    fn in_subshell(&mut self, position: Position, walk: impl FnOnce(&mut Walker) -> Walked) -> Walked {
        let outer = self.shell.clone();
        self.shell.gives_status = position.gives_status;
        walk(self)?;
        self.shell = outer;
        Ok(())
    }

    fn list(&mut self, source: &Source, list: &ast::CompoundList, position: Position) -> Walked {
        let position = position.deeper()?;
        for (index, ast::CompoundListItem(chain, separator)) in list.0.iter().enumerate() {
            let is_last = index + 1 == list.0.len();
            if matches!(separator, SeparatorOperator::Async) {
                let position = position.without_status();
                self.in_subshell(position, |walker| walker.chain(source, chain, position))?;
            } else {
                self.chain(source, chain, if is_last { position } else { position.without_status() })?;
            }
        }
        Ok(())
    }

    /// Pipelines joined by `&&` and `||`.
    fn chain(&mut self, source: &Source, chain: &ast::AndOrList, position: Position) -> Walked {
        let last_or = chain.additional.iter().rposition(|link| matches!(link, AndOr::Or(_)));
        let mut first = position;
        first.gives_status &= last_or.is_none();
        let mut may_have_failed = self.pipeline(source, &chain.first, first)?;
        for (index, link) in chain.additional.iter().enumerate() {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
            let mut next = position;
            next.gives_status &= last_or.is_none_or(|last_or| index > last_or);
            if matches!(link, AndOr::Or(_)) {
                next = next.in_branch();
            } else if may_have_failed {
                next.runs = next.runs.max(unless_failed(next.gives_status));
            }
            may_have_failed |= self.pipeline(source, pipeline, next)?;
        }
        Ok(())
    }

    /// Returns whether it may fail.
    fn pipeline(
        &mut self,
        source: &Source,
        pipeline: &ast::Pipeline,
        mut position: Position,
    ) -> Result<bool, Unreadable> {
        position.gives_status &= !pipeline.bang;
        if let [command] = &pipeline.seq[..] {
            let listed = self.parsed.commands.len();
            self.command(source, command, position)?;
            let is_simple = matches!(command, ast::Command::Simple(_)) && !pipeline.bang;
            let is_alone = self.parsed.commands.len() == listed + 1;
            let last = self.parsed.commands.last();
            return Ok(!(is_simple && is_alone && last.is_some_and(programs::always_succeeds)));
        }
        for (index, command) in pipeline.seq.iter().enumerate() {
            let mut part = position;
            part.reads_pipe |= index > 0;
            let is_last = index + 1 == pipeline.seq.len();
            part.gives_status &= is_last;
            part.is_captured |= !is_last;
            self.in_subshell(part, |walker| walker.command(source, command, part))?;
        }
        Ok(true)
    }

    fn command(&mut self, source: &Source, command: &ast::Command, position: Position) -> Walked {
        match command {
            ast::Command::Simple(simple) => self.simple(source, simple, position),
            ast::Command::Compound(compound, redirects) => {
                self.redirects(source, redirects.as_ref(), position)?;
                let mut inside = position;
                inside.is_captured |= redirects.iter().flat_map(|list| &list.0).any(takes_output);
                self.compound(source, compound, inside)
            }
            ast::Command::Function(function) => {
                self.parsed.functions.push(function.fname.value.clone());
                let ast::FunctionBody(body, redirects) = &function.body;
                self.redirects(source, redirects.as_ref(), position.in_branch())?;
                self.compound(source, body, position.in_branch())
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirects(source, redirects.as_ref(), position)?;
                let arguments = self.words(source, operands(&test.expr), position)?;
                self.add(
                    Command { program: Some(Word::new("[[")), arguments, ..Command::default() },
                    position,
                )
            }
        }
    }

    fn compound(&mut self, source: &Source, compound: &CompoundCommand, position: Position) -> Walked {
        let branch = position.in_branch();
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(source, &group.list, position),
            CompoundCommand::Subshell(subshell) => self.subshell(source, subshell, position),
            CompoundCommand::Arithmetic(arithmetic) => {
                let range = source.trimmed_range(&arithmetic.loc);
                let written = &source.text[range.clone()];
                if written.starts_with("((") {
                    return self
                        .read(written, source.place(range.start), Quoting::Document, position)
                        .map(drop);
                }
                // The parser also takes `( (a) )` for arithmetic, but that is two subshells.
                let inner =
                    written.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).ok_or(Unreadable)?;
                self.in_subshell(position, |walker| {
                    walker.script(inner, source.place(range.start + 1), position)
                })
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.read(&part.value, None, Quoting::Document, branch)?;
                }
                self.list(source, &clause.body.list, branch)
            }
            CompoundCommand::ForClause(clause) => {
                let values = self.words(source, clause.values.iter().flatten(), position)?;
                self.add(Command { values, ..Command::default() }, position)?;
                self.list(source, &clause.body.list, branch)
            }
            CompoundCommand::CaseClause(clause) => {
                let values = self.words(source, [&clause.value], position)?;
                self.add(Command { values, ..Command::default() }, position)?;
                for case in &clause.cases {
                    self.words(source, &case.patterns, branch)?;
                    if let Some(body) = &case.cmd {
                        self.list(source, body, branch)?;
                    }
                }
                Ok(())
            }
            CompoundCommand::IfClause(clause) => {
                self.list(source, &clause.condition, position.without_status())?;
                self.list(source, &clause.then, branch)?;
                for other in clause.elses.iter().flatten() {
                    for list in other.condition.iter().chain([&other.body]) {
                        self.list(source, list, branch)?;
                    }
                }
                Ok(())
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(source, &clause.0, position.without_status())?;
                self.list(source, &clause.1.list, branch)
            }
            // The grammar is never shown the word `coproc`.
            CompoundCommand::Coprocess(_) => Err(Unreadable),
        }
    }

    fn subshell(&mut self, source: &Source, subshell: &ast::SubshellCommand, position: Position) -> Walked {
        self.in_subshell(position, |walker| walker.list(source, &subshell.list, position))
    }

    fn simple(&mut self, source: &Source, simple: &ast::SimpleCommand, position: Position) -> Walked {
        let mut command = Command::default();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            let word = self.item(source, item, &mut command, position)?;
            command.values.extend(word);
        }
        command.program = self.words(source, &simple.word_or_name, position)?.pop();
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            let word = self.item(source, item, &mut command, position)?;
            command.arguments.extend(word);
        }
        self.add(command, position)
    }

    /// Returns the item if it is a word, and adds it to `command` if it is a redirection.
    fn item(
        &mut self,
        source: &Source,
        item: &CommandPrefixOrSuffixItem,
        command: &mut Command,
        position: Position,
    ) -> Result<Option<Word>, Unreadable> {
        match item {
            CommandPrefixOrSuffixItem::Word(word) | CommandPrefixOrSuffixItem::AssignmentWord(_, word) => {
                self.word(source, word, position).map(Some)
            }
            CommandPrefixOrSuffixItem::IoRedirect(redirect) => {
                command.redirections.extend(self.redirection(source, redirect, position)?);
                command.is_captured |= takes_output(redirect);
                Ok(None)
            }
            CommandPrefixOrSuffixItem::ProcessSubstitution(_, subshell) => {
                self.subshell(source, subshell, position.in_substitution())?;
                Ok(Some(Word::new("/dev/fd/63")))
            }
        }
    }

    /// The redirections of a block are listed as a command without a program.
    fn redirects(&mut self, source: &Source, list: Option<&ast::RedirectList>, position: Position) -> Walked {
        let Some(list) = list else { return Ok(()) };
        let mut command = Command::default();
        for redirect in &list.0 {
            command.redirections.extend(self.redirection(source, redirect, position)?);
        }
        self.add(command, position)
    }

    fn redirection(
        &mut self,
        source: &Source,
        redirect: &IoRedirect,
        position: Position,
    ) -> Result<Option<Redirection>, Unreadable> {
        Ok(match redirect {
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(file)) => {
                let file = self.word(source, file, position)?;
                let reads = matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::ReadAndWrite);
                Some(if reads { Redirection::From(file) } else { Redirection::To(file) })
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::Duplicate(target)) => {
                let target = self.word(source, target, position)?;
                let is_descriptor = target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
                let is_file = matches!(kind, IoFileRedirectKind::DuplicateOutput) && !is_descriptor;
                is_file.then_some(Redirection::To(target))
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                self.subshell(source, subshell, position.in_substitution())?;
                None
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => None,
            IoRedirect::OutputAndError(file, _) => Some(Redirection::To(self.word(source, file, position)?)),
            IoRedirect::HereString(_, text) => Some(Redirection::Text(self.word(source, text, position)?)),
            IoRedirect::HereDocument(_, document) => {
                Some(Redirection::Text(self.document(source, document, position)?))
            }
        })
    }

    fn document(
        &mut self,
        source: &Source,
        document: &ast::IoHereDocument,
        position: Position,
    ) -> Result<Word, Unreadable> {
        let range = source.range(document.doc.loc.as_ref().ok_or(Unreadable)?);
        // The range includes the line that ends the document.
        let lines = source.text[range.clone()].trim_end_matches('\n');
        let body = lines.rsplit_once('\n').map_or("", |(body, _)| body);
        if !document.requires_expansion {
            return Ok(Word::new(body));
        }
        let word = self.read(body, source.place(range.start), Quoting::Document, position)?;
        Ok(Word { span: None, ..word })
    }

    fn words<'w>(
        &mut self,
        source: &Source,
        words: impl IntoIterator<Item = &'w ast::Word>,
        position: Position,
    ) -> Result<Vec<Word>, Unreadable> {
        words.into_iter().map(|word| self.word(source, word, position)).collect()
    }

    fn word(&mut self, source: &Source, word: &ast::Word, position: Position) -> Result<Word, Unreadable> {
        let Some(span) = &word.loc else { return self.read(&word.value, None, Quoting::None, position) };
        let range = source.trimmed_range(span);
        self.read(&source.text[range.clone()], source.place(range.start), Quoting::None, position)
    }

    /// Reads a word, and lists the commands of its substitutions.
    fn read(
        &mut self,
        written: &str,
        offset: Option<usize>,
        quoting: Quoting,
        position: Position,
    ) -> Result<Word, Unreadable> {
        let (word, substitutions) = word::read(written, offset, quoting, &mut self.parser)?;
        for substitution in substitutions {
            let mut inner = position.in_substitution();
            if substitution.is_optional {
                inner = inner.in_branch();
            }
            self.in_subshell(inner, |walker| {
                walker.script(&substitution.script, substitution.offset, inner)
            })?;
        }
        Ok(word)
    }

    /// Lists a command, and then what it starts.
    fn add(&mut self, mut command: Command, position: Position) -> Walked {
        let mut position = position.deeper()?;
        position.is_captured |= command.is_captured;
        command.is_captured = position.is_captured;
        command.folder.clone_from(&self.shell.folder);
        command.runs = position.runs.max(self.shell.reached);
        command.reads_pipe = position.reads_pipe;
        let inner = wrappers::take_inner(&mut command);
        let ends_shell = command.name() == "exec" && !inner.is_empty();
        self.follow(&command, position);
        self.parsed.commands.push(command);
        for inner in inner {
            self.start(inner, position)?;
        }
        if ends_shell {
            self.shell.reached = Runs::Maybe;
        }
        Ok(())
    }

    fn start(&mut self, inner: Inner, position: Position) -> Walked {
        match inner {
            Inner::Command(command) => self.add(command, position),
            Inner::ForEachFile(command) => self.add(command, position.in_branch()),
            Inner::InFolder(folder, command) => self.in_subshell(position, |walker| {
                walker.change_folder(&folder);
                walker.add(command, position)
            }),
            Inner::Script { text, stops_at_failure } => self.in_subshell(position, |walker| {
                if stops_at_failure {
                    walker.may_have_failed();
                }
                walker.script(&text, None, position)
            }),
            Inner::Evaluated(text) => self.script(&text, None, position),
        }
    }

    /// Notes what a builtin changes for the commands after it.
    fn follow(&mut self, command: &Command, position: Position) {
        let arguments = Arguments::split(&command.arguments, "-o");
        let first = arguments.operands.first().and_then(|word| word.literal());
        let sets_errexit = arguments.has("-e") || arguments.values("-o").any(|name| name.text == "errexit");
        match (command.name(), first) {
            ("cd" | "pushd", Some(folder)) if folder != "-" && position.runs != Runs::Maybe => {
                self.change_folder(folder);
            }
            ("cd" | "pushd" | "popd", _) => self.shell.folder = UNKNOWN.to_string(),
            ("exit", Some(status)) if status != "0" => self.may_have_failed(),
            ("exit", _) => self.shell.reached = Runs::Maybe,
            ("set", _) if sets_errexit => self.may_have_failed(),
            _ => {}
        }
    }

    fn change_folder(&mut self, folder: &str) {
        if folder == "." {
            return;
        }
        self.shell.folder = join(&self.shell.folder, folder.trim_start_matches("./").trim_end_matches('/'));
        if self.shell.folder.len() > MAX_FOLDER_BYTES || folder == "/" {
            self.shell.folder = UNKNOWN.to_string();
        }
    }

    /// From here on, the shell may already have ended with a failure.
    fn may_have_failed(&mut self) {
        self.shell.reached = self.shell.reached.max(unless_failed(self.shell.gives_status));
    }
}

/// Whether it sends the standard output to a file or to another command.
fn takes_output(redirect: &IoRedirect) -> bool {
    use IoFileRedirectKind::{Append, Clobber, Write};
    matches!(
        redirect,
        IoRedirect::File(None | Some(1), Write | Append | Clobber, _) | IoRedirect::OutputAndError(..)
    )
}

/// The words of a `[[ … ]]`.
fn operands(test: &ExtendedTestExpr) -> Vec<&ast::Word> {
    let mut words = Vec::new();
    let mut waiting = vec![test];
    while let Some(test) = waiting.pop() {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                waiting.extend([&**right, &**left]);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => waiting.push(inner),
            ExtendedTestExpr::UnaryTest(_, word) => words.push(word),
            ExtendedTestExpr::BinaryTest(_, left, right) => words.extend([left, right]),
        }
    }
    words
}
