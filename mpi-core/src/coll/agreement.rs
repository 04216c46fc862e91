//! With checks on, the ranks compare their [`Terms`] before any data moves, and all get one error.
//!
//! One allreduce compares what must be equal everywhere, and sums what each rank sends less what it
//! expects. Only if that sum is not zero does each pair compare its own blocks.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};

use bytemuck::{Pod, Zeroable};
use mpi_coll::{Bridge, Reduction};
use mpi_datatype::Signature as Types;

use super::channel::Channel;
use super::plan::Form;
use super::signature::Signature;
use super::terms::Terms;
use crate::{Comm, Error, ErrorClass, Result};

/// What ranks can disagree on, in the order of reporting. An intercommunicator has blocks and counts
/// for each of its two sides.
const CALL: usize = 0;
const ROOT: usize = 1;
const OPERATION: usize = 2;
const BLOCKS: usize = 3;
const COUNTS: usize = 5;
const TOPICS: usize = 7;

/// One rank's word on a topic. All zeros is no word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Statement {
    /// The rank plus one.
    speaker: u32,
    side: u32,
    value: u64,
    /// Zero agrees with any.
    digest: u64,
    text: [u8; 96],
}

impl Statement {
    fn contradicts(&self, other: &Self) -> bool {
        let differs = self.digest != other.digest && self.digest != 0 && other.digest != 0;
        self.speaker != 0 && other.speaker != 0 && (self.value != other.value || differs)
    }
}

/// For each topic the most exact statement so far, and one that contradicts it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Minutes {
    topics: [[Statement; 2]; TOPICS],
    balance: u64,
}

impl Minutes {
    fn hear(&mut self, topic: usize, new: Statement) {
        let [first, other] = &mut self.topics[topic];
        if other.speaker != 0 {
        } else if first.contradicts(&new) {
            *other = new;
        } else if new.speaker != 0 && (first.speaker == 0 || first.digest < new.digest) {
            *first = new;
        }
    }

    fn then(mut self, later: Self) -> Self {
        for (topic, pair) in later.topics.into_iter().enumerate() {
            match (self.topics[topic][1].speaker, pair[1].speaker) {
                (0, 1..) => self.topics[topic] = pair,
                _ => self.hear(topic, pair[0]),
            }
        }
        Self { balance: self.balance.wrapping_add(later.balance), ..self }
    }
}

struct Merge;

impl Reduction for Merge {
    fn element_size(&self) -> usize {
        size_of::<Minutes>()
    }

    fn commutative(&self) -> bool {
        false
    }

    fn combine(&self, left: &[u8], right: &mut [u8]) {
        if !left.is_empty() {
            let read = bytemuck::pod_read_unaligned::<Minutes>;
            let merged = read(left).then(read(right));
            right.copy_from_slice(bytemuck::bytes_of(&merged));
        }
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

struct Meeting<'a> {
    channel: &'a Channel<'a>,
    comm: &'a Comm,
    terms: &'a Terms,
    /// This rank's group, and that of its peers. Both are 0 on an intracommunicator.
    side: usize,
    far_side: usize,
}

impl Meeting<'_> {
    fn say(&self, value: u64, digest: u64, text: impl Display) -> Statement {
        let (speaker, side) = (self.comm.rank() + 1, self.side as u32);
        let mut statement = Statement { speaker, side, value, digest, text: [0; _] };
        statement.text.iter_mut().zip(text.to_string().bytes()).for_each(|(to, from)| *to = from);
        statement
    }

    fn say_types(&self, verb: &str, types: Option<&Types>, rest: impl Display) -> Statement {
        let types = types.unwrap_or(&Types::EMPTY);
        let digest = types.digest().map_or(0, |digest| digest + 1);
        self.say(types.bytes() as u64, digest, format_args!("{verb} {types}{rest}"))
    }

    fn opening(&self, signature: Signature, form: Form) -> Minutes {
        let (terms, rank, mut minutes) = (self.terms, self.comm.rank() as usize, Minutes::zeroed());
        let call = terms.call.as_deref().unwrap_or(signature.name());
        let kind = (signature.kind() as u64) << 8 | form as u64;
        minutes.hear(CALL, self.say(kind, 0, format_args!("called {call}")));
        let root = terms.role.and_then(|role| match (role.is_leaf, role.is_root) {
            (true, _) => Some(((self.far_side, role.root), format!("has root {}", role.root))),
            (false, true) => Some(((self.side, rank), "has MPI_ROOT".into())),
            (false, false) => None,
        });
        root.inspect(|(root, text)| minutes.hear(ROOT, self.say(hash_of(root), 0, text)));
        if let Some(name) = terms.operation.unwrap_or(signature).operation() {
            minutes.hear(OPERATION, self.say(hash_of(name), 0, format_args!("has {name}")));
        }
        for (side, verb, types) in
            [(self.side, "sends", terms.sent), (self.far_side, "expects", terms.expected)]
        {
            types.inspect(|types| {
                minutes.hear(BLOCKS + side, self.say_types(verb, Some(types), ""))
            });
        }
        if let Some(lengths) = &terms.lengths {
            let text = format_args!("has blocks of {lengths:?} bytes");
            minutes.hear(COUNTS + self.side, self.say(hash_of(lengths), 0, text));
        }
        let weigh = |path, types: &Types| hash_of((path, types.bytes(), types.digest()));
        for (&peer, types) in &terms.sent_to {
            minutes.balance = minutes.balance.wrapping_add(weigh((self.side, rank, peer), types));
        }
        for (&peer, types) in &terms.expected_from {
            let weight = weigh((self.far_side, peer, rank), types);
            minutes.balance = minutes.balance.wrapping_sub(weight);
        }
        minutes
    }

    /// Everybody's minutes as one, the same on all ranks.
    async fn pool(&self, own: Minutes) -> mpi_coll::Result<Minutes> {
        let collective = || self.comm.placement().collective(self.channel);
        let (input, mut sides) = (bytemuck::bytes_of(&own), [Minutes::zeroed(); 2]);
        let ours = bytemuck::bytes_of_mut(&mut sides[self.side]);
        collective().allreduce(Some(input), ours, &Merge).await?;
        if self.comm.is_inter() {
            let theirs = bytemuck::bytes_of_mut(&mut sides[self.far_side]);
            let remote = self.channel.remote();
            Bridge::new(collective(), &remote).allreduce(input, theirs, &Merge).await?;
        }
        Ok(sides[0].then(sides[1]))
    }

    /// This rank's first block that its sender sees otherwise.
    async fn compare_pairs(&self) -> mpi_coll::Result<Minutes> {
        let (terms, peers) = (self.terms, 0..self.comm.peers().size() as usize);
        let offer =
            |to| self.say_types("sends", terms.sent_to.get(&to), format_args!(" to rank {to}"));
        let offers: Vec<_> = peers.map(offer).collect();
        let mut heard = offers.clone();
        let (input, output) = (bytemuck::cast_slice(&offers), bytemuck::cast_slice_mut(&mut heard));
        let collective = self.comm.placement().collective(self.channel);
        if self.comm.is_inter() {
            let inputs: Vec<&[u8]> = input.chunks(size_of::<Statement>()).collect();
            let mut outputs: Vec<&mut [u8]> = output.chunks_mut(size_of::<Statement>()).collect();
            Bridge::new(collective, &self.channel.remote()).alltoall(&inputs, &mut outputs).await?;
        } else {
            collective.alltoall(Some(input), output).await?;
        }
        let expect = |from| self.say_types("expects", terms.expected_from.get(&from), "");
        let mut pairs = heard.into_iter().enumerate().map(|(from, offer)| [offer, expect(from)]);
        let mut minutes = Minutes::zeroed();
        minutes.topics[BLOCKS] =
            pairs.find(|[offer, own]| offer.contradicts(own)).unwrap_or(Zeroable::zeroed());
        Ok(minutes)
    }

    fn verdict(&self, minutes: &Minutes) -> Result<()> {
        let mut topics = minutes.topics.iter().enumerate();
        let Some((topic, pair)) = topics.find(|(_, [_, other])| other.speaker != 0) else {
            return Ok(());
        };
        let (topic, class) = match topic {
            CALL => ("call", ErrorClass::NotSame),
            ROOT => ("root", ErrorClass::NotSame),
            OPERATION => ("operation", ErrorClass::NotSame),
            BLOCKS..COUNTS if pair[0].value == pair[1].value => ("types", ErrorClass::Type),
            _ => ("size", ErrorClass::Truncate),
        };
        let [first, other] = pair.map(|Statement { speaker, side, text, .. }| {
            let group = if side as usize == self.side { "" } else { " of the other group" };
            let text = String::from_utf8_lossy(&text);
            format!("rank {}{group} {}", speaker - 1, text.trim_end_matches('\0'))
        });
        let cause = format_args!("the ranks disagree on the {topic}: {first}, but {other}");
        Err(Error::new(class, cause).on_context(self.comm.context()))
    }
}

/// Succeeds on all ranks or on none. `channel` has the signature of a check, whatever the call.
pub async fn reach(
    channel: &Channel<'_>,
    terms: &Terms,
    signature: Signature,
    form: Form,
) -> Result<()> {
    let comm = channel.comm();
    let side = usize::from(comm.whole().rank() != comm.rank());
    let far_side = side ^ usize::from(comm.is_inter());
    let meeting = Meeting { channel, comm, terms, side, far_side };
    let explain = |error| channel.explain(error);
    let minutes = meeting.pool(meeting.opening(signature, form)).await.map_err(explain)?;
    meeting.verdict(&minutes)?;
    if minutes.balance == 0 {
        return Ok(());
    }
    let own = meeting.compare_pairs().await.map_err(explain)?;
    meeting.verdict(&meeting.pool(own).await.map_err(explain)?)
}
