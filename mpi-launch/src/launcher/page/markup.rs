//! Figures, tables and charts as HTML.

use std::fmt::{self, Display, Write};

/// Text of the user's, which displays as nothing but text.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' => write!(formatter, "&#{};", character as u32),
            _ if character.is_control() => write!(formatter, "{}", character.escape_debug()),
            _ => formatter.write_char(character),
        })
    }
}

/// Three digits of `value`, in the largest of the `units` that it reaches.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 || value.fract() == 0.0 {
        0
    } else {
        usize::from(value < 100.0) + usize::from(value < 10.0)
    };
    format!("{value:.decimals$}{}", units[unit])
}

pub fn duration(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &[" ns", " µs", " ms", " s"])
}

pub fn bytes(bytes: f64) -> String {
    scaled(bytes, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB"])
}

pub fn count(count: u64) -> String {
    if count < 10_000 {
        count.to_string()
    } else {
        scaled(count as f64, 1000.0, &["", " k", " M", " G", " T"])
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (100.0 * part / whole).min(100.0) } else { 0.0 }
}

pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", share(part, whole))
}

/// A figure, and beside it a bar for its part of the whole.
pub fn bar(figure: impl Display, part: f64, whole: f64) -> String {
    format!("{figure}<span class=bar><i style='width:{}'></i></span>", percent(part, whole))
}

pub fn heading(title: &str, explanation: impl Display) -> String {
    format!("<h2>{title}</h2><p>{explanation}</p>")
}

pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = String::from_iter(rows.map(|row| format!("<tr><td>{}\n", row.join("<td>"))));
    format!("<div class=scroll><table><tr><th>{}\n{rows}</table></div>", head.join("<th>"))
}

pub fn legend(entries: impl Iterator<Item = (impl Display, &'static str)>) -> String {
    let entry = |(name, colour)| format!("<span><i style='background:{colour}'></i>{name}</span>");
    format!("<div class=legend>{}</div>", String::from_iter(entries.map(entry)))
}

/// The ranks to label along an axis that shows `ranks`, in bins of `width`.
pub fn ticks(ranks: u32, width: u32) -> impl Iterator<Item = u32> {
    (0..ranks).step_by(ranks.div_ceil(16).next_power_of_two().max(width) as usize)
}

/// A column of a chart: what it says when pointed at, and its stacked times with their colours.
pub struct Column {
    pub tip: String,
    pub parts: Vec<(f64, &'static str)>,
}

/// Times by rank, with a column for each `width` of the `ranks`, and a line at any `mean`.
pub fn chart(columns: &[Column], ranks: u32, width: u32, mean: Option<f64>) -> String {
    const LEFT: f64 = 64.0;
    const BASE: f64 = 190.0;
    let total = |column: &Column| column.parts.iter().map(|part| part.0).sum::<f64>();
    let most = columns.iter().map(total).fold(1000.0, f64::max);
    let magnitude = 10f64.powf((most / 4.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|it| it * magnitude)
        .into_iter()
        .find(|it| it * 5.0 >= most)
        .unwrap_or(10.0 * magnitude);
    let lines = (most / step).ceil();
    let (scale, pitch) = (180.0 / (lines * step), 970.0 / columns.len() as f64);
    let level = |time: f64, class| {
        let y = BASE - time * scale;
        (y + 4.0, format!("<line class={class} x1={LEFT} x2=1034 y1={y:.1} y2={y:.1} />"))
    };
    let mut svg = String::from("<svg viewBox='0 0 1040 228' role=img>");
    for time in (0..=lines as u32).map(|line| f64::from(line) * step) {
        let ((y, line), label) =
            (level(time, "rule"), if time > 0.0 { duration(time) } else { "0".into() });
        svg += &format!("{line}<text x=58 y={y:.1} text-anchor=end>{label}</text>");
    }
    let breadth = if pitch > 8.0 { (pitch * 0.8).min(120.0) } else { pitch };
    for (index, column) in columns.iter().enumerate() {
        let (x, mut y) = (LEFT + index as f64 * pitch + (pitch - breadth) / 2.0, BASE);
        svg += &format!("\n<g><title>{}</title>", column.tip);
        for &(time, colour) in column.parts.iter().filter(|part| part.0 * scale >= 0.05) {
            let height = time * scale;
            y -= height;
            svg += &format!(
                "<rect x={x:.2} y={y:.2} width={breadth:.2} height={height:.2} fill='{colour}' />"
            );
        }
        svg += "</g>";
    }
    svg.extend(mean.map(|mean| level(mean, "mean").1));
    for rank in ticks(ranks, width) {
        let x = LEFT + (f64::from(rank / width) + 0.5) * pitch;
        svg += &format!("<text x={x:.1} y=206 text-anchor=middle>{rank}</text>");
    }
    svg + "<text x=549 y=224 text-anchor=middle>rank</text></svg>"
}
