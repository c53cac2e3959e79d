//! Finds the answer in the text of a model that thinks aloud before it answers.

use std::sync::LazyLock;

use regex::Regex;

/// What ends the thinking, in each family of models. The opening mark is not looked for, because many
/// servers put it in the prompt, so that the reply does not have it.
static END_OF_THINKING: LazyLock<Regex> = LazyLock::new(|| {
    let marks = [
        r"</(\w+:)?(think|thinking|thought|reasoning)>",
        r"\[/THINK\]",
        r"◁/think▷",
        r"<\|END_THINKING\|>",
        r"<channel\|>",
        r"<\|channel\|>final[^{]*?<\|message\|>",
        // The same, from a server that drops the special tokens.
        r"assistantfinal",
    ];
    Regex::new(&format!("(?i){}", marks.join("|"))).expect("the pattern is valid")
});

/// An object with nothing around it but code fences, special tokens and tags that mark an answer.
static WRAPPED: LazyLock<Regex> = LazyLock::new(|| {
    let wrapping = r"(?:\s|```(?:json)?|<\|\w+\|>|</?(?:answer|response)>)*";
    Regex::new(&format!(r"(?is)^{wrapping}(\{{.*\}}){wrapping}$")).expect("the pattern is valid")
});

/// What follows the model's thinking. `None` if the text has no mark that ends it.
pub fn after_thinking(text: &str) -> Option<&str> {
    END_OF_THINKING.find_iter(text).last().map(|mark| &text[mark.end()..])
}

/// The text without the wrapping that models put around an object. `None` if there is prose around it too.
pub fn unwrapped(text: &str) -> Option<&str> {
    Some(WRAPPED.captures(text)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_what_follows_the_last_mark() {
        for (reply, expected) in [
            ("<think>a</think>{}", Some("{}")),
            ("a</think>b[/THINK] {}", Some(" {}")),
            ("<think>never ends {}", None),
        ] {
            assert_eq!(after_thinking(reply), expected, "{reply}");
        }
    }

    #[test]
    fn an_object_may_be_wrapped_but_not_inside_prose() {
        for (reply, expected) in [
            ("```json\n{\"a\": 1}\n```", Some("{\"a\": 1}")),
            ("<answer>{}</answer><|end|>", Some("{}")),
            ("The agent wrote {}", None),
            ("{} is what it wrote", None),
        ] {
            assert_eq!(unwrapped(reply), expected, "{reply}");
        }
    }
}
