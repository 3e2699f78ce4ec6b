//! The rule for the names that extensions choose.

use carrel_contract::refusal::Refusal;
use carrel_contract::text::printable;

/// Longer than any provider allows a tool's name to be.
const LONGEST_NAME: usize = 128;

pub(super) fn check_name(
    what: &str,
    name: &str,
    rule: &str,
    allowed: fn(char) -> bool,
) -> Result<(), Refusal> {
    let is_plain =
        name.chars().all(|c| allowed(c) && !c.is_whitespace()) && printable(name) == name;
    if name.is_empty() || name.len() > LONGEST_NAME || !is_plain {
        return Err(Refusal::invalid(format!(
            "{what} must have 1 to {LONGEST_NAME} bytes, and {rule}"
        )));
    }
    Ok(())
}
