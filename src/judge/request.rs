//! A round of questions in the two formats of decision models: System One, and OpenAI's Decisions.

use serde_json::{Map, Value, json};

use super::State;
use super::state::Image;
use crate::config::{Provider, Wire};
use crate::settings::{Choice, Form, Question};

pub fn body(provider: &Provider, state: &State, questions: &[&Question], round: usize) -> Value {
    let mut body: Map<_, _> = provider.model.iter().map(|model| ("model".to_owned(), json!(model))).collect();
    let data_url = |image: &Image| format!("data:image/{};base64,{}", image.format, image.base64);
    let mut add = |name: &str, value: Value| body.insert(name.to_owned(), value);
    if provider.wire == Wire::SystemOne {
        add("state", state.parts.clone());
        add(
            "questions",
            questions.iter().map(|question| (&question.id, system_one(question, round))).collect(),
        );
        let asset =
            |image: &Image| json!({"type": "image", "format": image.format, "data_base64": image.base64});
        match &state.images[..] {
            [] => None,
            images if provider.preset.is_cloudflare() => add("images", images.iter().map(data_url).collect()),
            images => add("assets", images.iter().map(|image| (&image.reference, asset(image))).collect()),
        };
    } else {
        let text = state.parts.to_string();
        let images = state.images.iter().flat_map(|image| {
            [
                json!({"type": "input_text", "text": image.reference}),
                json!({"type": "input_image", "image_url": data_url(image)}),
            ]
        });
        let content: Value =
            [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect();
        add(
            "input",
            if state.images.is_empty() { text.into() } else { json!([{"role": "user", "content": content}]) },
        );
        add("questions", questions.iter().map(|question| decisions(question, round)).collect());
    }
    // A pack's assertions are not part of the state, which is masked already.
    state.secrets.mask_value(&mut body["questions"]);
    body.into()
}

/// Some servers refuse an empty description.
fn description(option: &Choice) -> &str {
    option.description.as_deref().unwrap_or(&option.value)
}

fn system_one(question: &Question, round: usize) -> Value {
    let options = question.options(round).into_iter();
    let (form, criteria): (_, Value) = match question.form {
        Form::YesNo => (
            "noul",
            options
                .map(|option| (option.pass.to_string(), format!("The answer is {}.", option.value)))
                .collect(),
        ),
        Form::Choice => ("choice", options.map(|option| (&option.value, description(option))).collect()),
        Form::Score => {
            let level = |option: &Choice| {
                option
                    .description
                    .as_ref()
                    .map_or_else(|| option.value.clone(), |more| format!("{}: {more}", option.value))
            };
            ("score", options.map(level).collect())
        }
    };
    json!({"type": form, "instructions": question.instructions(round), "criteria": criteria})
}

fn decisions(question: &Question, round: usize) -> Value {
    let mut asked =
        json!({"type": question.form, "name": question.id, "instructions": question.instructions(round)});
    let options = |key: &str| {
        question
            .options(round)
            .iter()
            .map(|option| json!({key: option.value, "description": description(option)}))
            .collect()
    };
    match question.form {
        Form::YesNo => {}
        Form::Choice => asked["choices"] = options("value"),
        Form::Score => asked["levels"] = options("label"),
    }
    asked
}
