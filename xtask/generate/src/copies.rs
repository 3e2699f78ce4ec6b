//! Source that both the JavaScript SDK and the bridge need. They are packed apart, so neither can import it from the other.

use std::fs;

use anyhow::Result;

use crate::output::Output;

pub(crate) fn generate() -> Result<Vec<Output>> {
    let text = fs::read_to_string("guest-sdk/js/src/linked/deltas.ts")?;
    Ok(vec![Output::file("host/node/src/generated/deltas.ts", text)])
}
