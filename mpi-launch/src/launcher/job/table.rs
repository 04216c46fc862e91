//! The table of what ranks wait for, in which ranks in the same state share a line.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::insight::{ABSENT, Gathering, PEER, Peer, Standing, name_ranks};

const MOST_GROUPS: usize = 60;
/// How many absent ranks are named beyond those of this `mpiexec`.
const MOST_STRANGERS: usize = 256;
/// Fewer ranks than this are not said to follow a pattern.
const LEAST_PATTERN: usize = 3;

pub struct Row<'a> {
    /// The first process of its job, and how that job is named unless it is the first.
    pub job: (u32, Option<String>),
    pub rank: u32,
    pub host: String,
    /// Or what is known of a rank that has not answered.
    pub standing: Result<&'a Standing, &'static str>,
}

/// The distance to a peer, the shorter way round.
fn offset(Peer { ahead, size, .. }: Peer) -> i64 {
    i64::from(ahead) - if ahead > size / 2 { i64::from(size) } else { 0 }
}

impl Row<'_> {
    fn text(&self) -> &str {
        self.standing.map_or_else(|known| known, |standing| &standing.text)
    }

    /// Its peers, by their ranks or their distances.
    fn peers(&self, is_relative: bool) -> Vec<i64> {
        let peers = self.standing.iter().flat_map(|standing| &standing.peers);
        peers.map(|&peer| if is_relative { offset(peer) } else { peer.rank.into() }).collect()
    }

    fn gathering(&self) -> Option<u64> {
        Some(self.standing.ok()?.gathering?.key)
    }
}

/// Sorts ascending rows into groups that say the same.
fn alike<'r, 'a>(rows: Vec<&'r Row<'a>>, is_relative: bool) -> Vec<Vec<&'r Row<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        let key = (row.job.0, row.text(), row.peers(is_relative), row.gathering());
        groups.entry(key).or_default().push(row);
    }
    groups.into_values().collect()
}

/// The ranks that are in each collective call.
struct Attendance {
    present: HashMap<u64, BTreeSet<u32>>,
    /// The most absent ranks that are named.
    limit: usize,
}

impl Attendance {
    fn new(rows: &[Row<'_>]) -> Self {
        let mut present = HashMap::<_, BTreeSet<_>>::new();
        for gathering in rows.iter().filter_map(|row| row.standing.ok()?.gathering) {
            present.entry(gathering.key).or_default().insert(gathering.rank);
        }
        Self { present, limit: rows.len() + MOST_STRANGERS }
    }

    fn absent_from(&self, Gathering { key, size, .. }: Gathering) -> String {
        let mut absent = (0..size).filter(|rank| !self.present[&key].contains(rank));
        let named = Vec::from_iter(absent.by_ref().take(self.limit));
        match (named.is_empty(), absent.next()) {
            (true, _) => "all of its group are in it".into(),
            (_, None) => format!("it lacks its {}", name_ranks(&named)),
            _ => format!("it lacks its {}, and more", name_ranks(&named)),
        }
    }
}

fn lines(group: &[&Row<'_>], is_relative: bool, attendance: &Attendance) -> String {
    let (first, ranks) = (group[0], Vec::from_iter(group.iter().map(|row| row.rank)));
    let job = first.job.1.as_ref().map(|job| format!(" of {job}")).unwrap_or_default();
    let mut text = format!("  {}{job}: ", name_ranks(&ranks));
    let mut peers = first.peers(is_relative).into_iter();
    let mut gathering = first.standing.ok().and_then(|it| it.gathering);
    for character in first.text().chars() {
        match character {
            PEER => text.extend(peers.next().map(|peer| match peer {
                0 if is_relative => "r".into(),
                _ if is_relative => format!("r{peer:+}"),
                _ => peer.to_string(),
            })),
            ABSENT => text.extend(gathering.take().map(|it| attendance.absent_from(it))),
            '\n' => text += "\n      ",
            other => text.push(other),
        }
    }
    if let Ok(Standing { id, .. }) = first.standing {
        text += &format!("\n      rank {} is process {id} on {}", first.rank, first.host);
    }
    text + "\n"
}

pub fn render(mut rows: Vec<Row<'_>>) -> String {
    rows.sort_by_key(|row| (row.job.0, row.rank));
    let attendance = Attendance::new(&rows);
    let (mut groups, mut lone) = (Vec::new(), Vec::new());
    for group in alike(rows.iter().collect(), false) {
        if group.len() > 1 { groups.push((group, false)) } else { lone.extend(group) }
    }
    lone.sort_by_key(|row| row.rank);
    for group in alike(lone, true) {
        match group.len() {
            LEAST_PATTERN.. => groups.push((group, true)),
            _ => groups.extend(group.into_iter().map(|row| (vec![row], false))),
        }
    }
    // If there are too many, those that are shown have the rarest texts, which tend to be the cause.
    let mut frequency = HashMap::<_, usize>::new();
    groups.iter().for_each(|(group, _)| *frequency.entry(group[0].text()).or_default() += 1);
    groups.sort_by_key(|(group, _)| (frequency[group[0].text()], group[0].job.0, group[0].rank));
    let omitted: usize = groups.drain(MOST_GROUPS.min(groups.len())..).map(|it| it.0.len()).sum();
    groups.sort_by_key(|(group, _)| (group[0].job.0, group[0].rank));
    let mut table = String::from_iter(groups.iter().map(|it| lines(&it.0, it.1, &attendance)));
    if omitted > 0 {
        table += &format!("  and {omitted} more ranks\n");
    }
    if groups.iter().any(|&(_, is_relative)| is_relative) {
        table += "  r is each rank's own number, and the last rank is followed by the first\n";
    }
    table
}

#[cfg(test)]
#[test]
fn ranks_share_lines_by_peer_by_distance_and_by_call() {
    let standing = |rank: u32| {
        let peer = |peer| vec![Peer { rank: peer, ahead: (peer + 12 - rank) % 12, size: 12 }];
        let (text, peers) = match rank {
            0..4 => (format!("waits for {PEER}"), peer((rank + 11) % 12)),
            4..6 => (format!("waits for {PEER}"), peer(9)),
            _ => (format!("gathers; {ABSENT}"), Vec::new()),
        };
        let gathering = (rank > 5).then_some(Gathering { key: 1, rank, size: 12 });
        Standing { id: 100 + rank, text, peers, gathering, ..Standing::default() }
    };
    let standings = Vec::from_iter((0..11).map(standing));
    let row = |rank| {
        let standing = standings.get(rank as usize).ok_or("computes");
        Row { job: (0, None), rank, host: "a".into(), standing }
    };
    let table = render((0..12).rev().map(row).collect());
    let lines = Vec::from_iter(table.lines().filter(|line| line.starts_with("  rank")));
    let expected = [
        "  ranks 0-3: waits for r-1",
        "  ranks 4-5: waits for 9",
        "  ranks 6-10: gathers; it lacks its ranks 0-5, 11",
        "  rank 11: computes",
    ];
    assert_eq!(lines, expected);
    assert!(table.contains("rank 4 is process 104 on a"));
}
