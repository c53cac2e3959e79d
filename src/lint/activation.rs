//! Whether a description lets an agent tell when to pick the skill. Only English phrases are recognised.

use super::pattern;
use crate::diagnostic::Source;
use crate::pack::Skill;
use crate::yaml::Node;

pub fn review(skill: &Skill, front: &Node, source: &mut Source) {
    if skill.manual_only {
        return;
    }
    let Some(node) = front.get("description") else { return };
    let description = node.text().unwrap_or_default().trim();
    let when_to_use = front.get("when_to_use").and_then(Node::text);
    let all = format!("{description} {}", when_to_use.unwrap_or_default());
    if description.is_empty() || !may_be_english(&all) {
        return;
    }
    let when = pattern!(
        r"\b(when(ever)?|if (the|a|you|asked)|trigger(s|ed)?|activates?|invoke[ds]?|",
        r"use[ds]? (this|it|for|to|on|before|after|during|while|proactively))\b",
    );
    let when_not = pattern!(
        r"\b((do not|don(?u:['’])t|never|avoid) (use|using|invoke|trigger|activate|load|apply)|",
        r"not (for|when|intended|meant|suitable|to be used)|does not|skip|except|unless|instead|",
        r"only (for|when|if)|use only|out of scope)\b",
    );
    let general = pattern!(r"\b(help(s|er|ful|ing)?|various|stuff|things|any kind of|utilit(y|ies)|todo)\b");
    if when_to_use.is_none() && !when.is_match(all.as_bytes()) {
        let fix = "add \"Use when …\", with the words that a user would say";
        let is_vague = description.len() < 80 && general.is_match(all.as_bytes());
        if is_vague || description.split_whitespace().count() < 3 {
            let message = "this description is too general, so an agent cannot tell when to use the skill";
            return source.warn("vague-description", &node.span, message, fix);
        }
        source.warn("no-when", &node.span, "the description does not say when to use the skill", fix);
    }
    if !when_not.is_match(all.as_bytes()) {
        let fix = "add \"Do not use for …\", with similar requests that the skill is not for";
        source.warn("no-when-not", &node.span, "the description does not say when not to use the skill", fix);
    }
}

fn may_be_english(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    letters().filter(|c| !c.is_ascii()).count() * 20 <= letters().count()
}
