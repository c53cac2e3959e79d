//! What was paid for, as far as the agent and the judge reported it.
//!
//! A request that the model had not answered when its trial stopped is not counted, although the provider may
//! charge for it.

use std::iter::Sum;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Usage;

/// What was paid for. Reused evidence and reused grades add nothing to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// Every attempt, also one that was stopped or tried again.
    pub agent: Paid,
    pub judge: Paid,
    /// Each reply of a simulated user. Absent if there was none.
    #[serde(default, skip_serializing_if = "Paid::is_nothing")]
    pub user: Paid,
}

/// What some attempts of the agent, or some grades of the judge, have used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Paid {
    pub usage: Usage,
    /// How many of them have a price that is missing from `usage`, in whole or in part.
    pub unpriced: usize,
    /// How many of them gave no token count.
    pub uncounted: usize,
}

impl Paid {
    /// One attempt or one grade.
    pub fn of(usage: Usage) -> Paid {
        Paid { usage, unpriced: usage.cost_usd.is_none().into(), uncounted: usage.tokens().is_none().into() }
    }

    pub fn is_nothing(&self) -> bool {
        *self == Paid::default()
    }

    pub fn plus(self, other: Paid) -> Paid {
        Paid {
            usage: self.usage.plus(other.usage),
            unpriced: self.unpriced.saturating_add(other.unpriced),
            uncounted: self.uncounted.saturating_add(other.uncounted),
        }
    }
}

impl Spent {
    pub fn is_nothing(&self) -> bool {
        *self == Spent::default()
    }

    pub fn plus(self, other: Spent) -> Spent {
        Spent {
            agent: self.agent.plus(other.agent),
            judge: self.judge.plus(other.judge),
            user: self.user.plus(other.user),
        }
    }

    /// The agent's, the judge's and the simulated user's together.
    pub fn usage(self) -> Usage {
        self.agent.usage.plus(self.judge.usage).plus(self.user.usage)
    }
}

impl Sum for Spent {
    fn sum<I: Iterator<Item = Spent>>(parts: I) -> Spent {
        parts.fold(Spent::default(), Spent::plus)
    }
}
