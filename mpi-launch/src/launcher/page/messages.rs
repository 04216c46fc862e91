//! The parts of the page about the sizes of messages, and their transports.

use std::collections::BTreeMap;

use super::markup::{Text, bar, bytes, count, heading, table};
use crate::insight::Amount;

fn amounts(title: &str, rows: Vec<(String, Amount)>) -> String {
    let mut all = Amount::default();
    rows.iter().for_each(|&(_, amount)| all += amount);
    let row = |(name, amount): (_, Amount)| {
        [
            name,
            bar(count(amount.messages), amount.messages as f64, all.messages as f64),
            bar(bytes(amount.bytes as f64), amount.bytes as f64, all.bytes as f64),
        ]
    };
    table([title, "Messages", "Bytes"], rows.into_iter().filter(|row| row.1.messages > 0).map(row))
}

pub fn sections(by_size: &[Amount], by_transport: &BTreeMap<String, Amount>) -> String {
    let size = |(bits, &amount): (i32, _)| match bits {
        ..=1 => (format!("{bits} B"), amount),
        _ => {
            (format!("{} to under {}", bytes(2f64.powi(bits - 1)), bytes(2f64.powi(bits))), amount)
        }
    };
    let transport = |(name, &amount): (&String, _)| (Text(name).to_string(), amount);
    format!(
        "<div class=pair><div>{}{}</div><div>{}{}</div></div>",
        heading("Message sizes", "Of all ranks together."),
        amounts("Size", (0..).zip(by_size).map(size).collect()),
        heading("Transports", "How those messages travelled."),
        amounts("Transport", by_transport.iter().map(transport).collect()),
    )
}
