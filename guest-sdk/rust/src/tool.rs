//! Tools that the extension offers to the model.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bindings::host::{calls, registry};
use crate::context::to_json;
use crate::dispatch::{self, Callback, Key, json_callback};
use crate::{Context, Error, Part, Result};

/// What a tool gives back. A `String` converts into one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model sees.
    pub content: Vec<Part>,
    /// Data that is stored in the history, and that the model does not see.
    pub details: Value,
    /// The result for programs that call the tool, in the shape of its output schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    /// The tokens that the tool's own model calls used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Value>,
    /// Whether the tool failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// Asks the agent to end the turn without calling the model again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminate: bool,
}

impl ToolOutput {
    /// An output of one text.
    pub fn text(text: impl Into<String>) -> ToolOutput {
        vec![Part::text(text)].into()
    }

    /// An output that tells the model of a failure. Returning `Err` does that too.
    pub fn error(text: impl Into<String>) -> ToolOutput {
        ToolOutput { is_error: true, ..ToolOutput::text(text) }
    }

    /// Attaches [`details`](Self::details).
    #[must_use]
    pub fn with_details(self, details: Value) -> ToolOutput {
        ToolOutput { details, ..self }
    }
}

impl From<Vec<Part>> for ToolOutput {
    fn from(content: Vec<Part>) -> ToolOutput {
        ToolOutput { content, ..ToolOutput::default() }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> ToolOutput {
        ToolOutput::text(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> ToolOutput {
        ToolOutput::text(text)
    }
}

/// A tool being described; see [`Context::tool`].
#[must_use = "the tool does not exist until `register` is called"]
pub struct ToolBuilder {
    ctx: Context,
    name: String,
    label: String,
    description: String,
    parameters: Option<Value>,
    options: Map<String, Value>,
    prepare: Option<Callback>,
}

impl ToolBuilder {
    /// Sets what people are shown in place of the name.
    pub fn label(self, label: impl Into<String>) -> ToolBuilder {
        ToolBuilder { label: label.into(), ..self }
    }

    /// Gives the tool a line in the system prompt's list of tools.
    pub fn prompt_snippet(self, text: &str) -> ToolBuilder {
        self.option("promptSnippet", text)
    }

    /// Keeps the agent from running other tools at the same time.
    pub fn sequential(self) -> ToolBuilder {
        self.option("executionMode", "sequential")
    }

    /// Declares the type of [`ToolOutput::structured_content`].
    pub fn output<T: JsonSchema>(self) -> ToolBuilder {
        self.option("outputSchema", schema_of::<T>())
    }

    /// Uses this JSON Schema for the arguments, for a tool whose shape is known only at run time.
    pub fn parameters(self, schema: Value) -> ToolBuilder {
        ToolBuilder { parameters: Some(schema), ..self }
    }

    /// Sets any other field of Pi's tool definition, such as `promptGuidelines` or `annotations`.
    pub fn option(mut self, name: &str, value: impl Into<Value>) -> ToolBuilder {
        self.options.insert(name.to_owned(), value.into());
        self
    }

    /// Mends the model's arguments before they are checked, say to accept an older shape.
    pub fn prepare_arguments(mut self, prepare: impl Fn(Value) -> Value + 'static) -> ToolBuilder {
        #[derive(Deserialize)]
        struct Payload {
            arguments: Value,
        }
        let hook = async move |payload: Payload, _| Ok(prepare(payload.arguments));
        self.prepare = Some(json_callback("reading the arguments to prepare", hook));
        self.option("preparesArguments", true)
    }

    /// Adds the tool, or replaces the extension's earlier one of that name.
    ///
    /// The model is shown the schema of `A`, doc comments included. If its arguments do not fit
    /// `A`, or `run` fails, it gets the error as the tool's result.
    pub fn register<A, O>(self, run: impl AsyncFn(A, Context) -> Result<O> + 'static) -> Result
    where
        A: DeserializeOwned + JsonSchema,
        O: Into<ToolOutput>,
    {
        let run = async move |arguments, ctx| run(arguments, ctx).await.map(O::into);
        self.add(schema_of::<A>, json_callback("the arguments do not fit the tool", run))
    }

    fn add(self, schema: fn() -> Value, run: Callback) -> Result {
        let tool = registry::Tool {
            name: self.name,
            label: self.label,
            description: self.description,
            parameters: to_json(&self.parameters.unwrap_or_else(schema))?,
            options: to_json(&self.options)?,
        };
        registry::register_tool(self.ctx.raw(), &tool).map_err(Error::refused)?;
        if let Some(prepare) = self.prepare {
            dispatch::insert(Key::PrepareArguments(tool.name.clone()), prepare);
        }
        dispatch::insert(Key::Tool(tool.name), run);
        Ok(())
    }
}

/// Model providers differ in which references they follow, so the schema has none that it can avoid.
fn schema_of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // It is the name of the Rust type, which tells the model nothing.
    schema.remove("title");
    // Some providers reject an object without this, even one that has no fields.
    if schema.get("type").is_some_and(|kind| kind == "object") {
        schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    }
    schema.to_value()
}

/// Offering tools. Needs `tools.register`.
impl Context {
    /// Starts to describe a tool. The name is of letters, digits, `_`, `-` and `.`. To take the name
    /// of one of the agent's own tools needs `tools.control`.
    ///
    /// ```
    /// # use carrel_guest::{Context, Result};
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Greet {
    ///     /// Who to greet.
    ///     name: String,
    /// }
    ///
    /// async fn activate(ctx: Context) -> Result {
    ///     ctx.tool("greet", "Greets someone")
    ///         .register(async |greet: Greet, _| Ok(format!("Hello, {}!", greet.name)))
    /// }
    /// ```
    pub fn tool(&self, name: &str, description: &str) -> ToolBuilder {
        ToolBuilder {
            ctx: self.clone(),
            name: name.to_owned(),
            label: name.to_owned(),
            description: description.to_owned(),
            parameters: None,
            options: Map::new(),
            prepare: None,
        }
    }

    /// Shows what the running tool has so far.
    pub fn report_progress(&self, partial: impl Into<ToolOutput>) -> Result {
        let partial = to_json(&partial.into())?;
        calls::report_progress(self.raw(), self.call_id(), &partial).map_err(Error::refused)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_has_doc_comments_and_no_references() {
        #[derive(JsonSchema)]
        struct Nothing {}

        #[derive(JsonSchema)]
        struct Arguments {
            /// What to do.
            _verb: String,
            _nested: Nothing,
        }

        assert_eq!(schema_of::<Nothing>(), json!({"type": "object", "properties": {}}));
        assert_eq!(
            schema_of::<Arguments>()["properties"],
            json!({"_verb": {"description": "What to do.", "type": "string"},
                   "_nested": {"type": "object"}})
        );
    }
}
