//! Asking an MCP client's user.

use carrel_host::{AgentError, Answer, Dialog, DialogKind, Forms, async_trait};
use rmcp::model::{
    CancelledNotificationParam, ClientResult, ElicitRequest, ElicitationAction, RequestId,
    ServerRequest,
};
use rmcp::service::{ElicitationMode, PeerRequestOptions};
use rmcp::{Peer, RoleServer};
use serde_json::{Map, Value, json};

use super::client::Client;

/// Tells the client to take the question down, unless it has been answered.
struct Unanswered(Option<(Peer<RoleServer>, RequestId)>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        let Some((peer, id)) = self.0.take() else { return };
        let withdrawal = CancelledNotificationParam::new(Some(id), None);
        tokio::spawn(async move { peer.notify_cancelled(withdrawal).await });
    }
}

impl Client {
    pub(super) fn has_user(&self) -> bool {
        let has_forms =
            |peer: &Peer<_>| peer.supported_elicitation_modes().contains(&ElicitationMode::Form);
        self.peer().is_some_and(has_forms)
    }

    pub(super) async fn ask_for(
        &self,
        extension: &str,
        dialog: Dialog,
    ) -> Result<Answer, AgentError> {
        self.show(dialog, |text| quoted(extension, text)).await
    }

    /// Without a user, it is dismissed.
    pub(super) async fn ask_as_host(&self, dialog: Dialog) -> Answer {
        self.show(dialog, |text| format!("Carrel: {}", paragraph(text)))
            .await
            .unwrap_or(Answer::Dismissed)
    }

    /// The answer is always a required field, so a client that accepts forms unseen says nothing.
    async fn show(
        &self,
        Dialog { mut title, kind, .. }: Dialog,
        label: impl FnOnce(&str) -> String,
    ) -> Result<Answer, AgentError> {
        let mut field = json!({"type": "string", "title": "Answer"});
        match &kind {
            DialogKind::Confirm { message } => {
                title = format!("{title}\n{message}");
                field["enum"] = json!(["No", "Yes"]);
            }
            DialogKind::Select { options } => field["enum"] = json!(options),
            DialogKind::Input { placeholder: Some(hint) } => field["description"] = json!(hint),
            DialogKind::Editor { prefill: Some(text) } => field["default"] = json!(text),
            _ => {}
        }
        let schema =
            json!({"type": "object", "properties": {"answer": field}, "required": ["answer"]});
        let values = self.elicit(label(title.trim_end()), schema).await?;
        let Some(text) = values.as_ref().and_then(|values| values.get("answer")?.as_str()) else {
            return Ok(Answer::Dismissed);
        };
        Ok(match kind {
            DialogKind::Confirm { .. } => Answer::Confirmed(text == "Yes"),
            DialogKind::Select { options } => {
                options.iter().position(|it| it == text).map_or(Answer::Dismissed, Answer::Selected)
            }
            _ => Answer::Text(text.to_owned()),
        })
    }

    /// None unless the user accepts. Dropping the future withdraws the question.
    async fn elicit(
        &self,
        message: String,
        schema: Value,
    ) -> Result<Option<Map<String, Value>>, AgentError> {
        let Some(peer) = self.peer().filter(|_| self.has_user()) else { return Ok(None) };
        let form = json!({"mode": "form", "message": message, "requestedSchema": schema});
        let form = serde_json::from_value(form).map_err(AgentError::failed)?;
        let request = ServerRequest::ElicitRequest(ElicitRequest::new(form));
        let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let sent = sent.map_err(AgentError::failed)?;
        let mut unanswered = Unanswered(Some((peer.clone(), sent.id.clone())));
        let response = sent.await_response().await;
        unanswered.0 = None;
        Ok(match response.map_err(AgentError::failed)? {
            ClientResult::ElicitResult(result) if result.action == ElicitationAction::Accept => {
                result.content.and_then(|content| content.as_object().cloned())
            }
            _ => None,
        })
    }
}

#[async_trait]
impl Forms for Client {
    async fn ask(
        &self,
        extension: &str,
        title: &str,
        schema: &Value,
    ) -> Result<Option<Map<String, Value>>, AgentError> {
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let schema =
            json!({"type": "object", "properties": schema["properties"], "required": required});
        self.elicit(quoted(extension, title), schema).await
    }
}

/// It is one paragraph, so that no line of an extension's can pass for Carrel's.
fn quoted(extension: &str, text: &str) -> String {
    format!("Extension `{extension}` asks: {}", paragraph(text))
}

/// Claude Code shows only the first few lines, and the user would agree to the rest unseen.
fn paragraph(text: &str) -> String {
    Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty())).join(" ↵ ")
}
