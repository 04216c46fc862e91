//! Choosing between two ways to do one job, by timing both.

/// How much of the time may go to trials of the slower way.
const TRIAL_SHARE: f32 = 0.01;
const LEAST_PAUSE: f32 = 16.0;
const LONGEST_PAUSE: f32 = 16384.0;
/// After a change of leader, the next trial comes within this many trials' lengths.
const TRIALS_TO_REMATCH: u32 = 8;

/// Follows whichever of two ways, the usual one and a rival, has lately cost less.
///
/// Which wins depends on the machine, on where the processes run and on what the program does with
/// its buffers, so the loser gets a trial now and then.
#[derive(Clone, Debug)]
pub struct Race {
    /// By way; zero until known.
    costs: [f32; 2],
    /// What the leader's last run cost.
    latest: f32,
    rival_leads: bool,
    trial_len: u32,
    /// Runs until the next trial ends. The last `trial_len` of them are the trial.
    countdown: u32,
    trial_best: f32,
}

impl Race {
    /// A trial lasts `trial_len` runs and counts the best of its last few, since the first find the
    /// caches as the other way left them.
    pub fn new(trial_len: u32) -> Self {
        let countdown = 2 * trial_len;
        Self {
            costs: [0.0; 2],
            latest: f32::MAX,
            rival_leads: false,
            trial_len,
            countdown,
            trial_best: f32::MAX,
        }
    }

    /// Whether the next run should go the rival's way.
    #[inline]
    pub fn picks_rival(&self) -> bool {
        self.rival_leads != self.is_on_trial()
    }

    /// Whether the rival has been the better lately.
    pub fn rival_leads(&self) -> bool {
        self.rival_leads
    }

    /// Whether the loser is being tried.
    #[inline]
    fn is_on_trial(&self) -> bool {
        self.countdown <= self.trial_len
    }

    /// Whether the next run is worth timing, where runs are so short that timing them all would show.
    #[inline]
    pub fn wants_sample(&self) -> bool {
        self.countdown <= 2 * self.trial_len || self.countdown.is_multiple_of(16)
    }

    /// Counts a run that was not timed because no sample was wanted.
    #[inline]
    pub fn skip(&mut self) {
        self.countdown -= 1;
    }

    /// Brings the next trial forward, because conditions have changed.
    pub fn hasten(&mut self) {
        self.countdown = self.countdown.min(2 * self.trial_len);
    }

    /// Notes what a run cost, in any unit that stays the same.
    pub fn record(&mut self, by_rival: bool, cost: f32) {
        let leader = usize::from(self.rival_leads);
        if by_rival == self.rival_leads {
            // An interrupt makes a run slower, never faster, so one slow run is not believed.
            self.costs[leader] = cost.min(std::mem::replace(&mut self.latest, cost));
            if !self.is_on_trial() {
                self.countdown -= 1;
                if self.costs[leader] > 1.25 * self.costs[1 - leader] {
                    self.hasten();
                }
            }
        } else if self.is_on_trial() {
            if self.countdown <= self.trial_len.div_ceil(2).min(4) {
                self.trial_best = self.trial_best.min(cost);
            }
            self.countdown -= 1;
            if self.countdown == 0 {
                self.costs[1 - leader] = std::mem::replace(&mut self.trial_best, f32::MAX);
                self.judge();
            }
        }
    }

    fn judge(&mut self) {
        let [usual, rival] = self.costs;
        let is_upset = std::mem::replace(&mut self.rival_leads, rival < usual) != self.rival_leads;
        self.latest = usual.min(rival);
        // A trial also disturbs the caches, which costs about half a run even between equals.
        let loss = (usual.max(rival) / usual.min(rival) - 0.5) * self.trial_len as f32;
        let pause = (loss / TRIAL_SHARE).clamp(LEAST_PAUSE, LONGEST_PAUSE);
        // The old leader may have had a bad moment, which would make its loss look great.
        let most = if is_upset { TRIALS_TO_REMATCH * self.trial_len } else { u32::MAX };
        self.countdown = self.trial_len + most.min(pause as u32);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::Race;

    /// How many of `runs` went the rival's way.
    fn run(race: &mut Race, runs: usize, costs: [f32; 2]) -> usize {
        let mut once = || {
            let rival = race.picks_rival();
            race.record(rival, costs[usize::from(rival)]);
            usize::from(rival)
        };
        (0..runs).map(|_| once()).sum()
    }

    #[test]
    fn follows_the_cheaper_way_as_it_changes() {
        let mut race = Race::new(3);
        assert!(run(&mut race, 2000, [1.0, 3.0]) < 20);
        assert!(run(&mut race, 200, [9.0, 3.0]) > 170, "the leader became slow");
        assert!(run(&mut race, 3000, [1.0, 3.0]) < 800, "the loser became fast");
    }

    #[test]
    fn a_leader_that_lost_in_a_bad_moment_is_soon_back() {
        let mut race = Race::new(3);
        run(&mut race, 6, [20.0, 1.5]);
        assert!(race.rival_leads());
        assert!(run(&mut race, 300, [1.0, 1.5]) < 30);
    }

    #[test]
    fn one_interrupted_run_changes_nothing() {
        let mut race = Race::new(3);
        run(&mut race, 20, [1.0, 1.5]);
        race.record(false, 1000.0);
        assert_eq!(run(&mut race, 50, [1.0, 1.5]), 0);
    }
}
