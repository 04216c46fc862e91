//! The name service, which the launcher keeps.

use crate::launcher::launcher;
use crate::{Error, ErrorClass, Result, Universe};

impl Universe {
    /// Lets this user's jobs [look up](Self::lookup_name) `port`, until this job ends.
    pub fn publish_name(&self, service: &str, port: &str) -> Result<()> {
        launcher().publish(service, port).map_err(|cause| Error::new(ErrorClass::Service, cause))
    }

    /// Undoes a [`publish_name`](Self::publish_name).
    pub fn unpublish_name(&self, service: &str, port: &str) -> Result<()> {
        launcher().unpublish(service, port).map_err(|cause| Error::new(ErrorClass::Service, cause))
    }

    /// The port that is published as `service`.
    pub fn lookup_name(&self, service: &str) -> Result<String> {
        launcher().lookup(service).map_err(|cause| Error::new(ErrorClass::Name, cause))
    }
}
