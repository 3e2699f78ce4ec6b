//! Reading and adding to the session's entries.

use carrel_contract::capability::Capability::{SessionRead, SessionWrite};
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::single_line;
use carrel_contract::value::SharedValue;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::history::Selection;
use serde_json::{Value, json};

use crate::session::{self, Interface, UsesAgent, UsesValues};
use crate::types;

pub(super) struct History;

impl UsesAgent for History {}
impl UsesValues for History {}

type Permit = session::Permit<History>;
type Needs<Arguments> = session::Needs<History, Arguments>;

/// About what an entry's id, parent and timestamp add to it.
pub(super) const ENTRY_OVERHEAD: usize = 256;

fn write<Arguments>() -> Needs<Arguments> {
    Needs::capability(SessionWrite).rate(Limit::MessageRate)
}

pub(super) fn link(mut interface: Interface<'_, History>) -> wasmtime::Result<()> {
    interface.blocking(
        "list-entries",
        Needs::capability(SessionRead),
        |permit, (selection,)| async move { permit.give_entries(entries(&permit, selection).await?) },
    )?;
    interface.blocking(
        "find-entry",
        Needs::capability(SessionRead),
        |permit, (id,): (String,)| async move {
            permit.give_entries(Vec::from_iter(permit.agent().entry(&id).await?))
        },
    )?;
    interface.blocking("get-entries", Needs::capability(SessionRead), get_entries)?;
    interface.blocking(
        "get-entry",
        Needs::capability(SessionRead),
        |permit, (id,): (String,)| async move {
            permit
                .agent()
                .entry(&id)
                .await?
                .map(|entry| json::write(&entry, permit.limits(), "the entry"))
                .transpose()
        },
    )?;
    interface.blocking("get-leaf-id", Needs::capability(SessionRead), |permit, ()| async move {
        Ok(permit.agent().leaf_id().await?)
    })?;
    interface.blocking("get-header", Needs::capability(SessionRead), |permit, ()| async move {
        let mut header = permit.agent().header().await?;
        if let Value::Object(fields) = &mut header {
            fields.entry("cwd").or_insert_with(|| permit.cwd().to_string_lossy().into());
        }
        Ok(header.to_string())
    })?;
    interface.blocking(
        "get-system-prompt",
        Needs::capability(SessionRead),
        |permit, ()| async move { Ok(permit.agent().system_prompt().await?) },
    )?;
    interface.blocking(
        "get-system-prompt-options",
        Needs::capability(SessionRead),
        |permit, ()| async move {
            json::write(
                &permit.agent().system_prompt_options().await?,
                permit.limits(),
                "the system prompt's options",
            )
        },
    )?;
    interface.blocking(
        "render-system-prompt",
        Needs::capability(SessionRead),
        |permit, (options,): (String,)| async move {
            let options = json::parse_object(&options, permit.limits(), "the options")?;
            Ok(permit.agent().render_system_prompt(options.into()).await?)
        },
    )?;
    interface.blocking("append-entry", write(), append_entry)?;
    interface.blocking("append-usage", write(), append_usage)?;
    interface.blocking("set-label", write(), set_label)
}

async fn entries(permit: &Permit, selection: Selection) -> Result<Vec<types::Entry>, Refusal> {
    let selection = match selection {
        Selection::All => types::Selection::All,
        Selection::Branch => types::Selection::Branch,
    };
    Ok(permit.agent().entries(selection).await?)
}

async fn get_entries(permit: Permit, (selection,): (Selection,)) -> Result<String, Refusal> {
    let entries = entries(&permit, selection).await?;
    let list = SharedValue::list(entries.iter().map(|entry| entry.shared().clone()));
    if list.size() > permit.limits().count(Limit::ValueSize) {
        let what = "the history is too large to come whole, so it should be read lazily";
        return Err(Refusal::limit(permit.limits(), Limit::ValueSize, what));
    }
    Ok(list.text().into_owned())
}

async fn append_entry(
    permit: Permit,
    (custom_type, data): (String, Option<String>),
) -> Result<(), Refusal> {
    let mut entry = json!({"type": "custom", "customType": single_line(&custom_type)});
    if let Some(data) = &data {
        json::check_storable(data, permit.limits(), "the entry's data")?;
        entry["data"] = json::parse(data, permit.limits(), "the entry's data")?;
    }
    append(&permit, entry, custom_type.len() + data.map_or(0, |data| data.len())).await
}

async fn append_usage(permit: Permit, (text,): (String,)) -> Result<(), Refusal> {
    json::check_storable(&text, permit.limits(), "the usage")?;
    let mut fields = json::parse_object(&text, permit.limits(), "the usage")?;
    fields
        .retain(|name, _| ["kind", "provider", "model", "usage", "note"].contains(&name.as_str()));
    fields.insert("type".to_owned(), "usage".into());
    append(&permit, fields.into(), text.len()).await
}

async fn set_label(
    permit: Permit,
    (entry_id, label): (String, Option<String>),
) -> Result<(), Refusal> {
    let mut entry = json!({"type": "label", "targetId": entry_id});
    if let Some(label) = &label {
        entry["label"] = single_line(label).into();
    }
    append(&permit, entry, entry_id.len() + label.map_or(0, |label| label.len())).await
}

async fn append(permit: &Permit, entry: Value, size: usize) -> Result<(), Refusal> {
    let room = permit.lease(Quota::HistorySize, size + ENTRY_OVERHEAD)?;
    permit.agent().append_entry(permit.extension(), entry).await?;
    room.spend();
    Ok(())
}
