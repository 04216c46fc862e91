//! A file's thread for long nonblocking transfers. It starts with the first, and sleeps between them.

use std::future::poll_fn;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::task::Poll;

use super::lock;
use crate::runtime::Runtime;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Background(Mutex<Option<Sender<Job>>>);

impl Background {
    /// Queues `work` at once. It is done here and now if the process can have no more threads.
    pub fn run<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + Send + use<T, F> {
        let (reply, outcome) = channel();
        let errand = crate::explain::Errand::begin();
        let job: Job = Box::new(move || {
            let _ = reply.send(work());
            drop(errand);
            Runtime::get().doorbell.ring();
        });
        let mut thread = lock(&self.0);
        if thread.is_none() {
            let (jobs, queue) = channel::<Job>();
            let serve = move || queue.into_iter().for_each(|job| job());
            *thread = crate::os::spawn_without_signals("tutti-file", serve).ok().map(|()| jobs);
        }
        match &*thread {
            Some(jobs) => jobs.send(job).expect("the thread outlives its queue"),
            None => job(),
        }
        // A waker would bring the thread into the engine, which slows every later call for a while.
        poll_fn(move |context| {
            outcome.try_recv().map(Poll::Ready).unwrap_or_else(|_| {
                context.waker().wake_by_ref();
                Poll::Pending
            })
        })
    }

    /// Waits for the work that is queued, and ends the thread.
    pub fn finish(&self) {
        let Some(jobs) = lock(&self.0).take() else { return };
        let (last, end) = channel::<()>();
        jobs.send(Box::new(move || drop(last))).expect("the thread outlives its queue");
        let _ = end.recv();
    }
}
