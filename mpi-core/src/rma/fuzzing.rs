//! What must hold of a target for any batch.

use super::service::records::Reply;
use super::wire::kind;
use super::{Part, Window};
use crate::{Info, ThreadLevel};

const PART: usize = 256;

/// Carries out one-sided records on a window, and panics if one writes beside it.
pub fn records(mut bytes: &[u8]) {
    thread_local!(static TARGET: (&'static Window, *mut [u8; PART]) = {
        let mpi = Box::leak(Box::new(crate::init(ThreadLevel::Single).unwrap()));
        let thirds = Box::leak(Box::new([[0xa5_u8; PART]; 3])).as_mut_ptr();
        let part = Part { base: thirds.wrapping_add(1).cast(), size: PART, unit: 1 };
        // SAFETY: the memory is never freed.
        let window = unsafe { Window::create(mpi.own(), part, &Info::new()) }.unwrap();
        (Box::leak(Box::new(window)), thirds)
    });
    let (window, thirds) = TARGET.with(|target| *target);
    let (mut reply, mut layouts) = (Reply::default(), Default::default());
    // A long transfer would wait for a message.
    let is_short =
        |first: &u8| !matches!(first & !kind::HAS_EXTENT, kind::LONG_PUT | kind::LONG_GET);
    while bytes.first().is_some_and(is_short)
        && reply.next_record(&window.state, 0, &mut bytes, &mut layouts).is_some()
    {}
    // SAFETY: both lie in the memory, and nothing else runs.
    assert_eq!(unsafe { [thirds.read(), thirds.add(2).read()] }, [[0xa5; PART]; 2]);
}
