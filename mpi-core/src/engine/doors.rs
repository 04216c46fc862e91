//! Contexts on which strangers knock, and turning back those who come after one has been shut.

use super::packet::{Control, Details, Envelope, kind};
use super::{Engine, Protocol};
use crate::transport::Process;

impl Engine {
    /// The longest message by which a knock is turned back. Its first byte is zero.
    pub const LONGEST_REBUFF: usize = Details::ROOM;

    pub fn set_door(&mut self, context: u64, is_open: bool) {
        match is_open {
            true => self.protocol.doors.insert(context),
            false => self.protocol.doors.remove(&context),
        };
    }

    /// Follows a knock, which was sent with the envelope `knock`. If `peer` has no such door, it
    /// drops the knock, and sends a message with the envelope `rebuff`.
    pub fn try_door(&mut self, peer: Process, knock: Envelope, rebuff: Envelope) {
        let mut details = Details::default();
        [details.start, details.end] = rebuff.to_words();
        self.protocol.peers.tell(peer, Control::about(kind::TRY_DOOR, knock, details));
        self.send_controls(peer);
    }
}

impl Protocol {
    pub(super) fn on_try_door(&mut self, peer: Process, knock: Envelope, details: Details) {
        if !self.doors.contains(&knock.context)
            && let Some(message) = self.unexpected.find_from(peer, knock)
        {
            self.unexpected.remove(message);
            let rebuff = Envelope::from_words([details.start, details.end]);
            self.peers.tell(peer, Control::about(kind::WHOLE, rebuff, Details::default()));
        }
    }
}
