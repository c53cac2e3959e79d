use proptest::prelude::*;
use serde_json::json;

use super::*;

/// One document in the ways that people write it. Each comment has a name of its own.
const LAYOUTS: [&str; 5] = [
    "# c01\nschema: 1 # c02\nx-own: {a: 1}\ncases: # c03\n  # c04\n  - id: one # c05\n    prompt: |  # c06\n      Say #1\n\n      twice\n    contains: # c07\n      - é # c08\n      # c09\n      - 'b # b' # c10\n    tags:\n\n  - id: two\n    prompt: >-\n      folded\n      text\n    golden: {path: a, match: json}   # c11\n      # c12\n# c13\nruns: 2\n# c14\n",
    "---\ncases:\n- id: one\n  prompt: \"a\n    b\" # c01\n  input:\n    files:\n    - src: a\n    - b\n-   id: two\n    prompt: plain\n      goes on\n    tags: []\n    judge: {}\nlast: x",
    "cases: [ # c01\n  {id: one, prompt: a, tags: [x, y, z]}, # c02\n  # c03\n  {id: two, # c04\n   prompt: 'b', golden: {path: \"p\"}},\n  ] # c05\n",
    "{\n  \"cases\": [\n    {\"id\": \"one\", \"prompt\": \"a\"},\n    {\"id\": \"two\", \"tags\": [\"x\"]}\n  ]\n}\n",
    "cases:\n  -\n    id: one\n    prompt: !!str tagged\n    keep: |+\n      kept\n\n  - &unused\n    id: two\n    list: &other\n      - - a\n        - b\n      - ~\n...\n",
];

fn read(text: &str) -> Value {
    meaning(&mut Source::new("", text)).unwrap()
}

fn edited(text: &str, change: impl FnOnce(&mut Value)) -> Option<String> {
    let old = read(text);
    let mut new = old.clone();
    change(&mut new);
    rewrite(text, &old, &new)
}

#[test]
fn only_the_value_changes() {
    let text = "cases:\n  - id: a   # first\n    prompt: old # why\n    owner: me\n\n  - {id: b, tags: [x, y]}\n# end\n";
    let after = edited(text, |file| {
        file["cases"][0]["prompt"] = json!("Invoice #1: no");
        file["cases"][1]["tags"] = json!(["x"]);
        file["cases"].as_array_mut().unwrap().push(json!({"id": "007", "prompt": "a\nb", "draft": true}));
    });
    let wanted = "cases:\n  - id: a   # first\n    prompt: \"Invoice #1: no\" # why\n    owner: me\n\n  - {id: b, tags: [x]}\n\n  - id: \"007\"\n    prompt: |-\n      a\n      b\n    draft: true\n# end\n";
    assert_eq!(after.unwrap(), wanted);
}

#[test]
fn a_comment_stays_with_its_item() {
    let block = "l:\n  # top\n  - alpha # A\n  - beta # B\n";
    let flow = "l: [\n  alpha, # A\n  beta # B\n  ]\n";
    for (text, list, wanted) in [
        (
            block,
            json!(["x", "alpha", "z", "beta"]),
            "l:\n  - x\n  # top\n  - alpha # A\n  - z\n  - beta # B\n",
        ),
        (block, json!(["alpha", "x", "betas"]), "l:\n  # top\n  - alpha # A\n  - x\n  - betas # B\n"),
        (block, json!(["beta", "alpha"]), "l:\n  - beta # B\n  # top\n  - alpha # A\n"),
        (block, json!(["x", "alpha"]), "l:\n  - x\n  # top\n  - alpha # A\n"),
        (flow, json!(["alpha", "x", "beta", "z"]), "l: [\n  alpha, # A\n  x,\n  beta, # B\n  z\n  ]\n"),
        ("l: [a, b] # L\n", json!(["x", "a", "z", "b"]), "l: [x, a, z, b] # L\n"),
    ] {
        assert_eq!(edited(text, |file| file["l"] = list).unwrap(), wanted);
    }
}

#[test]
fn an_empty_file_keeps_its_comments() {
    for (text, kept) in [("", ""), ("# mine", "# mine\n"), ("# mine\n{}\n", "# mine\n")] {
        assert_eq!(edited(text, |file| *file = json!({"a": "b"})).unwrap(), format!("{kept}a: b\n"));
    }
}

#[test]
fn what_an_anchor_shares_is_overridden_or_refused() {
    let text = "a: &base {tags: [x], n: 1}\nb:\n  <<: *base\nc: *base\n";
    let merged = edited(text, |file| file["b"]["tags"] = json!(["z"])).unwrap();
    assert_eq!(merged, text.replace("<<: *base\n", "<<: *base\n  tags: [z]\n"));
    assert_eq!(read(&edited(text, |file| file["c"]["n"] = json!(2)).unwrap())["a"]["n"], "1");
    assert_eq!(edited(text, |file| file["a"]["n"] = json!(2)), None);
    assert_eq!(edited(text, |file| drop(file["b"].as_object_mut().unwrap().remove("n"))), None);
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    all.push(at.to_owned());
    match value {
        Value::Array(items) => {
            (0..).zip(items).for_each(|(n, item)| pointers(item, &format!("{at}/{n}"), all))
        }
        Value::Object(map) => map.iter().for_each(|(key, item)| pointers(item, &format!("{at}/{key}"), all)),
        _ => {}
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = r#"(no|null|1\.10|<<|---|[-:,&*!?a1é#|>"'\[\]{}\\ \n\t\r\x00\x{85}\x{2028}\x{feff}]){0,6}"#;
    let scalar = prop_oneof![
        text.prop_map(Value::from),
        "[a-z]{1,3}(\n{1,2} ?[a-z#]{1,3}){0,2}\n?".prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
    ];
    scalar.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[a-c]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, ..crate::seeded() })]

    #[test]
    fn edits_mean_what_was_asked_and_keep_comments_order_and_line_ends(
        layout in 0..LAYOUTS.len(),
        crlf: bool,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3, values()), 1..4),
    ) {
        let mut text = if crlf { LAYOUTS[layout].replace('\n', "\r\n") } else { LAYOUTS[layout].to_owned() };
        for (index, action, value) in edits {
            let (old, mut all) = (read(&text), Vec::new());
            pointers(&old, "", &mut all);
            let (at, mut new, mut item_removed) = (index.get(&all), old.clone(), false);
            match (action, new.pointer_mut(at).unwrap()) {
                (0, Value::Array(items)) => items.insert(index.index(items.len() + 1), value),
                (0, Value::Object(map)) => drop(map.insert("added".to_owned(), value)),
                (1, Value::Array(items)) if !items.is_empty() => {
                    items.remove(index.index(items.len()));
                    item_removed = true;
                }
                (1, Value::Object(map)) if !map.is_empty() => {
                    let key = map.keys().nth(index.index(map.len())).unwrap().clone();
                    map.shift_remove(&key);
                }
                (_, target) if !at.is_empty() => {
                    item_removed = target.is_array() && value.is_array();
                    *target = value;
                }
                _ => {}
            }
            let after = rewrite(&text, &old, &new);
            prop_assert!(after.is_some(), "refused {new} in\n{text}");
            let after = after.unwrap();
            let back = read(&after);
            prop_assert!(same(&back, &new));
            prop_assert!(back.as_object().unwrap().keys().eq(new.as_object().unwrap().keys()));
            // A list item that is removed loses its comments.
            if !item_removed {
                for comment in (1..15).map(|n| format!("# c{n:02}")) {
                    prop_assert_eq!(after.matches(&comment).count(), text.matches(&comment).count(), "{} in\n{}", comment, after);
                }
            }
            prop_assert_eq!(after.matches("\r\n").count(), if crlf { after.matches('\n').count() } else { 0 });
            text = after;
        }
    }
}
