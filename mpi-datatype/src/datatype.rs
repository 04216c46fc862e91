//! The type itself: a shared, immutable description, and its compiled layout.

use std::any::Any;
use std::fmt;
use std::mem;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::bounds::Bounds;
use crate::constructor::{Block, Expansion};
use crate::layout::{self, Compiled};
use crate::predefined::predefined_table;
use crate::{Constructor, Error, Isa, Predefined, Result};

/// A description of where data lies in memory.
///
/// Clones share one description, which lives as long as any of them, or any type or [`Cursor`]
/// made from them. Predefined types are statics, and cloning one counts no reference.
///
/// [`Cursor`]: crate::Cursor
pub struct Datatype(NonNull<Node>);

// SAFETY: this is a `&'static Node` or an `Arc<Node>`, and a `Node` is `Send` and `Sync`.
unsafe impl Send for Datatype {}
// SAFETY: as above.
unsafe impl Sync for Datatype {}

#[repr(C)] // What a contiguous send reads comes first.
struct Node {
    /// Counts below this are one run. Zero until the commit.
    contiguous_limit: AtomicUsize,
    bounds: Bounds,
    /// Counts below this can be packed. Zero until the commit.
    count_limit: AtomicUsize,
    compiled: OnceLock<Compiled>,
    annotation: OnceLock<Box<dyn Any + Send + Sync>>,
    /// A node is a static if, and only if, this is `Predefined`.
    constructor: Constructor,
    expansion: Option<Expansion>,
    /// The levels of derived types in it, with its own. It stops counting at [`DEEP`].
    depth: u8,
    word: AtomicU32,
}

/// Types that are nested less deeply are dropped by recursion.
const DEEP: u8 = 16;

impl Node {
    const fn new(
        constructor: Constructor,
        expansion: Option<Expansion>,
        bounds: Bounds,
        depth: u8,
    ) -> Self {
        Self {
            contiguous_limit: AtomicUsize::new(0),
            bounds,
            count_limit: AtomicUsize::new(0),
            compiled: OnceLock::new(),
            annotation: OnceLock::new(),
            constructor,
            expansion,
            depth,
            word: AtomicU32::new(0),
        }
    }

    const fn predefined(predefined: Predefined) -> Self {
        let bounds = Bounds::of_predefined(predefined);
        let mut node = Self::new(Constructor::Predefined(predefined), None, bounds, 0);
        node.contiguous_limit = AtomicUsize::new(contiguous_limit(
            &bounds,
            bounds.count_limit(),
            bounds.size as isize == bounds.true_extent(),
        ));
        node.count_limit = AtomicUsize::new(bounds.count_limit());
        node
    }

    /// Lets go of the types that it is made of, and hands over those that it kept alive alone.
    fn release_parts(&mut self, orphans: &mut Vec<Node>) {
        // The layout goes first, while the parts still keep its insides alive.
        self.compiled.take();
        let constructor =
            mem::replace(&mut self.constructor, Constructor::Predefined(Predefined::Byte));
        let parts = constructor.elements().iter().filter(|part| !part.is_static()).cloned();
        let parts: Vec<_> = parts.chain(self.expansion.take().map(|it| it.inner)).collect();
        drop(constructor);
        orphans.extend(parts.into_iter().filter_map(Datatype::into_node));
    }
}

impl Drop for Node {
    /// A loop, since recursion would overflow the stack on deeply nested types.
    fn drop(&mut self) {
        if self.depth < DEEP {
            return;
        }
        let mut orphans = Vec::new();
        self.release_parts(&mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            orphan.release_parts(&mut orphans);
        }
    }
}

/// The least count that is not one run, given whether a single element is.
const fn contiguous_limit(bounds: &Bounds, count_limit: usize, one_run: bool) -> usize {
    match one_run {
        true if bounds.size == 0 || bounds.size as isize == bounds.extent() => count_limit,
        true => 2,
        false => 1,
    }
}

static NODES: [Node; Predefined::COUNT] =
    predefined_table!(predefined => Node::predefined(predefined));
static TYPES: [Datatype; Predefined::COUNT] =
    predefined_table!(predefined => Datatype(NonNull::from_ref(&NODES[predefined as usize])));

impl Predefined {
    /// This type, as a [`Datatype`].
    #[inline]
    pub const fn datatype(self) -> &'static Datatype {
        &TYPES[self as usize]
    }
}

impl From<Predefined> for Datatype {
    #[inline]
    fn from(predefined: Predefined) -> Self {
        Self(predefined.datatype().0)
    }
}

impl Datatype {
    /// The same as [`Predefined::datatype`].
    #[inline]
    pub const fn predefined(predefined: Predefined) -> &'static Self {
        predefined.datatype()
    }

    /// Builds the type that `constructor` describes, in time that follows the size of its arguments.
    pub fn new(constructor: Constructor) -> Result<Self> {
        if let Constructor::Predefined(predefined) = constructor {
            return Ok(predefined.into());
        }
        constructor.check()?;
        let expansion = constructor.expand()?;
        let bounds = match &expansion {
            Some(expansion) => Bounds::of_expansion(expansion),
            None => Bounds::of_constructor(&constructor),
        };
        let Some(bounds) = bounds else { return Err(Error::Overflow) };
        let committed = match &constructor {
            Constructor::Dup { element } => element.is_committed(),
            _ => false,
        };
        let inner = expansion.as_ref().map_or(0, |expansion| expansion.inner.node().depth);
        let inner =
            constructor.elements().iter().fold(inner, |most, part| most.max(part.node().depth));
        // Allocated first, so that it is built in place.
        let node = Arc::<Node>::new_uninit();
        let place = Arc::as_ptr(&node).cast_mut();
        // SAFETY: nothing else has the new allocation, and it is initialized here.
        let node = unsafe {
            (*place).write(Node::new(constructor, expansion, bounds, DEEP.min(inner + 1)));
            Arc::into_raw(node.assume_init())
        };
        let datatype = Self(NonNull::new(node.cast_mut()).expect("an Arc is not null"));
        if committed || datatype.is_unnamed_predefined() {
            datatype.commit();
        }
        Ok(datatype)
    }

    #[inline]
    fn node(&self) -> &Node {
        // SAFETY: the node is a static, or `self` holds a reference to it.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn is_static(&self) -> bool {
        NODES.as_ptr_range().contains(&self.0.as_ptr().cast_const())
    }

    /// Gives up this reference, and returns the node if it was the last.
    fn into_node(self) -> Option<Node> {
        let this = mem::ManuallyDrop::new(self);
        // SAFETY: a node that is not a static came from `Arc::into_raw`, and `this` is not dropped.
        (!this.is_static()).then(|| Arc::into_inner(unsafe { Arc::from_raw(this.0.as_ptr()) }))?
    }

    /// Lets the type be packed. It is compiled when that is first done, so a type that only goes
    /// into others, or is only described to another process, never is. Committing again does nothing.
    pub fn commit(&self) -> &Self {
        if !self.is_committed() {
            let (node, is_run) = (self.node(), self.is_run());
            let count_limit = node.bounds.count_limit();
            let contiguous_limit = contiguous_limit(&node.bounds, count_limit, is_run);
            node.contiguous_limit.store(contiguous_limit, Release);
            node.count_limit.store(count_limit, Release);
        }
        self
    }

    /// Commits, and compiles now with the kernels of `isa`. Parts that are already compiled keep theirs.
    pub fn commit_for(&self, isa: Isa) -> &Self {
        self.compile(isa);
        self.commit()
    }

    /// Whether the data of one element is one run, in ascending order.
    fn is_run(&self) -> bool {
        if self.size() as isize != self.true_extent() {
            return false;
        }
        let is_run =
            |block: Block<'_>| block.count == 1 && block.element.as_run(block.length).is_some();
        self.block(1).is_none() && self.block(0).is_some_and(is_run)
            || self.compiled().layout.is_run()
    }

    /// Compiles the innermost types first, each once, without recursion.
    #[cold]
    fn compile(&self, isa: Isa) -> &Compiled {
        let (mut next, mut pending) = (Some((self, 0)), SmallVec::<[_; 8]>::new());
        while let Some((datatype, visited)) = next.take().or_else(|| pending.pop()) {
            let (compiled, parts) = (&datatype.node().compiled, &datatype.parts()[visited..]);
            match parts.iter().position(|part| part.node().compiled.get().is_none()) {
                Some(ahead) if compiled.get().is_none() => {
                    pending.push((datatype, visited + ahead + 1));
                    next = Some((&parts[ahead], 0));
                }
                _ => _ = compiled.get_or_init(|| layout::compile(datatype, isa)),
            }
        }
        self.node().compiled.wait()
    }

    #[inline]
    pub(crate) fn compiled(&self) -> &Compiled {
        self.node().compiled.get().unwrap_or_else(|| self.compile(Isa::best()))
    }

    /// The types that its blocks refer to.
    fn parts(&self) -> &[Self] {
        match &self.node().expansion {
            Some(expansion) => std::slice::from_ref(&expansion.inner),
            None => self.constructor().elements(),
        }
    }

    /// The `i`th block of its typemap. Basic types have none.
    #[inline(always)]
    pub(crate) fn block(&self, i: usize) -> Option<Block<'_>> {
        match &self.node().expansion {
            Some(expansion) => (i == 0).then(|| expansion.block()),
            None => self.constructor().block(i),
        }
    }

    /// The blocks of its typemap that hold data.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        (0..).map_while(|i| self.block(i)).filter(Block::has_data)
    }

    #[inline]
    pub(crate) fn bounds(&self) -> &Bounds {
        &self.node().bounds
    }

    /// Whether it can be packed.
    #[inline]
    pub fn is_committed(&self) -> bool {
        self.node().count_limit.load(Acquire) > 0
    }

    /// How it was made.
    #[inline]
    pub fn constructor(&self) -> &Constructor {
        &self.node().constructor
    }

    /// Which predefined type it is, if any.
    #[inline]
    pub fn as_predefined(&self) -> Option<Predefined> {
        match self.constructor() {
            Constructor::Predefined(predefined) => Some(*predefined),
            _ => None,
        }
    }

    /// Whether it is a Fortran kind or a value and index: types that MPI treats as predefined,
    /// though they have no names. They need no commit.
    pub fn is_unnamed_predefined(&self) -> bool {
        use Constructor::*;
        matches!(
            self.constructor(),
            FortranReal { .. } | FortranComplex { .. } | FortranInteger { .. } | ValueIndex { .. }
        )
    }

    /// A value that the caller keeps with this type and its clones, such as a name. The first call
    /// makes it, and a call with another `T` gives `None`.
    pub fn annotation<T: Any + Default + Send + Sync>(&self) -> Option<&T> {
        self.node().annotation.get_or_init(|| Box::new(T::default())).downcast_ref()
    }

    /// Its [`annotation`](Self::annotation), if that has been made.
    #[inline]
    pub fn existing_annotation<T: Any>(&self) -> Option<&T> {
        self.node().annotation.get()?.downcast_ref()
    }

    /// A number that the caller keeps with this type and its clones, such as a handle. It starts as
    /// zero, and unlike an annotation takes no allocation.
    #[inline]
    pub fn word(&self) -> &AtomicU32 {
        &self.node().word
    }

    /// The bytes of data in one element, without gaps.
    #[inline]
    pub fn size(&self) -> usize {
        self.bounds().size
    }

    /// Where an element begins, in bytes from its origin.
    #[inline]
    pub fn lower_bound(&self) -> isize {
        self.bounds().lower.at
    }

    /// The bytes from one element to the next. It can be zero or negative.
    #[inline]
    pub fn extent(&self) -> isize {
        self.bounds().extent()
    }

    /// Where an element's lowest byte of data lies, whatever its explicit bounds.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.bounds().true_lower.at
    }

    /// The bytes from an element's lowest byte of data to just past its highest.
    #[inline]
    pub fn true_extent(&self) -> isize {
        self.bounds().true_extent()
    }

    /// The strictest alignment of its basic types.
    pub fn alignment(&self) -> usize {
        self.bounds().alignment
    }

    /// The offset and length in bytes of `count` elements, if they are one run in ascending order.
    ///
    /// It is `None` too where [`packed_size`](Self::packed_size) would fail.
    #[inline]
    pub fn as_run(&self, count: usize) -> Option<(isize, usize)> {
        (count < self.node().contiguous_limit.load(Acquire))
            .then(|| (self.true_lower_bound(), count * self.size()))
    }

    /// The bytes that `count` elements pack into. It fails if the type is not committed, or if
    /// they do not fit in the address space.
    #[inline]
    pub fn packed_size(&self, count: usize) -> Result<usize> {
        if count < self.node().count_limit.load(Acquire) {
            Ok(count * self.size())
        } else {
            Err(self.refusal(count))
        }
    }

    #[cold]
    fn refusal(&self, count: usize) -> Error {
        if self.is_committed() { Error::CountOverflow(count) } else { Error::Uncommitted }
    }

    /// The offsets from the lowest byte of `count` elements to just past the highest. It fails as
    /// [`packed_size`](Self::packed_size) does.
    #[inline]
    pub fn span(&self, count: usize) -> Result<Range<isize>> {
        if self.packed_size(count)? == 0 {
            return Ok(0..0);
        }
        let (bounds, last) = (self.bounds(), (count - 1) as isize * self.extent());
        Ok(bounds.true_lower.at + last.min(0)..bounds.true_upper.at + last.max(0))
    }
}

impl Clone for Datatype {
    #[inline]
    fn clone(&self) -> Self {
        if !self.is_static() {
            // SAFETY: a node that is not a static came from `Arc::into_raw`, and is alive.
            unsafe { Arc::increment_strong_count(self.0.as_ptr()) };
        }
        Self(self.0)
    }
}

impl Drop for Datatype {
    #[inline]
    fn drop(&mut self) {
        if !self.is_static() {
            // SAFETY: a node that is not a static came from `Arc::into_raw`, and `self` holds a count.
            unsafe { Arc::decrement_strong_count(self.0.as_ptr()) };
        }
    }
}

/// Two types are equal if one is a clone of the other.
impl PartialEq for Datatype {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Datatype {}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_predefined() {
            Some(predefined) => f.write_str(predefined.name()),
            None => {
                write!(f, "a derived datatype of size {} and extent {}", self.size(), self.extent())
            }
        }
    }
}
