//! The smallest extension, in WebAssembly text, for what no compiler would write.

use std::path::PathBuf;

use super::Setup;

/// Every export succeeds and does nothing. Tests change it by replacing its `;; PLACE` comments.
const MINIMAL: &str = r#"(component
  (import "carrel:extension/types@1.0.0" (instance $types (export "context" (type (sub resource)))))
  (alias export $types "context" (type $context))
  ;; COMPONENT
  (core module $code
    (memory (export "memory") 1)
    ;; MODULE
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
    (func (export "activate") (param i32) (result i32)
      ;; ACTIVATE
      i32.const 0)
    (func (export "five") (param i32 i32 i32 i32 i32) (result i32) i32.const 0)
    (func (export "six") (param i32 i32 i32 i32 i32 i32) (result i32) i32.const 0)
    (func (export "seven") (param i32 i32 i32 i32 i32 i32 i32) (result i32) i32.const 0))
  (core instance $core (instantiate $code))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))
  (type $failure (record (field "message" string) (field "trace" (option string))))
  (func $activate async (param "ctx" (own $context)) (result (result (error $failure)))
    (canon lift (core func $core "activate") (memory $memory) (realloc $realloc)))
  (func $event async (param "call" u32) (param "handler" u32) (param "name" string)
    (param "payload" string) (result (result (option string) (error $failure)))
    (canon lift (core func $core "six") (memory $memory) (realloc $realloc)))
  (func $tool async (param "call" u32) (param "name" string) (param "tool-call-id" string)
    (param "arguments" string) (result (result string (error $failure)))
    (canon lift (core func $core "seven") (memory $memory) (realloc $realloc)))
  (func $command async (param "call" u32) (param "name" string) (param "arguments" string)
    (result (result (error $failure)))
    (canon lift (core func $core "five") (memory $memory) (realloc $realloc)))
  (func $hook async (param "call" u32) (param "hook" string) (param "payload" string)
    (result (result (option string) (error $failure)))
    (canon lift (core func $core "five") (memory $memory) (realloc $realloc)))
  (instance $guest
    (export "failure" (type $failure))
    (export "activate" (func $activate))
    (export "handle-event" (func $event))
    (export "run-tool" (func $tool))
    (export "run-command" (func $command))
    (export "run-hook" (func $hook)))
  (export "carrel:extension/guest@1.0.0" (instance $guest)))"#;

/// [`MINIMAL`] with each piece of text replaced by the other, assembled.
pub(crate) fn minimal(changes: &[(&str, &str)]) -> Vec<u8> {
    let change = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "there is no {old:?} to replace");
        text.replace(old, new)
    };
    wat::parse_str(changes.iter().fold(MINIMAL.to_owned(), change)).unwrap()
}

impl Setup {
    /// Writes a file in the working folder.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.cwd().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}
