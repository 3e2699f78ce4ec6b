use serde_json::Value;

/// A call as Pi's extensions know it.
#[derive(Clone, Debug, PartialEq)]
pub struct PiCall {
    pub name: String,
    pub input: Value,
}

impl PiCall {
    pub fn new(name: &str, input: Value) -> PiCall {
        PiCall { name: name.to_owned(), input }
    }
}
