//! Reading a payload or the history part by part.

use carrel_contract::capability::Capability::SessionStatus;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::value::{Kind, SharedValue};

use crate::session::{self, Interface, UsesValues};

pub(super) struct Values;

impl UsesValues for Values {}

type Permit = session::Permit<Values>;
type Needs<Arguments> = session::Needs<Values, Arguments>;

/// The right to a value was checked, and its use recorded, when the instance was given it.
fn given<Arguments>() -> Needs<Arguments> {
    let check = |permit: &Permit, _: &Arguments| {
        Ok(permit.permissions().require(SessionStatus).map(|()| None)?)
    };
    Needs::scoped(check).only_rereads()
}

pub(super) fn link(mut interface: Interface<'_, Values>) -> wasmtime::Result<()> {
    interface.immediate("read", given(), |permit, (place,): (String,)| {
        let Some(value) = permit.value_at(&place)? else { return Ok(None) };
        check_size(permit, value.size())?;
        Ok(Some(value.text().into_owned()))
    })?;
    interface.immediate("read-text", given(), |permit, (place,): (String,)| {
        let value = permit.value_at(&place)?.filter(|value| value.kind() == Kind::String);
        check_size(permit, value.as_ref().map_or(0, SharedValue::size))?;
        Ok(value.and_then(|value| value.to_string_value()))
    })?;
    interface.immediate("count", given(), |permit, (place,): (String,)| {
        let count = permit.value_at(&place)?.map_or(0, |value| value.count());
        u32::try_from(count).map_err(Refusal::invalid)
    })?;
    interface.immediate("outline", given(), |permit, (place,): (String,)| {
        within_limit(permit, permit.value_at(&place)?.and_then(|value| value.outline()))
    })?;
    interface.immediate("column", given(), |permit, (place, key): (String, String)| {
        within_limit(permit, permit.value_at(&place)?.and_then(|value| value.column(&key)))
    })?;
    interface
        .immediate("release", given(), |permit, (place,): (String,)| permit.release_value(&place))
}

fn within_limit(permit: &Permit, text: Option<String>) -> Result<Option<String>, Refusal> {
    check_size(permit, text.as_ref().map_or(0, String::len))?;
    Ok(text)
}

fn check_size(permit: &Permit, size: usize) -> Result<(), Refusal> {
    if size > permit.limits().count(Limit::ValueSize) {
        let what = "that part of the value is too large to be read at once";
        return Err(Refusal::limit(permit.limits(), Limit::ValueSize, what));
    }
    Ok(())
}
