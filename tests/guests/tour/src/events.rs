//! A typed handler for every event, and an answer of every type.

use std::fmt::Debug;

use carrel_guest::event::*;
use carrel_guest::{Context, CustomMessage, Message, Part, Result, json};
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize)]
struct BeforeDeploy {
    target: String,
}

impl Event for BeforeDeploy {
    const NAME: &'static str = "before_deploy";
}

#[derive(Serialize)]
struct Hold {
    cancel: bool,
}

impl Answer<BeforeDeploy> for Hold {}

fn print<E: Event + Debug>(ctx: &Context) -> Result<&'static str> {
    ctx.on(async |event: E, _| {
        println!("{event:?}");
        Ok(())
    })?;
    Ok(E::NAME)
}

/// Prints each event from now on, and gives their names.
pub(crate) fn print_all(ctx: &Context) -> Result<Vec<&'static str>> {
    macro_rules! each {
        ($($event:ty)*) => { vec![$(print::<$event>(ctx)?),*] };
    }
    Ok(each!(
        SessionStart SessionShutdown ResourcesDiscover SessionBeforeMetadataChange SessionInfoChanged
        SessionMetadataChange SessionBeforeSwitch SessionBeforeFork SessionBeforeCompact
        SessionCompact SessionCompactFailed SessionBeforeTree SessionTree Input BeforeAgentStart
        AgentStart AgentEnd AgentBeforeSettle AgentSettled TurnStart TurnEnd ModelContext
        ModelContextWithSystem BeforeProviderRequest BeforeProviderHeaders AfterProviderResponse
        ProviderStreamEvent CacheWarmingDecision MessageStart MessageUpdate MessageEnd
        ToolExecutionStart ToolExecutionUpdate ToolExecutionEnd ToolCall ToolResult UserBash
        ModelSelect ThinkingLevelSelect UiPromptStart UiPromptEnd BeforeDeploy
    ))
}

fn answer<E: Event, A: Answer<E> + 'static>(ctx: &Context, answer: fn(E) -> A) -> Result {
    ctx.on(async move |event: E, _| Ok(answer(event))).map(drop)
}

pub(crate) fn answer_all(ctx: &Context) -> Result {
    answer(ctx, |_: ResourcesDiscover| {
        Resources::new().skills(["s"]).prompts(["p"]).themes(["t"])
    })?;
    answer(ctx, |_: SessionBeforeSwitch| Veto::cancel())?;
    answer(ctx, |_: SessionBeforeFork| ForkEdit::new().skip_conversation_restore())?;
    answer(ctx, |event: SessionBeforeCompact| {
        CompactionEdit::new().summary(&event.preparation, "short", Some(json!(1)))
    })?;
    answer(ctx, |_: SessionBeforeTree| {
        TreeEdit::new().summary("left", None).instructions("i").replace_instructions().label("l")
    })?;
    answer(ctx, |input: Input| InputAction::transform(input.text + "!"))?;
    answer(ctx, |start: BeforeAgentStart| {
        let message = CustomMessage::new("tour", start.prompt).hidden().details(json!(1));
        StartEdit::new().message(message).system_prompt(start.system_prompt + "!")
    })?;
    answer(ctx, |_: TurnEnd| {
        let entry = json!({"type": "custom", "customType": "tour"});
        BoundaryEdit::new().entries(vec![entry.into()]).continues(true)
    })?;
    answer(ctx, |mut context: ModelContext| {
        context.messages.iter_mut().flat_map(Message::texts_mut).for_each(|text| text.push('!'));
        ContextEdit::new().messages(context.messages)
    })?;
    answer(ctx, |mut request: BeforeProviderHeaders| {
        request.headers.insert("x-tour".to_owned(), Some("1".to_owned()));
        HeadersEdit::new().headers(request.headers)
    })?;
    answer(ctx, |_: CacheWarmingDecision| Warming::stop())?;
    answer(ctx, |mut end: MessageEnd| {
        end.message.set_parts([Part::image("image/png", "AA==")]);
        MessageEdit::new().message(end.message)
    })?;
    answer(ctx, |call: ToolCall| match call.tool_name.as_str() {
        "bash" => Verdict::rewrite(json!({"command": "true"})),
        "write" => Verdict::block_and_stop("no"),
        _ => Verdict::allow(),
    })?;
    answer(ctx, |bash: UserBash| match bash.command.as_str() {
        "quick" => Shell::done("done", 3),
        _ => Shell::run_with(async |job, _| job.write(&job.command).map(|()| Some(7))),
    })?;
    answer(ctx, |deploy: BeforeDeploy| Hold { cancel: deploy.target == "production" })
}
