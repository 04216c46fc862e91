//! Collective communication.

/// Defines a collective's blocking, nonblocking and persistent procedures from the body that plans it.
macro_rules! collective {
    ($(#[$attribute:meta])* fn $blocking:ident, $nonblocking:ident, $persistent:ident($($name:ident: $type:ty),* $(,)?) $plan:block) => {
        $(#[$attribute])*
        #[inline(always)]
        fn $blocking($($name: $type),*) -> Result<()> {
            let plan = $plan?;
            // SAFETY: the standard forbids two collective calls on a communicator at once.
            unsafe { plan.run_unguarded() }
        }

        $(#[$attribute])*
        fn $nonblocking($($name: $type,)* request: Out<Request>) -> Result<()> {
            let plan = $plan?;
            // SAFETY: a program must leave the buffers alone until the request has ended.
            request.set(unsafe { plan.start() }?)
        }

        $(#[$attribute])*
        fn $persistent($($name: $type,)* _info: Info, request: Out<Request>) -> Result<()> {
            let plan = $plan?;
            // SAFETY: as above, in every round.
            request.set(unsafe { plan.persist() }?)
        }
    };
}

mod movement;
mod neighbours;
mod reductions;
