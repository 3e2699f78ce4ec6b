//! Asking the user for a grant that an extension lacks, and acting on the answer.
//!
//! A question has a task of its own. So it stays on the screen when the extension's own timer gives up on
//! the call, and the answer serves the next one. A session has one question open at a time.

use std::sync::{Arc, Weak};
use std::time::Duration;

use carrel_contract::capability::{Denial, Grant, Grants, Suggestion};
use carrel_contract::error::AgentError;
use carrel_contract::limits::Limit;
use carrel_contract::text::{bounded, single_line};
use carrel_runtime::instance::OpenQuestion;
use futures::FutureExt;
use futures::future::{BoxFuture, ready};

use super::extension::{Answers, refresh};
use super::{Instance, Shared};
use crate::types::{GrantAnswer, GrantQuestion};

/// Someone who has said no this often is not to be worn down.
const MOST_REFUSALS_IN_A_ROW: usize = 3;

/// How long "once" lasts for a timer or other work that belongs to no call.
const BACKGROUND_LOAN: Duration = Duration::from_secs(5);

/// Most of an extension's denials as it registers are for one or two folders.
const MOST_UNASKED: usize = 16;

/// A program's name is the extension's own choice of words.
const LONGEST_PROGRAM: usize = 60;

/// Gives whether to try again. `version` is that of the permissions which led to the denial.
pub(super) fn ask(
    instance: &Arc<Instance>,
    program: Option<&str>,
    denial: &Denial,
    version: usize,
) -> BoxFuture<'static, bool> {
    if instance.permissions.number() != version {
        return ready(true).boxed();
    }
    let Some(question) = question_about(instance, program, denial) else {
        return ready(false).boxed();
    };
    match instance.open_question() {
        None => ready(false).boxed(),
        Some(Err(other)) => async move { other.fired().map(|()| true).await }.boxed(),
        Some(Ok(open)) => {
            let task = instance.session.runtime.spawn(put(Arc::clone(instance), question, open));
            task.map(Result::unwrap_or_default).boxed()
        }
    }
}

/// Asks for what an instance was denied as it registered, since an agent may have had no screen by then.
/// Gives whether it should register again.
pub(super) async fn catch_up(instance: &Arc<Instance>) -> bool {
    let before = instance.permissions.number();
    let unasked = std::mem::take(&mut instance.answers.lock().unasked);
    for denial in &unasked {
        let has = |needed: &Grant| {
            instance.permissions.names(needed.capability(), |it| it.covers(needed))
        };
        if instance.permissions.number() == before || !denial.grant.as_ref().is_some_and(has) {
            ask(instance, None, denial, instance.permissions.number()).await;
        }
    }
    instance.permissions.number() != before
}

/// Adds the command that would allow it.
pub(super) fn advise(instance: &Instance, denial: &mut Denial) {
    let Some(store) = &instance.extension().granting.store else { return };
    let suggestion = denial.worth_asking().and_then(|needed| suggest(instance, needed));
    if let Some(command) = suggestion.and_then(|it| store.command(&it.grants)) {
        denial.message += &format!("; to allow it, run `{command}`");
    }
}

/// A wider grant that the extension has already did not help, so the next try is the exact one.
fn suggest(instance: &Instance, needed: &Grant) -> Option<Suggestion> {
    let has = |grant: &Grant| instance.permissions.names(grant.capability(), |it| it.covers(grant));
    let mut suggestion = instance.context.environment.surroundings().suggest(needed)?;
    if suggestion.grants.iter().all(has) {
        let is_listed = instance.permissions.names(needed.capability(), |it| it == needed);
        let caution = Some("The wider grant that it has leaves this out on purpose.");
        let caution = suggestion.caution.or(caution);
        return (!is_listed).then(|| Suggestion { grants: vec![needed.clone()], caution });
    }
    suggestion.grants.retain(|grant| !has(grant));
    Some(suggestion)
}

fn question_about(
    instance: &Instance,
    program: Option<&str>,
    denial: &Denial,
) -> Option<GrantQuestion> {
    let needed = denial.worth_asking()?;
    if !instance.session.agent.info().has_ui || instance.context.epoch.revoked.has_fired() {
        let unasked = &mut instance.answers.lock().unasked;
        if !instance.has_started() && unasked.len() < MOST_UNASKED && !unasked.contains(denial) {
            unasked.push(denial.clone());
        }
        return None;
    }
    let suggestion = suggest(instance, needed)?;
    let answers = instance.answers.lock();
    let is_declined =
        |grant: &Grant| grant.contains(needed) || suggestion.grants.last() == Some(grant);
    if answers.declined.iter().any(is_declined)
        || answers.refusals_in_a_row >= MOST_REFUSALS_IN_A_ROW
        || answers.questions >= instance.limits().count(Limit::Questions)
    {
        return None;
    }
    drop(answers);
    let surroundings = instance.context.environment.surroundings();
    let project = surroundings.is_project().then(|| surroundings.cwd.canonicalize().ok()).flatten();
    let program = program.map(|name| single_line(&bounded(name, LONGEST_PROGRAM)).replace('`', ""));
    let is_stored = instance.extension().granting.store.is_some();
    let name = instance.name();
    let question = GrantQuestion::new(
        name,
        program.as_deref(),
        needed.clone(),
        suggestion,
        project,
        is_stored,
    );
    // What it needs in order to register, it needs at every start.
    Some(if instance.has_started() { question } else { question.without(GrantAnswer::Once) })
}

async fn put(instance: Arc<Instance>, question: GrantQuestion, open: OpenQuestion<Shared>) -> bool {
    let session = &instance.session;
    let asked = async {
        let _alone = session.asking.lock().await;
        let grantor = session.agent.grantor()?;
        instance.answers.lock().questions += 1;
        grantor.ask(&question).await
    };
    let context = &instance.context;
    let answer = open.withdrawn.unless(context.closed.unless(context.epoch.revoked.unless(asked)));
    let Some(answer) = answer.await.flatten().flatten().flatten() else { return false };
    let is_offered = question.choices.iter().any(|choice| choice.answer == answer);
    let answer = if is_offered { answer } else { GrantAnswer::No };

    let is_refusal = matches!(answer, GrantAnswer::No | GrantAnswer::Never);
    let is_lasting =
        matches!(answer, GrantAnswer::Project | GrantAnswer::Always | GrantAnswer::Never);
    let answer = match is_lasting {
        true if store(&instance, &question, answer).await => answer,
        true if is_refusal => GrantAnswer::No,
        true => GrantAnswer::Session,
        false => answer,
    };
    let mut answers = instance.answers.lock();
    answers.refusals_in_a_row = if is_refusal { answers.refusals_in_a_row + 1 } else { 0 };
    match answer {
        GrantAnswer::No => {
            answers.declined.extend(question.grants.last().cloned());
            return false;
        }
        GrantAnswer::Once => answers.lent.extend(question.grants.clone()),
        GrantAnswer::Session => answers.allowed.extend(question.grants.clone()),
        // After "never" the next try meets a denial that the user wrote, with which a guard can decide.
        _ => return true,
    }
    refresh(&instance, &answers);
    drop(answers);
    if answer == GrantAnswer::Once {
        lend(&instance, question.grants);
    }
    true
}

/// Keeps an answer for every session, and says whether that worked.
async fn store(instance: &Arc<Instance>, question: &GrantQuestion, answer: GrantAnswer) -> bool {
    let Some(store) = instance.extension().granting.store.clone() else { return false };
    // A denial always wins, so a wide one would take away what the extension has.
    let spares_the_rest =
        |rule: &&Grant| !instance.permissions.names(rule.capability(), |it| rule.contains(it));
    let rule =
        question.grants.last().filter(spares_the_rest).unwrap_or(&question.needed).for_denying();
    let allowed = question.grants.clone();
    let project = question.project.clone().filter(|_| answer == GrantAnswer::Project);
    let change = move |grants: Grants| match &project {
        _ if answer == GrantAnswer::Never => grants.deny(rule.clone()),
        Some(project) => allowed.iter().fold(grants, |all, it| all.allow_in(project, it.clone())),
        None => allowed.iter().cloned().fold(grants, Grants::allow),
    };
    let owner = Arc::clone(instance);
    let stored = tokio::task::spawn_blocking(move || {
        store.change(&change)?;
        owner.extension().granting.change(change);
        Ok(())
    });
    let Err(error) = stored.await.unwrap_or_else(|error| Err(AgentError::failed(error))) else {
        return true;
    };
    let message =
        format!("your answer holds only for this session, since it was not stored: {error}");
    instance.report_once("a lasting answer", &message);
    false
}

fn lend(instance: &Arc<Instance>, grants: Vec<Grant>) {
    let loan =
        Loan { instance: Arc::downgrade(instance), answers: Arc::clone(&instance.answers), grants };
    if let Some(loan) = instance.keep_for_calls(loan) {
        tokio::spawn(tokio::time::sleep(BACKGROUND_LOAN).map(move |()| drop(loan)));
    }
}

/// Grants that were allowed once, until this is dropped.
struct Loan {
    instance: Weak<Instance>,
    answers: Arc<parking_lot::Mutex<Answers>>,
    grants: Vec<Grant>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let instance = self.instance.upgrade();
        let mut answers = self.answers.lock();
        answers.lent.retain(|grant| !self.grants.contains(grant));
        if let Some(instance) = &instance {
            refresh(instance, &answers);
        }
    }
}
