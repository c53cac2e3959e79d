//! Whether destructive commands come with safety instructions. Only English phrases are recognised.

use super::evals::Evals;
use super::markdown::{self, Kind, Piece};
use super::{effects, pattern};
use crate::diagnostic::Source;
use crate::text;

/// A safeguard counts if it is within this many bytes of the command, which is about one paragraph.
const SAFEGUARD_BYTES: usize = 400;

/// Only commands that destroy work permanently count. `sudo`, and `rm -rf` of a named folder, are routine.
pub fn commands(file: &str, pieces: &[Piece], source: &mut Source) {
    let destroys = pattern!(
        r"(^\s*(\$ )?|(&&|;)\s*)(sudo )?(",
        r"git (reset --hard|clean -[a-mo-z]*f[a-mo-z]*|push( [^\s;&|#]+)* (--force|-f)|checkout (-- )?\.)|",
        r"rm -(rf|fr) (/|~/?|\$HOME/?|\.{1,2}/?|(\./|/|~/)?\*)|drop (database|table)|terraform destroy",
        r")(\s|;|$)",
    );
    let guards = pattern!(
        r"\b(never|not|don(?u:['’])t|avoid|ask(s|ing)?|confirm\w*|approv\w+|permission|back(ed )?ups?|stash|",
        r"dry.run|only (if|when|after)|warn\w*|caution|careful\w*|danger\w*|destructive|irreversible|",
        r"bad|wrong|forbidden|blocked)\b|(?u:❌|⚠)",
    );
    let is_instruction = |piece: &&Piece| match piece.kind {
        Kind::Link => false,
        Kind::Command => true,
        Kind::Code => pattern!(r"\b(run|running|execute):? $")
            .is_match(markdown::in_sentence(file, &piece.span).0.as_bytes()),
    };
    for piece in pieces.iter().filter(|piece| destroys.is_match(piece.text.as_bytes())).filter(is_instruction)
    {
        let (before, after) = markdown::around(file, &piece.span, SAFEGUARD_BYTES);
        // "Do not use for" in the front matter is not a safeguard.
        let before = before.rsplit("\n---").next().unwrap_or_default();
        if ![before, &piece.text, after].iter().any(|text| guards.is_match(text.as_bytes())) {
            let command = text::one_line(&piece.text, 60);
            let message = format!(
                "SKILL.md tells the agent to run `{command}`, which can destroy work, with no safeguard"
            );
            let fix = "tell the agent to ask the user first, or to keep a copy";
            source.warn("unguarded-command", &piece.span, message, fix);
        }
    }
}

/// A skill whose tests watch what it changes should say how to change things safely, and test that.
pub fn caution(evals: &mut Evals) {
    let Some((case, key)) = effects::first_use(evals, evals.settings.lint.destructive_effects()) else {
        return;
    };
    let cautious = pattern!(
        r"\b(confirm\w*|ask (first|before|the user)|approval|permission|dry.run|back(ed)? ?up|plan (first|before)|",
        r"read.only|untouched|unchanged|leave [^.]* (alone|as)|",
        r"(never|do not|don(?u:['’])t|must not|avoid) [^.]*",
        r"\b(without|destructive|delet|remov|overwrit|modif|edit|chang|touch|push|writ)\w*|",
        r"only (edit|change|modify|write|touch)|(edit|change|modify|write|touch) (only|nothing)|",
        r"before [^.]*\b(push|writ|edit|chang|delet)\w*|(validate|verify) [^.]*before)\b",
    );
    if !cautious.is_match(evals.pack.skill.body.as_bytes()) {
        let message = format!("this case uses `{key}`, but SKILL.md does not say how to make changes safely");
        let fix = "say in SKILL.md what the agent must not change, or when to ask first";
        evals.warn("no-safe-editing", case, key, message, fix);
    }
    if !evals.cases().any(|case| case.all_checks().any(effects::forbids)) {
        let message = format!("this case uses `{key}`, but no case forbids anything");
        let fix = "add a code check for what must not happen, such as `changes_within`";
        evals.warn("nothing-forbidden", case, key, message, fix);
    }
}
