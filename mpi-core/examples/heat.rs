//! Heat spreads over a square plate that is divided among a grid of ranks, which then write it to
//! one file. It shows a topology, derived datatypes, reductions and a file view.

#![forbid(unsafe_code)]

use mpi_core::datatype::{Order, Section};
use mpi_core::io::{Buffer, File, Mode, Position};
use mpi_core::topology::{Cartesian, Topology, balance_dims};
use mpi_core::{Comm, Datatype, Info, Op, RecvBuffer, Result, SendBuffer, Tag};

/// Each rank has this many cells a side, within a ring of copies of its neighbours'.
const SIDE: usize = 8;
const ROW: usize = SIDE + 2;
const STEPS: usize = 20;

/// A square of `SIDE` cells at `start`, in a matrix of `sizes`.
fn square(sizes: [usize; 2], start: [usize; 2]) -> Result<Datatype> {
    let sections =
        [0, 1].map(|axis| Section { size: sizes[axis], start: start[axis], length: SIDE });
    Ok(Datatype::subarray(sections, Order::C, Datatype::of::<f64>())?)
}

/// Fills the ring of `copy` from the neighbours' `cells`. The plate wraps round.
fn exchange_edges(grid: &Comm, cells: &[f64], copy: &mut [f64]) -> Result<()> {
    let column = Datatype::vector(SIDE, 1, ROW as isize, Datatype::of::<f64>())?;
    let row = Datatype::contiguous(SIDE, Datatype::of::<f64>())?;
    for (axis, edge, first, step) in [(0, &row, 1, ROW), (1, &column, ROW, 1)] {
        let [low, high] = grid.cartesian()?.shift(grid.rank(), axis, 1)?;
        for (line, dest, ring, source) in [(SIDE, high, 0, low), (1, low, SIDE + 1, high)] {
            let outgoing = SendBuffer::with_datatype(&cells[first + line * step..], 1, edge)?;
            let incoming = RecvBuffer::with_datatype(&mut copy[first + ring * step..], 1, edge)?;
            grid.exchange(outgoing, dest, incoming, source, Tag(0))?;
        }
    }
    Ok(())
}

/// It is public so that the tests can run it.
pub fn main() {
    mpi_core::run(|mpi| {
        let mut dims = [0; 2];
        balance_dims(mpi.world().size() as i32, &mut dims)?;
        let torus = Cartesian::new(dims.map(|extent| (extent, true)))?;
        let grid = mpi.world().with_topology(Topology::Cartesian(torus))?.ok_or("no place")?;

        let inner = || (1..=SIDE).flat_map(|row| row * ROW + 1..=row * ROW + SIDE);
        let mut cells = vec![0.0; ROW * ROW];
        cells[ROW + 1] = if grid.rank() == 0 { 1000.0 } else { 0.0 };
        for _ in 0..STEPS {
            let mut old = cells.clone();
            exchange_edges(&grid, &cells, &mut old)?;
            for at in inner() {
                cells[at] =
                    (old[at] + old[at - 1] + old[at + 1] + old[at - ROW] + old[at + ROW]) / 5.0;
            }
        }
        let heat = grid.allreduce_value(inner().map(|at| cells[at]).sum::<f64>(), &Op::SUM)?;
        assert!((heat - 1000.0).abs() < 1e-9, "heat was lost: {heat}");

        let name = format!("heat-{}.dat", grid.bcast_value(std::process::id(), 0)?);
        let mode = Mode::CREATE | Mode::EXCLUSIVE | Mode::WRITE_ONLY | Mode::DELETE_ON_CLOSE;
        let path = std::env::temp_dir().join(name);
        let file = File::open(&grid, &path, mode, &Info::new())?;
        let place: Vec<_> = grid.cartesian()?.coordinates(grid.rank() as i32)?.collect();
        let sizes = dims.map(|extent| extent as usize * SIDE);
        let own = square(sizes, [0, 1].map(|axis| place[axis] as usize * SIDE))?;
        file.set_view(Some(0), Datatype::of::<f64>(), own.commit(), "native", &Info::new())?;
        let without_ring = Buffer::writing_as(&cells, 1, &square([ROW; 2], [1; 2])?)?;
        file.access(Position::At(0), without_ring).collective().run()?;
        file.sync()?;

        if grid.rank() == 0 {
            let bytes = std::fs::read(path)?;
            let plate: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
            assert!(plate[0] == cells[ROW + 1] && (plate.iter().sum::<f64>() - heat).abs() < 1e-9);
            println!("ok: the hottest of {} cells has {:.3}", plate.len(), plate[0]);
        }
        Ok(file.close()?)
    })
}
