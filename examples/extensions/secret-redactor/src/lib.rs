//! Hides keys and passwords in tool results, so that they reach neither the model's provider nor
//! the session file. If it fails, the host withholds the result.

mod secrets;

use carrel_guest::event::{ResultEdit, ToolResult};
use carrel_guest::{Context, Part, Result, Value};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "session.read": "to see tool results",
        "context.edit": "to hide the secrets in them",
        "ui": "to tell you when it has",
    },
}

async fn activate(ctx: Context) -> Result {
    ctx.on(filter)?;
    Ok(())
}

async fn filter(mut result: ToolResult, ctx: Context) -> Result<ResultEdit> {
    let texts = result.content.iter_mut().filter_map(Part::as_text_mut);
    let shown: usize = texts.map(secrets::redact).sum();
    let stored = redact_all(&mut result.details);
    let structured = result.structured_content.as_mut().map_or(0, redact_all);
    let found = shown.max(stored).max(structured);
    if found == 0 {
        return Ok(ResultEdit::new());
    }
    // A notice that is denied is no reason to lose the result.
    let noun = if found == 1 { "secret" } else { "secrets" };
    let _ = ctx.notify(&format!("Hid {found} {noun} in the result of `{}`", result.tool_name));

    let mut edit = ResultEdit::new().content(result.content);
    if stored > 0 {
        edit = edit.details(result.details);
    }
    if let Some(structured) = result.structured_content {
        edit = edit.structured_content(structured);
    }
    Ok(edit)
}

fn redact_all(value: &mut Value) -> usize {
    match value {
        Value::String(text) => secrets::redact(text),
        Value::Array(items) => items.iter_mut().map(redact_all).sum(),
        Value::Object(fields) => fields
            .iter_mut()
            .map(|(name, field)| match field {
                Value::String(text) if secrets::is_secret(name, text) => {
                    *text = secrets::MASK.to_owned();
                    1
                }
                field => redact_all(field),
            })
            .sum(),
        _ => 0,
    }
}
