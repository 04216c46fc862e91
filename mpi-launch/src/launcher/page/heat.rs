//! The heat map of traffic. Its size is bounded: in a large job, neighbouring ranks share a cell.

use std::collections::BTreeMap;

use super::markup::{bytes, count, heading, legend, table, ticks};
use crate::insight::Amount;

const MOST_CELLS: u32 = 256;
/// Up to this many cells a side, each says its figures when pointed at.
const MOST_WITH_TIPS: u32 = 48;
const LISTED: usize = 16;
/// From few bytes to many.
const SHADES: [&str; 7] =
    ["#fde79b", "#fdc161", "#f8933f", "#e75f3c", "#bd3659", "#822681", "#43167a"];

#[derive(Default)]
pub struct Heat {
    /// A cell is for 2 to this power of senders, and as many receivers.
    shift: u32,
    cells: BTreeMap<(u32, u32), Amount>,
}

impl Heat {
    /// Makes the cells large enough for `rank` to have one.
    fn reach(&mut self, rank: u32) {
        while rank >> self.shift >= MOST_CELLS {
            self.shift += 1;
            for ((from, to), amount) in std::mem::take(&mut self.cells) {
                *self.cells.entry((from / 2, to / 2)).or_default() += amount;
            }
        }
    }

    pub fn add(&mut self, from: u32, to: u32, amount: Amount) {
        self.reach(from.max(to));
        *self.cells.entry((from >> self.shift, to >> self.shift)).or_default() += amount;
    }

    fn name(&self, cell: u32) -> String {
        match self.shift {
            0 => cell.to_string(),
            shift => format!("{}-{}", cell << shift, (u64::from(cell + 1) << shift) - 1),
        }
    }

    /// The least bytes of each shade that is used: evenly spaced on a logarithmic scale.
    fn thresholds(&self) -> Vec<f64> {
        let all = || self.cells.values().map(|amount| amount.bytes as f64);
        let (least, most) = (all().fold(f64::MAX, f64::min), all().fold(0.0, f64::max));
        let ratio = (most.max(1.0) / least.max(1.0)).powf(1.0 / SHADES.len() as f64);
        let further =
            (1..SHADES.len() as i32).map(|shade| (least.max(1.0) * ratio.powi(shade)).ceil());
        [least].into_iter().chain(further.filter(|_| ratio > 1.01)).collect()
    }

    fn map(&self, ranks: u32) -> String {
        let (width, thresholds) = (1 << self.shift, self.thresholds());
        let (side, shades) = (ranks.div_ceil(width), &SHADES[SHADES.len() - thresholds.len()..]);
        let pitch = 512.0 / f64::from(side);
        let (mut paths, mut tipped) = (vec![String::new(); shades.len()], String::new());
        for (&(from, to), amount) in &self.cells {
            let shade =
                thresholds.partition_point(|&least| least <= amount.bytes as f64).max(1) - 1;
            let square = format!("M{to} {from}h1v1h-1z");
            if side > MOST_WITH_TIPS {
                paths[shade] += &square;
                continue;
            }
            let (size, messages) = (bytes(amount.bytes as f64), count(amount.messages));
            let tip =
                format!("{} to {}: {size} in {messages} messages", self.name(from), self.name(to));
            tipped += &format!(
                "<g><title>{tip}</title><path d='{square}' fill='{}' /></g>",
                shades[shade]
            );
        }
        let path = |(path, shade): (_, &&str)| format!("<path d='{path}' fill='{shade}' />");
        let paths = String::from_iter(paths.into_iter().zip(shades).map(path));
        let label = |rank| {
            let at = (f64::from(rank / width) + 0.5) * pitch;
            let (x, y) = (60.0 + at, 42.0 + at);
            format!(
                "<text x={x:.1} y=32 text-anchor=middle>{rank}</text><text x=54 y={y:.1} text-anchor=end>{rank}</text>"
            )
        };
        legend(
            thresholds
                .iter()
                .map(|&least| format!("from {}", bytes(least)))
                .zip(shades.iter().copied()),
        ) + &format!(
            "<svg viewBox='0 0 584 556' role=img><text x=316 y=13 text-anchor=middle>to rank</text>\
                 <text transform='translate(12 294) rotate(-90)' text-anchor=middle>from rank</text>{}\
                 <svg x=60 y=38 width=512 height=512 viewBox='0 0 {side} {side}' style='width:512px'>\
                 <rect class=well width={side} height={side} />{paths}{tipped}</svg></svg>",
            String::from_iter(ticks(ranks, width).map(label))
        )
    }

    pub fn section(&mut self, ranks: u32) -> String {
        self.reach(ranks.saturating_sub(1));
        let heading = heading(
            "Traffic between ranks",
            "The bytes in the program's messages, and in those that collectives and one-sided calls are \
             made of. What these read and write directly in shared memory is not counted.",
        );
        if self.cells.is_empty() {
            return heading + "<p>No message was sent.</p>";
        }
        let mut heaviest = Vec::from_iter(&self.cells);
        heaviest.sort_by_key(|(_, amount)| std::cmp::Reverse(amount.bytes));
        let row = |&(&(from, to), amount): &(_, &Amount)| {
            let pair = format!("{} to {}", self.name(from), self.name(to));
            [pair, count(amount.messages), bytes(amount.bytes as f64)]
        };
        let list =
            table(["Heaviest pairs", "Messages", "Bytes"], heaviest.iter().take(LISTED).map(row));
        format!("{heading}<div class=pair><div class=wide>{}</div>{list}</div>", self.map(ranks))
    }
}

#[cfg(test)]
#[test]
fn a_large_job_shares_cells_and_loses_nothing() {
    let mut heat = Heat::default();
    (0..5000).for_each(|rank| heat.add(rank, rank ^ 1, Amount { messages: 1, bytes: 8 }));
    assert_eq!((heat.shift, heat.cells.len()), (5, 157));
    assert_eq!(heat.cells.values().map(|amount| amount.bytes).sum::<u64>(), 40_000);
    assert!(heat.section(5000).contains("<td>0-31 to 0-31<td>32<td>256 B"));
}
