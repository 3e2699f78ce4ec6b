//! Equality as JSON has it. It is quick where values share their parts.

use std::collections::HashMap;

use super::parts::unquote;
use super::{Kind, SharedValue};

/// Below this depth, parts are equal only if their text is. It bounds the recursion.
const DEEPEST: usize = 128;

impl PartialEq for SharedValue {
    fn eq(&self, other: &SharedValue) -> bool {
        are_equal(self, other, 0)
    }
}

fn are_equal(left: &SharedValue, right: &SharedValue, depth: usize) -> bool {
    let has_same_text = || left.slice().zip(right.slice()).is_some_and(|(a, b)| **a == **b);
    if left.is(right) || has_same_text() {
        return true;
    }
    if left.kind() != right.kind() || depth == DEEPEST {
        return false;
    }
    match left.kind() {
        Kind::String => unquote(&left.text()) == unquote(&right.text()),
        Kind::List => {
            let left = left.parts();
            let right = right.parts();
            left.len() == right.len()
                && left.values().zip(right.values()).all(|(a, b)| are_equal(a, b, depth + 1))
        }
        Kind::Object => {
            let left = left.parts();
            let right = right.parts();
            let left: HashMap<_, _> = left.members().iter().map(|(key, a)| (key, a)).collect();
            let right: HashMap<_, _> = right.members().iter().map(|(key, b)| (key, b)).collect();
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, a)| right.get(key).is_some_and(|b| are_equal(a, b, depth + 1)))
        }
        // JavaScript hands `1.0` back as `1`.
        Kind::Number => {
            let [left, right] = [left, right].map(SharedValue::brief);
            (left.is_f64() || right.is_f64()) && left.as_f64() == right.as_f64()
        }
        Kind::Null | Kind::Boolean => false,
    }
}
