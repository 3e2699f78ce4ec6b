//! The figures of one run, and how they stand against the targets.

mod chart;
mod targets;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::targets::Standing;

#[derive(Serialize, Deserialize)]
pub(crate) struct Figure {
    /// `work/who`.
    pub(crate) name: String,
    /// Of a time, its median.
    pub(crate) value: f64,
    pub(crate) p99: Option<f64>,
    pub(crate) unit: String,
}

impl Figure {
    pub(crate) fn new(name: impl Into<String>, value: impl Into<f64>, unit: &str) -> Figure {
        Figure { name: name.into(), value: value.into(), p99: None, unit: unit.to_owned() }
    }
}

#[derive(Serialize)]
pub(crate) struct Report {
    format: u32,
    figures: Vec<Figure>,
    targets: Vec<Standing>,
}

impl Report {
    pub(crate) fn new(figures: Vec<Figure>) -> Report {
        Report { format: 1, targets: targets::judge(&figures), figures }
    }

    pub(crate) fn chart(&self) -> String {
        chart::draw(&self.figures)
    }
}

/// At least three significant digits.
fn rounded(value: f64) -> String {
    let decimals = if value.fract() == 0.0 {
        0
    } else {
        (2 - value.abs().log10().floor() as i32).max(0) as usize
    };
    format!("{value:.decimals$}")
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{:<26}{:>10}{:>10}", "", "median", "p99")?;
        for Figure { name, value, p99, unit } in &self.figures {
            writeln!(
                formatter,
                "{name:<26}{:>10}{:>10}  {unit}",
                rounded(*value),
                p99.map(rounded).unwrap_or_default()
            )?;
        }
        for Standing { what, value, target, met } in &self.targets {
            write!(
                formatter,
                "\n{what:<62}{:>8}  {target:<16}{}",
                rounded(*value),
                if *met { "met" } else { "MISSED" }
            )?;
        }
        Ok(())
    }
}
