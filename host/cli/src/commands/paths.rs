//! `carrel paths`.

use std::process::ExitCode;

use anyhow::Result;
use carrel_host::folders;

pub(crate) async fn run() -> Result<ExitCode> {
    println!("configuration  {}", folders::configuration()?.display());
    println!("cache          {}", folders::cache()?.display());
    println!("data           {}", folders::data()?.display());
    Ok(ExitCode::SUCCESS)
}
