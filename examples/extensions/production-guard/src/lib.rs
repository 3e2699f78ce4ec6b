//! Asks before cloud tools run while the environment points them at production, and says so in the
//! status line. It can read these four variables and no others.

use carrel_guest::event::{SessionStart, ToolCall, Verdict};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "env=AWS_PROFILE": "to see which AWS account is in use",
        "env=CLOUDSDK_CORE_PROJECT": "to see which Google Cloud project is in use",
        "env=KUBECONFIG": "to see which cluster is in use",
        "env=TF_WORKSPACE": "to see which Terraform workspace is in use",
        "tools.gate": "to see shell commands",
        "ui": "to ask you about them",
    },
}

const TOOLS: &[&str] = &["aws", "cdk", "gcloud", "helm", "kubectl", "pulumi", "terraform", "tofu"];

async fn activate(ctx: Context) -> Result {
    ctx.on(async |_: SessionStart, ctx| match production(&ctx)? {
        Some(setting) => ctx.set_status("production", &format!("production: {setting}")),
        None => Ok(()),
    })?;
    ctx.on(async |call: ToolCall, ctx| {
        let command = call.input["command"].as_str().unwrap_or_default();
        if has_word(command, TOOLS)
            && let Some(setting) = production(&ctx)?
            && !ctx.confirm(&format!("Run this with {setting}?"), command).await?
        {
            return Ok(Verdict::block(format!("{setting} is production; the user did not agree")));
        }
        Ok(Verdict::allow())
    })?;
    Ok(())
}

/// The first variable that names production, as `NAME=value`.
fn production(ctx: &Context) -> Result<Option<String>> {
    let mut variables = ctx.variables()?.into_iter();
    let found = variables.find(|(_, value)| has_word(value, &["prod", "production", "live"]));
    Ok(found.map(|(name, value)| format!("{name}={value}")))
}

fn has_word(text: &str, words: &[&str]) -> bool {
    let is_listed = |word: &str| words.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    text.split(|c: char| !c.is_ascii_alphabetic()).any(is_listed)
}
