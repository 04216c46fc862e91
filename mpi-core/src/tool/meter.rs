//! Counting messages.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use super::Traffic;
use crate::runtime::Runtime;

static METERS: AtomicUsize = AtomicUsize::new(0);

/// Messages are counted while one of these lives.
pub struct Meter(());

impl Meter {
    /// Starts the counting, unless another meter has.
    pub fn start() -> Self {
        METERS.fetch_add(1, SeqCst);
        attach();
        Self(())
    }

    /// What has been counted since there was last no meter.
    pub fn read(&self) -> Traffic {
        self.inspect(Traffic::clone)
    }

    /// The same without a copy. `look` runs inside the engine, so it must not call the library.
    pub fn inspect<T>(&self, look: impl FnOnce(&Traffic) -> T) -> T {
        let mut engine = Runtime::started().map(Runtime::engine);
        match engine.as_mut().and_then(|engine| engine.tally().as_ref()) {
            Some(tally) => look(&tally.traffic),
            None => look(&Traffic::default()),
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        METERS.fetch_sub(1, SeqCst);
        attach();
    }
}

/// Has the engine keep a tally exactly if there is a meter.
pub(super) fn attach() {
    if let Some(mut engine) = Runtime::started().map(Runtime::engine) {
        let tally = engine.tally();
        *tally = (METERS.load(SeqCst) > 0).then(|| tally.take().unwrap_or_default());
    }
}
