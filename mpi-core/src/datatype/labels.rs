//! A datatype's name and attributes, and what the C interface notes on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

use super::{Constructor, Datatype};
use crate::{Attributes, Result};

#[derive(Default)]
struct Labels {
    name: RwLock<Option<String>>,
    attributes: Attributes<Datatype>,
    large_counts: AtomicBool,
}

fn labels(datatype: &Datatype) -> &Labels {
    datatype.annotation().expect("MPI keeps its labels in the annotation of a datatype")
}

/// What MPI keeps with a [`Datatype`]. Its clones share all of it.
pub trait Labelled {
    /// Its name. A derived type has an empty one until it is given one.
    fn name(&self) -> String;

    /// Gives it a name.
    fn set_name(&self, name: &str);

    /// Its attributes.
    fn attributes(&self) -> &Attributes<Datatype>;

    /// Whether a large-count procedure made it, which changes how MPI reports its contents.
    fn has_large_counts(&self) -> bool;

    /// Notes whether a large-count procedure made it.
    fn set_large_counts(&self, large: bool);

    /// Deletes its attributes, as [`Attributes::clear`] does.
    fn clear_attributes(&self) -> Result<()>;

    /// A type that was made in the same way, but has no name or attributes. A predefined type is
    /// its own.
    fn equivalent(&self) -> Result<Datatype>;
}

impl Labelled for Datatype {
    fn name(&self) -> String {
        let given = labels(self).name.read().unwrap_or_else(PoisonError::into_inner).clone();
        given.or_else(|| Some(self.as_predefined()?.name().into())).unwrap_or_default()
    }

    fn set_name(&self, name: &str) {
        *labels(self).name.write().unwrap_or_else(PoisonError::into_inner) = Some(name.into());
    }

    fn attributes(&self) -> &Attributes<Datatype> {
        &labels(self).attributes
    }

    fn has_large_counts(&self) -> bool {
        labels(self).large_counts.load(Ordering::Relaxed)
    }

    fn set_large_counts(&self, large: bool) {
        labels(self).large_counts.store(large, Ordering::Relaxed);
    }

    fn clear_attributes(&self) -> Result<()> {
        self.existing_annotation().map_or(Ok(()), |labels: &Labels| labels.attributes.clear(self))
    }

    fn equivalent(&self) -> Result<Datatype> {
        if self.is_unnamed_predefined() || matches!(self.constructor(), Constructor::Predefined(_))
        {
            return Ok(self.clone());
        }
        let copy = Datatype::new(self.constructor().clone())?;
        copy.set_large_counts(self.has_large_counts());
        if self.is_committed() {
            copy.commit();
        }
        Ok(copy)
    }
}
