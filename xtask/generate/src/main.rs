//! What `cargo xtask generate` runs, in the top folder of the checkout and with the formatters on
//! its `PATH`. To generate something more, add a module and a row to [`GENERATORS`].

mod capabilities;
mod copies;
mod events;
mod output;
mod protocol;
mod python_client;
mod wit;

use std::fs;

use anyhow::{Result, bail, ensure};

use crate::output::Output;

const GENERATORS: &[fn() -> Result<Vec<Output>>] = &[
    capabilities::generate,
    copies::generate,
    events::generate,
    wit::generate,
    protocol::generate,
    python_client::generate,
];

fn main() -> Result<()> {
    let only_check = match std::env::args().nth(1).as_deref() {
        None => false,
        Some("--check") => true,
        Some(other) => bail!("there is no option `{other}`; the only one is `--check`"),
    };
    let mut outputs = Vec::new();
    for generate in GENERATORS {
        outputs.extend(generate()?);
    }
    outputs.push(output::git_attributes(&outputs));

    let mut stale = Vec::new();
    for output in outputs {
        let text = output.contents()?;
        if fs::read_to_string(&output.path).is_ok_and(|current| current == text) {
            continue;
        }
        if only_check {
            stale.push(output.path.display().to_string());
        } else {
            fs::create_dir_all(output.path.with_file_name(""))?;
            fs::write(&output.path, text)?;
            println!("wrote {}", output.path.display());
        }
    }
    stale.dedup();
    ensure!(stale.is_empty(), "out of date: {}; run `cargo xtask generate`", stale.join(", "));
    Ok(())
}
