//! Counts votes against a fixed number of seats.

/// A motion carries with more than half of all seats, and falls when it could not carry even if every seat that gave
/// no vote had been for it. So neither a seat that fails nor the order of the votes can tip the outcome.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    seats: usize,
    ayes: usize,
    noes: usize,
    abstentions: usize,
}

impl Tally {
    pub(crate) fn new(seats: usize) -> Self {
        Self { seats, ayes: 0, noes: 0, abstentions: 0 }
    }

    pub(crate) fn count(&mut self, vote: Option<bool>) {
        *match vote {
            Some(true) => &mut self.ayes,
            Some(false) => &mut self.noes,
            None => &mut self.abstentions,
        } += 1;
    }

    /// The outcome if no more votes came.
    pub(crate) fn outcome(self) -> Option<bool> {
        if self.ayes >= self.majority() {
            Some(true)
        } else {
            (self.seats - self.noes < self.majority()).then_some(false)
        }
    }

    /// Whether the outcome is the same whatever the remaining seats say.
    pub(crate) fn is_settled(self) -> bool {
        let open = self.seats - self.ayes - self.noes - self.abstentions;
        Self { ayes: self.ayes + open, ..self }.outcome() == Self { noes: self.noes + open, ..self }.outcome()
    }

    /// How many more votes the leading side needs for a majority.
    pub(crate) fn wanted(self) -> usize {
        self.majority().saturating_sub(self.ayes.max(self.noes))
    }

    fn majority(self) -> usize {
        self.seats / 2 + 1
    }
}
