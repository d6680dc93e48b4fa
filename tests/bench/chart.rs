//! Draws the main figures as SVG.

use std::fmt::Write;

use crate::field::CONTENDERS;
use crate::report::{CALL, MEMORY, Report, START, short};

const PANELS: [&str; 3] = [START, MEMORY, CALL];

/// Bars on a linear scale, for each contender that has a figure for every panel.
pub fn draw(report: &Report) -> String {
    let median = |measure, name| report.median(measure, name);
    let mut names = CONTENDERS.to_vec();
    names.retain(|name| PANELS.into_iter().all(|measure| median(measure, name).is_some()));
    let height = 50 + 24 * names.len();
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"-20 0 920 {height}\" font-family=\"sans-serif\" \
             font-size=\"12\">\n<rect x=\"-20\" width=\"920\" height=\"{height}\" fill=\"#fff\"/>\n"
    );
    for (row, name) in names.iter().enumerate() {
        let _ =
            writeln!(svg, r#"<text x="230" y="{}" text-anchor="end">{name}</text>"#, 52 + 24 * row);
    }
    for (panel, measure) in PANELS.into_iter().enumerate() {
        let x = 240 + 220 * panel;
        let values: Vec<_> = names.iter().filter_map(|name| median(measure, name)).collect();
        let largest = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let _ = writeln!(svg, r#"<text x="{x}" y="24" font-weight="bold">{measure}</text>"#);
        for (row, (name, value)) in names.iter().zip(values).enumerate() {
            let (y, width) = (40 + 24 * row, ((160.0 * value / largest) as usize).max(1));
            let fill = if name.starts_with("Gangway") { "#0b6bcb" } else { "#9aa4af" };
            let _ = writeln!(
                svg,
                r#"<rect x="{x}" y="{y}" width="{width}" height="16" fill="{fill}"/>"#
            );
            let _ = writeln!(
                svg,
                r#"<text x="{}" y="{}">{}</text>"#,
                x + width + 5,
                y + 12,
                short(value)
            );
        }
    }
    svg + "</svg>\n"
}
