//! Groups.

use mpi_core::{Group, Likeness, RankRange};

use super::numbers::length;
use super::prelude::*;

impl ToC for Likeness {
    type C = c_int;

    fn to_c(self) -> Result<c_int> {
        Ok(match self {
            Self::Unequal => MPI_UNEQUAL,
            Self::Similar => MPI_SIMILAR,
            Self::Congruent => MPI_CONGRUENT,
            Self::Identical => MPI_IDENT,
        })
    }
}

/// A rank, or `MPI_UNDEFINED`.
pub(super) fn rank_or_undefined(rank: Option<u32>) -> c_int {
    rank.map_or(MPI_UNDEFINED, u32::cast_signed)
}

fn rank_ranges(n: c_int, mut ranges: ArrayOut<c_int>) -> Result<Vec<RankRange>> {
    let triples = ranges.get(3 * length(n, "n")?)?.as_chunks().0;
    Ok(triples.iter().map(|&[first, last, stride]| RankRange { first, last, stride }).collect())
}

#[procedure]
fn group_size(group: &Group, size: Out<c_int>) -> Result<()> {
    size.set(group.size().cast_signed())
}

#[procedure]
fn group_rank(group: &Group, rank: Out<c_int>) -> Result<()> {
    let process = crate::runtime::world_rank().ok_or_else(crate::runtime::not_running)?;
    rank.set(rank_or_undefined(group.rank_of(process)))
}

#[procedure]
fn group_translate_ranks(
    group1: &Group,
    n: c_int,
    ranks1: Array<c_int>,
    group2: &Group,
    mut ranks2: ArrayOut<c_int>,
) -> Result<()> {
    let n = length(n, "n")?;
    let translate = |&rank| match rank {
        MPI_PROC_NULL => Ok(MPI_PROC_NULL),
        _ => group1.translate(rank, group2).map(rank_or_undefined),
    };
    // Programs pass one array for both.
    let translated = ranks1.get(n)?.iter().map(translate).collect::<Result<Vec<_>>>()?;
    ranks2.fill(n, translated.into_iter())
}

#[procedure]
fn group_compare(group1: &Group, group2: &Group, result: Out<c_int>) -> Result<()> {
    result.set(group1.compare(group2).to_c()?)
}

#[procedure]
fn group_union(group1: &Group, group2: &Group, newgroup: Out<Group>) -> Result<()> {
    newgroup.set(group1.union(group2))
}

#[procedure]
fn group_intersection(group1: &Group, group2: &Group, newgroup: Out<Group>) -> Result<()> {
    newgroup.set(group1.intersection(group2))
}

#[procedure]
fn group_difference(group1: &Group, group2: &Group, newgroup: Out<Group>) -> Result<()> {
    newgroup.set(group1.difference(group2))
}

#[procedure]
fn group_incl(group: &Group, n: c_int, ranks: Array<c_int>, newgroup: Out<Group>) -> Result<()> {
    newgroup.set(group.include(ranks.get(length(n, "n")?)?)?)
}

#[procedure]
fn group_excl(group: &Group, n: c_int, ranks: Array<c_int>, newgroup: Out<Group>) -> Result<()> {
    newgroup.set(group.exclude(ranks.get(length(n, "n")?)?)?)
}

#[procedure]
fn group_range_incl(
    group: &Group,
    n: c_int,
    #[c("int $[][3]")] ranges: ArrayOut<c_int>,
    newgroup: Out<Group>,
) -> Result<()> {
    newgroup.set(group.include_ranges(&rank_ranges(n, ranges)?)?)
}

#[procedure]
fn group_range_excl(
    group: &Group,
    n: c_int,
    #[c("int $[][3]")] ranges: ArrayOut<c_int>,
    newgroup: Out<Group>,
) -> Result<()> {
    newgroup.set(group.exclude_ranges(&rank_ranges(n, ranges)?)?)
}

#[procedure]
fn group_free(group: Freed<Group>) -> Result<()> {
    if group.size() > 0 {
        return group.take().map(drop);
    }
    group.forget();
    Ok(())
}
