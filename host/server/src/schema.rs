//! The whole protocol as one JSON Schema document.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::error::RpcError;
use crate::method::{Method, Object, Signature};
use crate::{agent, channel, client, extensions, models, server, sessions, terminal, turns};

/// Describes every method under `methods`, and the types that they share under `$defs`.
///
/// A method has its `sender`, `description` and `params`, and a `result` unless it is a notification.
/// One that the server sends only if it is among a session's `answers` has `declared: true`.
pub fn schema() -> Value {
    fn signatures<Receiver>(methods: &'static [Method<Receiver>]) -> Vec<&'static Signature> {
        methods.iter().map(|method| &method.signature).collect()
    }
    let agent = [
        channel::news::ALL,
        agent::own::ALL,
        agent::forwarded::ALL,
        models::own::ALL,
        terminal::own::ALL,
    ];
    // The sender, the parameters that say where a message goes, and the methods.
    let tables: [(&str, &[&str], _); 8] = [
        ("client", &[], signatures(server::METHODS)),
        ("client", &[], signatures(extensions::METHODS)),
        ("client", &[], signatures(sessions::LIFECYCLE)),
        ("client", &["session"], signatures(sessions::METHODS)),
        ("client", &["session"], signatures(terminal::METHODS)),
        ("client", &["session", "turn"], signatures(turns::METHODS)),
        ("server", &[], client::own::ALL.iter().collect()),
        ("server", &["session"], agent.into_iter().flatten().collect()),
    ];
    let mut read = SchemaSettings::draft2020_12().for_deserialize().into_generator();
    let mut written = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut methods = Vec::new();
    for (sender, address, signatures) in tables {
        for Signature { name, params, result } in signatures {
            let [of_params, of_result] = if sender == "client" {
                [&mut read, &mut written]
            } else {
                [&mut written, &mut read]
            };
            let mut params = params(of_params);
            let description = params.remove("description");
            let mut method = json!({"name": name, "sender": sender, "description": description});
            method["params"] = addressed(params.to_value(), address);
            if let Some(result) = result {
                method["result"] = result(of_result).to_value();
            }
            if agent::answerable().any(|answerable| answerable == *name) {
                method["declared"] = true.into();
            }
            methods.push(method);
        }
    }
    let error = written.subschema_for::<RpcError>();
    // A type that goes both ways is described as it is read, which allows all that is written.
    let mut definitions: Object = written.take_definitions(false);
    definitions.extend(read.take_definitions(false));
    definitions.sort_keys();
    json!({
        "$schema": read.settings().meta_schema,
        "protocol": server::PROTOCOL,
        "methods": methods,
        "error": error,
        "$defs": definitions,
    })
}

fn addressed(mut params: Value, address: &[&str]) -> Value {
    let mut required = params["required"].as_array().cloned().unwrap_or_default();
    for name in address {
        params["properties"][name] = json!({"type": "string"});
        required.push(json!(name));
    }
    params["required"] = required.into();
    params
}
