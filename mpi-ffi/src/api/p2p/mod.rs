//! Point-to-point communication, and requests.

mod buffers;
mod completion;
mod exchange;
mod generalized;
mod partitioned;
mod receive;
mod send;
mod status;

use super::prelude;
