//! Rates, intervals and percentiles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// A share or a difference of shares, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// The mean of paired differences, each from -1 to 1. The interval is Bonett and Price's (2012): it adds one
    /// pair that went each way, so that pairs which all agree do not give an interval of no width.
    pub fn paired(steps: &[f64]) -> Option<Rate> {
        let n = steps.len() as f64 + 2.0;
        let centre = steps.iter().sum::<f64>() / n;
        let variance = (steps.iter().map(|step| step * step).sum::<f64>() + 2.0) / n - centre * centre;
        let spread = Z * (variance / n).sqrt();
        let value = mean(steps.iter().copied())?;
        Some(Rate { value, low: (centre - spread).max(-1.0), high: (centre + spread).min(1.0) })
    }

    /// The rate `value` with its Wilson score interval, from `units` independent observations. `None` if
    /// there were none.
    pub fn wilson(value: f64, units: usize) -> Option<Rate> {
        let n = units as f64;
        let centre = value + Z * Z / (2.0 * n);
        let spread = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        (units > 0).then(|| Rate {
            value,
            low: if value == 0.0 { 0.0 } else { (centre - spread) / scale },
            high: if value >= 1.0 { 1.0 } else { (centre + spread) / scale },
        })
    }
}

/// The chance that `k` trials drawn from these `n` all pass: C(passes, k) / C(n, k).
pub fn pass_all_k(n: usize, passes: usize, k: usize) -> f64 {
    (0..k).map(|drawn| passes.saturating_sub(drawn) as f64 / (n - drawn) as f64).product()
}

/// The chance that one or more of `k` trials drawn from these `n` pass.
pub fn pass_at_k(n: usize, passes: usize, k: usize) -> f64 {
    1.0 - pass_all_k(n, n - passes, k)
}

/// The exact two-sided p-value of so many steps up and down, if either way is as likely.
pub fn sign_test(ups: usize, downs: usize) -> f64 {
    let n = ups + downs;
    // This works in logarithms, because 2^-n underflows from n = 1,075 on.
    let mut log_chance = -(n as f64) * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for k in 0..=ups.min(downs) {
        tail += log_chance.exp();
        log_chance += ((n - k) as f64 / (k + 1) as f64).ln();
    }
    (2.0 * tail).min(1.0)
}

/// The chance of each number of passes, from 0 to `n`, when each trial passes with chance `p`.
pub fn binomial(n: usize, p: f64) -> Vec<f64> {
    (0..n).fold(vec![1.0], |chances, _| convolve(&chances, &[1.0 - p, p]))
}

/// The distribution of the sum of two independent counts.
fn convolve(first: &[f64], second: &[f64]) -> Vec<f64> {
    let mut sum = vec![0.0; first.len() + second.len() - 1];
    for (j, b) in second.iter().enumerate().filter(|(_, b)| **b > 0.0) {
        for (i, a) in first.iter().enumerate() {
            sum[i + j] += a * b;
        }
    }
    sum
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Nearest-rank percentiles, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
}

impl Latency {
    pub fn of(mut millis: Vec<u64>) -> Option<Latency> {
        millis.sort_unstable();
        let at = |percent: usize| millis.get((percent * millis.len()).div_ceil(100).checked_sub(1)?).copied();
        Some(Latency { p50: at(50)?, p95: at(95)?, p99: at(99)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The examples of Newcombe (1998), Statistics in Medicine 17, 857-872, taken at second hand.
    #[test]
    fn wilson_intervals_match_the_published_ones() {
        for (passes, n, low, high) in [
            (81, 263, 0.2553, 0.3662),
            (15, 148, 0.0624, 0.1605),
            (0, 20, 0.0, 0.1611),
            (1, 29, 0.0061, 0.1718),
        ] {
            let rate = Rate::wilson(f64::from(passes) / n as f64, n).unwrap();
            assert!((rate.low - low).abs() < 5e-5 && (rate.high - high).abs() < 5e-5, "{rate:?}");
        }
        assert_eq!(Rate::wilson(0.0, 0), None);
    }

    /// An estimator is unbiased when its mean over all outcomes is the true chance.
    #[test]
    fn pass_at_k_and_pass_all_k_are_unbiased() {
        let (n, p) = (10, 0.3_f64);
        for k in 1..=10_u8 {
            let expected = |estimate: fn(usize, usize, usize) -> f64| -> f64 {
                binomial(n, p)
                    .iter()
                    .enumerate()
                    .map(|(passes, chance)| chance * estimate(n, passes, k.into()))
                    .sum()
            };
            assert!((expected(pass_at_k) - (1.0 - (1.0 - p).powi(k.into()))).abs() < 1e-12);
            assert!((expected(pass_all_k) - p.powi(k.into())).abs() < 1e-12);
        }
        assert!((pass_at_k(10, 3, 5) - 11.0 / 12.0).abs() < 1e-12);
    }

    /// The example in the manual of `ci.prop.ps`, in the R package statpsych: of 48 pairs, 26 went up and 4 down.
    #[test]
    fn paired_figures_match_the_published_ones() {
        let rate = Rate::paired(&[vec![1.0; 26], vec![-1.0; 4], vec![0.0; 18]].concat()).unwrap();
        assert!((rate.low - 0.254_806_7).abs() < 1e-7 && (rate.high - 0.625_193_3).abs() < 1e-7, "{rate:?}");
    }

    #[test]
    fn the_sign_test_sums_both_binomial_tails() {
        assert!((sign_test(1, 7) - 0.0703).abs() < 5e-5);
        assert!((sign_test(0, 0) - 1.0).abs() < 1e-12 && (sign_test(5098, 4902) - 0.0512).abs() < 5e-4);
    }

    #[test]
    fn percentiles_are_nearest_rank() {
        assert_eq!(Latency::of(vec![50, 15, 40, 20, 35]), Some(Latency { p50: 35, p95: 50, p99: 50 }));
        assert_eq!(Latency::of(Vec::new()), None);
    }
}
