//! What was spent, and what could not be priced.

use crate::record::{Paid, Run, Spending, Spent};
use crate::text::{self, count};

// The units in which the work of the agent, the judge and a simulated user is counted.
const ATTEMPT: &str = "attempt";
const GRADE: &str = "grade";
const USER_TURN: &str = "simulated turn";

/// The agent's, the judge's and a simulated user's figures in a run, each with its label.
pub fn of_run(run: &Run) -> Vec<(&'static str, String)> {
    let (summary, spent) = (&run.summary, run.spent());
    let agent = figure(&summary.agent, spent.agent, ATTEMPT).map(|figure| ("Agent", figure));
    let judge = figure(&summary.judge, spent.judge, GRADE).map(|figure| ("Judge", figure));
    let user = summary.user.as_ref().and_then(|all| figure(all, spent.user, USER_TURN));
    agent.into_iter().chain(judge).chain(user.map(|figure| ("User", figure))).collect()
}

/// "12, of which 3 reused"
pub fn trials(all: usize, reused: usize) -> Option<String> {
    (all > 0).then(|| format!("{all}, of which {reused} reused"))
}

/// "900 tokens and $0.50 on the agent; 500 tokens on the judge; no price for 1 grade"
pub fn spent(spent: Spent) -> Option<String> {
    spent_with_writer(spent, Paid::default())
}

/// The same, with the model that wrote cases or descriptions.
pub fn spent_with_writer(spent: Spent, writer: Paid) -> Option<String> {
    if spent.is_nothing() && writer.is_nothing() {
        return None;
    }
    let mut parts = Vec::new();
    let models =
        [(writer, "writer"), (spent.agent, "agent"), (spent.judge, "judge"), (spent.user, "simulated user")];
    for (paid, model) in models {
        let amounts = [paid.usage.tokens().map(tokens), paid.usage.cost_usd.map(text::dollars)];
        let amounts: Vec<String> = amounts.into_iter().flatten().collect();
        if !amounts.is_empty() {
            parts.push(format!("{} on the {model}", amounts.join(" and ")));
        }
    }
    parts.extend(missing_figures(writer, "request"));
    parts.extend(missing_figures(spent.agent, ATTEMPT));
    parts.extend(missing_figures(spent.judge, GRADE));
    parts.extend(missing_figures(spent.user, USER_TURN));
    Some(parts.join("; "))
}

/// "p50 2.0 s, p95 3.1 s; 900 tokens; $0.50, of which $0.25 in this run; no price for 1 attempt"
fn figure(all: &Spending, paid: Paid, unit: &str) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(latency) = all.latency_ms {
        parts.push(format!("p50 {}, p95 {}", text::duration(latency.p50), text::duration(latency.p95)));
    }
    if let Some(all) = all.usage.tokens() {
        parts.push(share(tokens(all), &tokens(paid.usage.tokens().unwrap_or(0))));
    }
    if let Some(cost) = all.usage.cost_usd {
        parts.push(share(text::dollars(cost), &text::dollars(all.spent_usd.unwrap_or(cost))));
    }
    parts.extend(missing_figures(paid, unit));
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn tokens(count: u64) -> String {
    format!("{count} tokens")
}

fn share(all: String, paid: &str) -> String {
    if all == paid { all } else { format!("{all}, of which {paid} in this run") }
}

/// Says how many units have no price or no token count, because the totals leave those out.
fn missing_figures(paid: Paid, unit: &str) -> Vec<String> {
    let gap =
        |what: &str, number: usize| (number > 0).then(|| format!("no {what} for {}", count(number, unit)));
    if paid.unpriced == paid.uncounted {
        return gap("price or token count", paid.unpriced).into_iter().collect();
    }
    [gap("price", paid.unpriced), gap("token count", paid.uncounted)].into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_prices_and_token_counts_are_named() {
        for (unpriced, uncounted, expected) in [
            (0, 0, ""),
            (1, 0, "no price for 1 grade"),
            (2, 2, "no price or token count for 2 grades"),
            (2, 1, "no price for 2 grades; no token count for 1 grade"),
        ] {
            let paid = Paid { unpriced, uncounted, ..Paid::default() };
            assert_eq!(missing_figures(paid, GRADE).join("; "), expected);
        }
    }
}
