//! The speed-ups as an SVG picture: a bar for each group, on a logarithmic scale.

const WIDTH: f64 = 720.0;
const ROW: f64 = 24.0;
const TOP: f64 = 64.0;
/// The speed-ups at the two ends of the scale, and where those lie.
const SCALE: [(f64, f64); 2] = [(0.25, 110.0), (64.0, WIDTH - 60.0)];

pub struct Bar {
    pub name: &'static str,
    pub mean: f64,
    pub worst: f64,
}

fn place(speed_up: f64) -> f64 {
    let [(least, left), (most, right)] = SCALE;
    let share = (speed_up.clamp(least, most) / least).log(most / least);
    (left + share * (right - left)).round()
}

pub fn draw(bars: &mut [Bar]) -> String {
    bars.sort_by(|one, other| other.mean.total_cmp(&one.mean));
    let bottom = TOP + ROW * bars.len() as f64;
    let (height, level, labels) = (bottom + 30.0, place(1.0), SCALE[0].1 - 14.0);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#24292f">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">Speed-up over the fastest other MPI library on each case</text>
<text x="16" y="46" fill="#57606a">Bar: geometric mean of the group. Dot: its worst case.</text>
"##
    );
    for tick in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0] {
        let (x, y) = (place(tick), bottom + 18.0);
        let colour = if x == level { "#57606a" } else { "#d8dee4" };
        svg += &format!(
            r##"<path d="M{x} {TOP}V{bottom}" stroke="{colour}"/><text x="{x}" y="{y}" text-anchor="middle" fill="#57606a">{tick}×</text>
"##
        );
    }
    for (row, &Bar { name, mean, worst }) in bars.iter().enumerate() {
        let (y, end, dot) = (TOP + ROW * (row as f64 + 0.5), place(mean), place(worst));
        let figure = end.max(level) + 8.0;
        svg += &format!(
            r##"<path d="M{level} {y}H{end}" stroke="#54aeff" stroke-width="14"/><circle cx="{dot}" cy="{y}" r="3.5"/>
<text x="{labels}" y="{y}" dy="4" text-anchor="end">{name}</text><text x="{figure}" y="{y}" dy="4">{mean:.1}×</text>
"##
        );
    }
    svg + "</svg>\n"
}

#[cfg(test)]
#[test]
fn each_doubling_is_as_wide_and_nothing_leaves_the_scale() {
    assert_eq!([0.0, 0.25, 4.0, 64.0, 99.0].map(place), [110.0, 110.0, 385.0, 660.0, 660.0]);
}
