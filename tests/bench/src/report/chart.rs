//! The chart: what a session with fresh state costs each way, on a logarithmic scale.

use super::{Figure, rounded, value_of};

const ROWS: &[(&str, &str)] = &[
    ("cycle/floor", "Bare Wasmtime, Rust"),
    ("cycle/rust", "Carrel, Rust"),
    ("cycle/typescript", "Carrel, TypeScript"),
    ("cycle/python", "Carrel, Python"),
    ("cycle/go", "Carrel, Go"),
    ("cycle/extism", "Extism, Rust"),
    ("cycle/pi", "Pi, no sandbox"),
    ("cycle/worker", "Node worker thread"),
    ("cycle/child", "Node child process"),
];
const DECADES: [&str; 6] = ["10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"];
const LEFT: f64 = 160.0;
const DECADE: f64 = 100.0;
const TOP: usize = 44;
const ROW: usize = 26;

pub(super) fn draw(figures: &[Figure]) -> String {
    let find = |&(name, label): &(&str, &'static str)| Some((value_of(figures, name)?, label));
    let mut rows: Vec<(f64, &str)> = ROWS.iter().filter_map(find).collect();
    rows.sort_by(|first, second| first.0.total_cmp(&second.0));
    let bottom = TOP + rows.len() * ROW - ROW / 2;
    let mut lines = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {}" font-family="sans-serif" font-size="13">"#, bottom + 30),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        r#"<text x="12" y="20" font-weight="bold">Open a session, gate one call, dispose: median time, logarithmic scale</text>"#.to_owned(),
    ];
    for (index, label) in DECADES.iter().enumerate() {
        let x = LEFT + DECADE * index as f64;
        lines.push(format!(r##"<path d="M{x} {}V{bottom}" stroke="#ddd"/>"##, TOP - ROW / 2));
        lines.push(format!(
            r##"<text x="{x}" y="{}" text-anchor="middle" fill="#555">{label}</text>"##,
            bottom + 18
        ));
    }
    for (index, (time, label)) in rows.into_iter().enumerate() {
        let x = LEFT + DECADE * (time.log10() - 1.0);
        let y = TOP + index * ROW;
        let colour = if label.starts_with("Carrel") { "#1f6feb" } else { "#777" };
        let time = if time < 1000.0 {
            format!("{} µs", rounded(time))
        } else {
            format!("{} ms", rounded(time / 1000.0))
        };
        lines.push(format!(r#"<text x="12" y="{}">{label}</text><circle cx="{x:.0}" cy="{y}" r="6" fill="{colour}"/>"#, y + 4));
        lines.push(format!(r#"<text x="{:.0}" y="{}">{time}</text>"#, x + 11.0, y + 4));
    }
    lines.join("\n") + "\n</svg>\n"
}
