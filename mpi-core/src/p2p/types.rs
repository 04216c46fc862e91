//! Comparing the type signatures of a message and its receive, when checks are on.
//!
//! The envelope has a code: the message's one basic type, or else a hash of its mixture.

use mpi_datatype::Signature;

use crate::engine::Envelope;
use crate::explain::is_checking;
use crate::runtime::LANES;
use crate::{Datatype, Error, ErrorClass, Predefined, Status};

const FIRST_MIXTURE: u32 = Predefined::COUNT as u32;

fn code_of_mixture(digest: u64) -> u32 {
    FIRST_MIXTURE + (digest % u64::from(Envelope::TYPE_CODES - FIRST_MIXTURE)) as u32
}

/// The source for the envelope in which `rank` sends `bytes` of `datatype`.
#[cold]
#[inline(never)]
pub(super) fn source(rank: u32, datatype: &Datatype, bytes: usize) -> u32 {
    let signature = is_checking().then(|| datatype.signature(bytes)).flatten();
    let Some((signature, digest)) = signature.and_then(|it| Some((it, it.digest()?))) else {
        return rank;
    };
    let code = signature.only_type().map_or(code_of_mixture(digest), |only| only as u32);
    Envelope::typed_source(rank, code)
}

/// The error, if any, for a message of `bytes` with a `code` that was received as `datatype`.
#[cold]
pub(super) fn mismatch(
    envelope: Envelope,
    code: u32,
    bytes: usize,
    datatype: &Datatype,
) -> Option<Error> {
    let basic = Predefined::ALL.get(code as usize);
    let sent = basic.and_then(|basic| basic.datatype().signature(bytes));
    let received = datatype.signature(bytes);
    let agrees = |digest| match sent {
        Some(sent) => sent.digest() == Some(digest),
        None => code == code_of_mixture(digest),
    };
    // A type that may hold anything also takes a message that ends within one of its elements.
    datatype.signature(datatype.size())?.digest()?;
    if received.is_some_and(|received| received.digest().is_none_or(agrees)) {
        return None;
    }
    let text = |signature: Option<Signature>| signature.map(|signature| signature.to_string());
    let sent = text(sent).unwrap_or_else(|| format!("{bytes} bytes of other mixed types"));
    let received = text(received).unwrap_or_else(|| format!("part of an element of {datatype:?}"));
    let Envelope { context, source, tag } = envelope;
    let cause = format_args!(
        "the message from rank {source} (tag {tag}) has {sent}, but is received as {received}"
    );
    let error = Error::new(ErrorClass::Type, cause).on_context(context - context % LANES);
    Some(error.with_status(Status::of_message(envelope, bytes)))
}
