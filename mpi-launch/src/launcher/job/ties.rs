//! Which worlds are connected, in the standard's sense. Each is known by its first process.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Ties {
    /// Each process, with each other world that it shares a communicator with.
    declared: BTreeSet<(u32, u32)>,
    /// How many of those join two worlds, listed in both orders.
    edges: BTreeMap<(u32, u32), u32>,
}

impl Ties {
    /// Records whether `process`, of world `own`, is tied to world `other`.
    pub fn set(&mut self, process: u32, own: u32, other: u32, is_tied: bool) {
        let key = (process, other);
        let has_changed =
            if is_tied { self.declared.insert(key) } else { self.declared.remove(&key) };
        for edge in [(own, other), (other, own)].into_iter().filter(|_| has_changed) {
            match self.edges.entry(edge) {
                entry if is_tied => *entry.or_default() += 1,
                Entry::Occupied(count) if *count.get() == 1 => drop(count.remove()),
                entry => drop(entry.and_modify(|count| *count -= 1)),
            }
        }
    }

    /// Drops the ties of a process that has ended.
    pub fn forget(&mut self, process: u32, own: u32) {
        while let Some(&(_, other)) = self.declared.range((process, 0)..=(process, u32::MAX)).next()
        {
            self.set(process, own, other, false);
        }
    }

    pub fn neighbours(&self, world: u32) -> impl Iterator<Item = u32> + '_ {
        self.edges.range((world, 0)..=(world, u32::MAX)).map(|(&(_, other), _)| other)
    }

    /// `world`, and all that are tied to it through any number of others.
    pub fn connected(&self, world: u32) -> BTreeSet<u32> {
        let (mut found, mut unvisited) = (BTreeSet::from([world]), vec![world]);
        while let Some(world) = unvisited.pop() {
            unvisited.extend(self.neighbours(world).filter(|&other| found.insert(other)));
        }
        found
    }
}

#[cfg(test)]
#[test]
fn worlds_part_only_when_both_sides_have_let_go() {
    let mut ties = Ties::default();
    for (process, own, other) in [(0, 0, 2), (2, 2, 0), (3, 2, 0), (3, 2, 0), (4, 4, 2)] {
        ties.set(process, own, other, true);
    }
    ties.set(2, 2, 0, false);
    ties.forget(3, 2);
    assert_eq!(ties.connected(4), [0, 2, 4].into());
    ties.set(0, 0, 2, false);
    assert_eq!((ties.connected(4), ties.connected(0)), ([2, 4].into(), [0].into()));
}
