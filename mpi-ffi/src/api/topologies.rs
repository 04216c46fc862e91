//! Cartesian, graph and distributed graph topologies.

use mpi_core::topology::{Cartesian, DistGraph, Edges, Graph, Topology, balance_dims};

use super::groups::rank_or_undefined;
use super::numbers::{length, unsigned};
use super::prelude::*;

fn dimension_count(ndims: c_int) -> Result<usize> {
    unsigned(ndims, ErrorClass::Dims, "ndims").map(|count| count as usize)
}

fn new_grid(ndims: c_int, dims: Array<c_int>, periods: Array<c_int>) -> Result<Cartesian> {
    let count = dimension_count(ndims)?;
    let shape = dims.get(count)?.iter().zip(periods.get(count)?);
    Cartesian::new(shape.map(|(&extent, &periodic)| (extent, periodic != 0)))
}

/// The grid's number of dimensions, if arrays of `maxdims` can hold them.
fn fitting_dimensions(grid: &Cartesian, maxdims: c_int) -> Result<usize> {
    let count = grid.dimensions().len();
    if length(maxdims, "maxdims")? < count {
        let problem = format_args!("`maxdims` is {maxdims}, but the grid has {count} dimensions");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    Ok(count)
}

fn new_graph(nnodes: c_int, index: Array<c_int>, edges: Array<c_int>) -> Result<Graph> {
    let index = index.get(length(nnodes, "nnodes")?)?;
    Graph::new(index, edges.get(index.last().map_or(0, |&total| total.max(0) as usize))?)
}

fn new_edges(
    comm: &Comm,
    count: usize,
    ranks: Array<c_int>,
    weights: Array<c_int>,
) -> Result<Edges> {
    if weights.as_ptr() == weights_empty() && count > 0 {
        let problem = format_args!("MPI_WEIGHTS_EMPTY is given for {count} edges");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    let weights = (weights.as_ptr() != unweighted()).then(|| weights.get(count)).transpose()?;
    Edges::new(ranks.get(count)?, weights, comm.size())
}

fn store(array: &mut ArrayOut<c_int>, capacity: usize, values: &[u32]) -> Result<()> {
    array.fill(capacity, values.iter().map(|value| value.cast_signed()))
}

fn store_edges(
    edges: &Edges,
    capacity: usize,
    mut ranks: ArrayOut<c_int>,
    mut weights: ArrayOut<c_int>,
) -> Result<()> {
    store(&mut ranks, capacity, &edges.ranks)?;
    let wanted = ![unweighted(), weights_empty()].contains(&weights.as_ptr());
    edges
        .weights
        .as_ref()
        .filter(|_| wanted)
        .map_or(Ok(()), |known| store(&mut weights, capacity, known))
}

#[procedure]
fn topo_test(comm: &Comm, status: Out<c_int>) -> Result<()> {
    status.set(match comm.topology() {
        Some(Topology::Cartesian(_)) => MPI_CART,
        Some(Topology::Graph(_)) => MPI_GRAPH,
        Some(Topology::DistGraph(_)) => MPI_DIST_GRAPH,
        None => MPI_UNDEFINED,
    })
}

#[procedure]
fn dims_create(nnodes: c_int, ndims: c_int, mut dims: ArrayOut<c_int>) -> Result<()> {
    balance_dims(nnodes, dims.get(dimension_count(ndims)?)?)
}

#[procedure]
fn cart_create(
    comm_old: &Comm,
    ndims: c_int,
    dims: Array<c_int>,
    periods: Array<c_int>,
    _reorder: bool,
    comm_cart: Out<Option<Comm>>,
) -> Result<()> {
    comm_cart.set_raw(MPI_COMM_NULL);
    comm_cart.set(comm_old.with_topology(Topology::Cartesian(new_grid(ndims, dims, periods)?))?)
}

#[procedure]
fn cart_map(
    comm: &Comm,
    ndims: c_int,
    dims: Array<c_int>,
    periods: Array<c_int>,
    newrank: Out<c_int>,
) -> Result<()> {
    newrank.set(rank_or_undefined(comm.place_among(new_grid(ndims, dims, periods)?.size())?))
}

#[procedure]
fn cart_sub(comm: &Comm, remain_dims: Array<c_int>, newcomm: Out<Comm>) -> Result<()> {
    let flags = remain_dims.get(comm.cartesian()?.dimensions().len())?;
    newcomm.set(comm.slice_grid(&flags.iter().map(|&flag| flag != 0).collect::<Vec<_>>())?)
}

#[procedure]
fn cartdim_get(comm: &Comm, ndims: Out<c_int>) -> Result<()> {
    ndims.set(comm.cartesian()?.dimensions().len() as c_int)
}

#[procedure]
fn cart_get(
    comm: &Comm,
    maxdims: c_int,
    mut dims: ArrayOut<c_int>,
    mut periods: ArrayOut<c_int>,
    mut coords: ArrayOut<c_int>,
) -> Result<()> {
    let grid = comm.cartesian()?;
    let count = fitting_dimensions(grid, maxdims)?;
    dims.fill(count, grid.dimensions().iter().map(|dimension| dimension.extent.cast_signed()))?;
    periods.fill(count, grid.dimensions().iter().map(|dimension| dimension.periodic.into()))?;
    store(&mut coords, count, &grid.coordinates(comm.rank().cast_signed())?.collect::<Vec<_>>())
}

#[procedure]
fn cart_coords(
    comm: &Comm,
    rank: c_int,
    maxdims: c_int,
    mut coords: ArrayOut<c_int>,
) -> Result<()> {
    let grid = comm.cartesian()?;
    store(
        &mut coords,
        fitting_dimensions(grid, maxdims)?,
        &grid.coordinates(rank)?.collect::<Vec<_>>(),
    )
}

#[procedure]
fn cart_rank(comm: &Comm, coords: Array<c_int>, rank: Out<c_int>) -> Result<()> {
    let grid = comm.cartesian()?;
    rank.set(grid.rank_at(coords.get(grid.dimensions().len())?)?.cast_signed())
}

#[procedure]
fn cart_shift(
    comm: &Comm,
    direction: c_int,
    disp: c_int,
    rank_source: Out<c_int>,
    rank_dest: Out<c_int>,
) -> Result<()> {
    let ends = comm.cartesian()?.shift(comm.rank(), direction, disp)?;
    let [source, dest] = ends.map(|rank| rank.map_or(MPI_PROC_NULL, u32::cast_signed));
    rank_source.set(source)?;
    rank_dest.set(dest)
}

#[procedure]
fn graph_create(
    comm_old: &Comm,
    nnodes: c_int,
    index: Array<c_int>,
    edges: Array<c_int>,
    _reorder: bool,
    comm_graph: Out<Option<Comm>>,
) -> Result<()> {
    comm_graph.set_raw(MPI_COMM_NULL);
    comm_graph.set(comm_old.with_topology(Topology::Graph(new_graph(nnodes, index, edges)?))?)
}

#[procedure]
fn graph_map(
    comm: &Comm,
    nnodes: c_int,
    index: Array<c_int>,
    edges: Array<c_int>,
    newrank: Out<c_int>,
) -> Result<()> {
    newrank.set(rank_or_undefined(comm.place_among(new_graph(nnodes, index, edges)?.size())?))
}

#[procedure]
fn graphdims_get(comm: &Comm, nnodes: Out<c_int>, nedges: Out<c_int>) -> Result<()> {
    let graph = comm.graph()?;
    nnodes.set(graph.size().cast_signed())?;
    nedges.set(graph.edges().len() as c_int)
}

#[procedure]
fn graph_get(
    comm: &Comm,
    maxindex: c_int,
    maxedges: c_int,
    mut index: ArrayOut<c_int>,
    mut edges: ArrayOut<c_int>,
) -> Result<()> {
    let graph = comm.graph()?;
    store(&mut index, length(maxindex, "maxindex")?, graph.index())?;
    store(&mut edges, length(maxedges, "maxedges")?, graph.edges())
}

#[procedure]
fn graph_neighbors_count(comm: &Comm, rank: c_int, nneighbors: Out<c_int>) -> Result<()> {
    nneighbors.set(comm.graph()?.neighbours_of(rank)?.len() as c_int)
}

#[procedure]
fn graph_neighbors(
    comm: &Comm,
    rank: c_int,
    maxneighbors: c_int,
    mut neighbors: ArrayOut<c_int>,
) -> Result<()> {
    store(&mut neighbors, length(maxneighbors, "maxneighbors")?, comm.graph()?.neighbours_of(rank)?)
}

fn with_dist_graph(comm: &Comm, graph: DistGraph, info: &Info) -> Result<Option<Comm>> {
    Ok(comm.with_topology(Topology::DistGraph(graph))?.inspect(|child| child.set_info(info)))
}

#[procedure]
fn dist_graph_create_adjacent(
    comm_old: &Comm,
    indegree: c_int,
    sources: Array<c_int>,
    #[c("const int *$")] sourceweights: Array<c_int>,
    outdegree: c_int,
    destinations: Array<c_int>,
    #[c("const int *$")] destweights: Array<c_int>,
    info: Info,
    _reorder: bool,
    comm_dist_graph: Out<Option<Comm>>,
) -> Result<()> {
    let sources = new_edges(comm_old, length(indegree, "indegree")?, sources, sourceweights)?;
    let destinations =
        new_edges(comm_old, length(outdegree, "outdegree")?, destinations, destweights)?;
    comm_dist_graph.set(with_dist_graph(comm_old, DistGraph { sources, destinations }, &info)?)
}

#[procedure]
fn dist_graph_create(
    comm_old: &Comm,
    n: c_int,
    sources: Array<c_int>,
    degrees: Array<c_int>,
    destinations: Array<c_int>,
    #[c("const int *$")] weights: Array<c_int>,
    info: Info,
    _reorder: bool,
    comm_dist_graph: Out<Option<Comm>>,
) -> Result<()> {
    let (n, mut origins) = (length(n, "n")?, Vec::new());
    for (&source, &degree) in sources.get(n)?.iter().zip(degrees.get(n)?) {
        origins.resize(origins.len() + length(degree, "degrees")?, source);
    }
    let destinations = new_edges(comm_old, origins.len(), destinations, weights)?;
    let graph =
        comm_old.distribute_edges(&Edges::new(&origins, None, comm_old.size())?, &destinations)?;
    comm_dist_graph.set(with_dist_graph(comm_old, graph, &info)?)
}

#[procedure]
fn dist_graph_neighbors_count(
    comm: &Comm,
    indegree: Out<c_int>,
    outdegree: Out<c_int>,
    weighted: Out<bool>,
) -> Result<()> {
    let DistGraph { sources, destinations } = comm.dist_graph()?;
    indegree.set(sources.ranks.len() as c_int)?;
    outdegree.set(destinations.ranks.len() as c_int)?;
    weighted.set(sources.weights.is_some() || destinations.weights.is_some())
}

#[procedure]
fn dist_graph_neighbors(
    comm: &Comm,
    maxindegree: c_int,
    sources: ArrayOut<c_int>,
    #[c("int *$")] sourceweights: ArrayOut<c_int>,
    maxoutdegree: c_int,
    destinations: ArrayOut<c_int>,
    #[c("int *$")] destweights: ArrayOut<c_int>,
) -> Result<()> {
    let graph = comm.dist_graph()?;
    store_edges(&graph.sources, length(maxindegree, "maxindegree")?, sources, sourceweights)?;
    store_edges(
        &graph.destinations,
        length(maxoutdegree, "maxoutdegree")?,
        destinations,
        destweights,
    )
}
