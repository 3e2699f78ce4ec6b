//! `ui.form`: several questions at once. An agent that has no forms is asked them one at a time.

use carrel_contract::json;
use carrel_contract::refusal::Refusal;
use carrel_contract::text::{printable_json, single_line};
use serde_json::{Map, Value};

use super::{Permit, check_size, in_turn, whole};
use crate::types::{Answer, DialogKind};

const TYPES: &[&str] = &["string", "number", "integer", "boolean", "array"];
/// After this many answers that are no number, the user has plainly given up.
const MOST_TRIES: usize = 3;

pub(super) async fn form(
    permit: &Permit,
    title: &str,
    schema: &str,
) -> Result<Option<String>, Refusal> {
    let title = whole(permit, title)?;
    check_size(permit, schema.len())?;
    let schema = printable_json(json::parse(schema, permit.limits(), "the form")?);
    let fields = schema["properties"].as_object().filter(|fields| !fields.is_empty());
    let fields =
        fields.ok_or_else(|| Refusal::invalid("a form's schema must have `properties`"))?;
    if let Some((name, _)) = fields.iter().find(|(_, field)| !can_be_asked(field)) {
        return Err(Refusal::invalid(format!(
            "the field `{name}` must be a string, a number, a boolean, or a list of choices"
        )));
    }
    if !permit.agent().info().has_ui {
        return Ok(None);
    }
    let values = match permit.agent().forms() {
        Some(forms) => in_turn(permit, forms.ask(permit.extension(), &title, &schema)).await?,
        None => one_at_a_time(permit, &title, fields).await?,
    };
    Ok(values.map(|values| Value::Object(values).to_string()))
}

fn can_be_asked(field: &Value) -> bool {
    let has_choices = field["type"] != "array" || !choices(&field["items"]).is_empty();
    TYPES.iter().any(|kind| field["type"] == *kind) && has_choices
}

/// Each value, with the words for it.
fn choices(field: &Value) -> Vec<(&Value, String)> {
    let words = |title: &Value, value: &Value| {
        single_line(title.as_str().or(value.as_str()).unwrap_or_default()).into_owned()
    };
    let titled = ["oneOf", "anyOf"].iter().filter_map(|key| field[key].as_array()).flatten();
    let titled = titled.map(|choice| (&choice["const"], words(&choice["title"], &choice["const"])));
    let plain = field["enum"].as_array().into_iter().flatten().enumerate();
    titled
        .chain(plain.map(|(index, value)| (value, words(&field["enumNames"][index], value))))
        .collect()
}

/// Dismissing any question dismisses the form.
async fn one_at_a_time(
    permit: &Permit,
    title: &str,
    fields: &Map<String, Value>,
) -> Result<Option<Map<String, Value>>, Refusal> {
    let mut values = Map::new();
    for (name, field) in fields {
        let question = format!("{title}: {}", field["title"].as_str().unwrap_or(name));
        let Some(value) = ask(permit, &question, field).await? else { return Ok(None) };
        values.insert(name.clone(), value);
    }
    Ok(Some(values))
}

async fn ask(permit: &Permit, question: &str, field: &Value) -> Result<Option<Value>, Refusal> {
    let confirm = async |message: &str| {
        let kind = DialogKind::Confirm { message: message.to_owned() };
        Ok::<_, Refusal>(match super::ask(permit, question, kind, None).await? {
            Answer::Confirmed(answer) => Some(answer),
            _ => None,
        })
    };
    if field["type"] == "boolean" {
        return Ok(confirm(field["description"].as_str().unwrap_or_default())
            .await?
            .map(Value::from));
    }
    if field["type"] == "array" {
        let mut chosen = Vec::new();
        for (value, words) in choices(&field["items"]) {
            let Some(is_chosen) = confirm(&words).await? else { return Ok(None) };
            chosen.extend(is_chosen.then(|| value.clone()));
        }
        return Ok(Some(chosen.into()));
    }
    let (values, options): (Vec<_>, Vec<_>) = choices(field).into_iter().unzip();
    if values.is_empty() {
        return typed(permit, question, field).await;
    }
    Ok(match super::ask(permit, question, DialogKind::Select { options }, None).await? {
        Answer::Selected(index) => values.get(index).copied().cloned(),
        _ => None,
    })
}

/// An empty answer stands for the field's default, which is shown as the hint.
async fn typed(permit: &Permit, question: &str, field: &Value) -> Result<Option<Value>, Refusal> {
    let default = field.get("default");
    let hint = default
        .map(|it| it.as_str().map_or_else(|| it.to_string(), |it| single_line(it).into_owned()));
    for _ in 0..MOST_TRIES {
        let kind = DialogKind::Input { placeholder: hint.clone() };
        let Answer::Text(text) = super::ask(permit, question, kind, None).await? else { break };
        let value = match field["type"].as_str() {
            _ if text.is_empty() && default.is_some() => default.cloned(),
            Some("integer") => text.trim().parse::<i64>().ok().map(Value::from),
            Some("number") => text.trim().parse::<serde_json::Number>().ok().map(Value::from),
            _ => Some(text.into()),
        };
        if value.is_some() {
            return Ok(value);
        }
    }
    Ok(None)
}
