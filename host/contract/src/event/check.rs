//! Checking a payload against its schema, so that no typed guest fails on it and no guard misreads it.

use super::schema::{Field, Type};
use crate::value::SharedValue;

/// A field that is missing or has the wrong type.
pub(super) struct Mismatch {
    pub(super) path: String,
    pub(super) wanted: &'static str,
}

impl Mismatch {
    fn within(self, name: &str) -> Mismatch {
        let dot = if self.path.is_empty() { "" } else { "." };
        Mismatch { path: format!("{name}{dot}{}", self.path), ..self }
    }
}

/// Fields that are not among `fields` pass.
pub(super) fn check_fields(fields: &[Field], object: &SharedValue) -> Result<(), Mismatch> {
    let members = object.members();
    for field in fields {
        let member = members.iter().rfind(|(name, _)| **name == *field.name);
        let checked = match member {
            Some((_, value)) if !value.is_null() => check_value(field.kind, value),
            _ if field.is_required => check_value(field.kind, &SharedValue::null()),
            _ => Ok(()),
        };
        checked.map_err(|mismatch| mismatch.within(&field.name))?;
    }
    Ok(())
}

fn check_value(kind: Type, value: &SharedValue) -> Result<(), Mismatch> {
    if let Some(wanted) = kind.mismatch(value) {
        return Err(Mismatch { path: String::new(), wanted });
    }
    match kind {
        Type::Record { fields, .. } => check_fields(fields, value)?,
        Type::Map(item) => {
            for (name, value) in value.members() {
                if !matches!(item, Type::Optional(_)) || !value.is_null() {
                    check_value(*item, &value).map_err(|mismatch| mismatch.within(&name))?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
