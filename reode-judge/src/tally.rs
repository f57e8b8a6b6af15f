//! Counts votes against a fixed number of seats.

/// A side wins with more than half of all seats, whether or not the rest vote. So neither a seat that fails nor the
/// order of the votes can tip the outcome.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    seats: usize,
    /// Whether half of the seats are enough for the noes.
    tie_is_no: bool,
    ayes: usize,
    noes: usize,
    abstentions: usize,
}

impl Tally {
    pub(crate) fn new(seats: usize, tie_is_no: bool) -> Self {
        Self { seats, tie_is_no, ayes: 0, noes: 0, abstentions: 0 }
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
            (self.noes >= self.majority() || self.tie_is_no && 2 * self.noes == self.seats).then_some(false)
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
