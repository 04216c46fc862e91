//! Starting new jobs. The root opens a port, whose name the launcher hands to the children.

use mpi_launch::Program;

use super::port::{Port, knock};
use crate::launcher::launcher;
use crate::runtime::PARENT_SEGMENT_VARIABLE;
use crate::transport::Identity;
use crate::{Comm, Error, ErrorClass, Result};

impl Comm {
    /// Starts the `programs`, for which only the `root` is asked, as one new job. Gives an
    /// intercommunicator with it once all its ranks have initialized. Collective.
    pub fn spawn(
        &self,
        root: u32,
        programs: impl FnOnce() -> Result<Vec<Program>>,
    ) -> Result<Self> {
        // The port stays open until the cards under its seal have been read.
        let mut held = None;
        self.join_at_root(root, || {
            let (runtime, mut programs) = (self.runtime(), programs()?);
            let offer = runtime.offer_segment()?;
            for program in &mut programs {
                program.variables.push((PARENT_SEGMENT_VARIABLE.into(), offer.address().into()));
            }
            let is_placed =
                |program: &Program| program.hosts.is_some() || program.host_file.is_some();
            let stay_here = launcher().spawns_here() && !programs.iter().any(is_placed);
            let port = held.insert(Port::open(!(stay_here && runtime.shares_with_children()?))?);
            self.require_whole()?;
            let job = launcher().spawn(&programs, port.name());
            let job = job.map_err(|cause| Error::new(ErrorClass::Spawn, cause))?;
            let leader = runtime.engine().transports.directory.number(Identity { job, rank: 0 });
            port.let_in(|| match runtime.engine().is_dead(leader) {
                true => {
                    Err(Error::new(ErrorClass::Spawn, "a child died before it had initialized"))
                }
                false => Ok(()),
            })
        })
    }

    /// In the world of a spawned job, the intercommunicator with its parents. Collective.
    pub(crate) fn join_parents(&self) -> Result<Option<Self>> {
        let Some(port) = launcher().parent_message() else { return Ok(None) };
        let parents = self.join(0, || knock(port, None)).map_err(|cause| {
            Error::new(cause.class(), format_args!("cannot join the parents: {cause}"))
        })?;
        parents.set_name("MPI_COMM_PARENT");
        Ok(Some(parents))
    }
}
