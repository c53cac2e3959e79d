//! A comparison for a job summary.

use super::{terminal, words};
use crate::record::{Comparison, Movement, Pairing};
use crate::report::markdown_blocks::{bullets, escape, fenced, finish, labelled, table};

/// The most regressed cases whose evidence is shown.
const MAX_DETAILS: usize = 20;

pub fn render(comparison: &Comparison) -> String {
    let mut blocks = vec![
        format!("## skillgate {}: {}", words::headline(comparison), escape(&words::title(comparison))),
        escape(&words::tally(comparison)),
    ];
    blocks.extend(comparison.error.iter().map(|error| escape(&error.to_string())));
    blocks.extend(details(comparison));
    finish(&blocks)
}

pub fn details(comparison: &Comparison) -> Vec<String> {
    let arms: Vec<_> = comparison.arms.iter().map(|arm| words::arm(arm).to_vec()).collect();
    let mut blocks = table(&words::ARM_COLUMNS, &arms);
    for difference in &comparison.differences {
        if let [first, _, _, ..] = &comparison.arms[..] {
            blocks.push(format!("**{}** against **{}**", escape(&difference.label), escape(&first.label)));
        }
        blocks.extend(bullets(labelled(words::figures(comparison, difference))));
        if let Some(step) = difference.pass_rate {
            blocks.push(fenced(&format!("-100 {} +100", terminal::plot(step))));
        }
    }
    blocks.extend(bullets(labelled(words::totals(comparison))));
    let moved = words::moved(comparison);
    let mut heads = vec!["Case", "Change"];
    heads.extend(comparison.arms.iter().map(|arm| &*arm.label));
    heads.push("Why");
    let row = |case: &&Pairing| {
        let mut cells = vec![case.id.clone(), case.change.name().to_owned()];
        cells.extend(case.results.iter().copied().map(words::score));
        cells.push(case.reason.clone().unwrap_or_default());
        cells
    };
    blocks.extend(table(&heads, &moved.iter().map(row).collect::<Vec<_>>()));
    blocks.extend(comparison.skill_diff.as_deref().map(fenced));
    for case in moved.iter().filter(|case| case.change == Movement::Regressed).take(MAX_DETAILS) {
        blocks.extend(
            case.detail.iter().map(|detail| format!("**{}**\n\n{}", escape(&case.id), fenced(detail))),
        );
    }
    blocks.extend(
        bullets(words::pass_in_both(comparison)).map(|list| format!("{}:\n\n{list}", words::PASS_IN_BOTH)),
    );
    blocks.extend(bullets(words::notes(comparison)).map(|list| format!("Notes:\n\n{list}")));
    blocks
}
