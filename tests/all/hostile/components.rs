//! Components that no compiler would write.

use carrel_host::{Error, ExtensionOptions, FailureKind, Grants};

use crate::support::*;

fn custom_section(name: &str, data: &[u8]) -> String {
    let escaped: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
    format!(r#"(@custom "{name}" "{escaped}")"#)
}

/// DWARF for one function, with calls inlined into each other to this depth.
fn inlined(depth: usize) -> String {
    // A unit and a function, each with an address and a length, and an inlined call.
    let kinds = [
        &[1, 0x11, 1, 0x11, 1, 0x12, 6, 0, 0][..],
        &[2, 0x2e, 1, 0x11, 1, 0x12, 6, 0, 0],
        &[3, 0x1d, 1, 0, 0, 0],
    ];
    let header = [4, 0, 0, 0, 0, 0, 4];
    let all_code = [1, 0, 0, 0, 0xff, 0xff, 0, 0];
    let calls = vec![3; depth];
    let ends = vec![0; depth + 2];
    let unit = [&header[..], &[1], &all_code, &[2], &all_code, &calls, &ends].concat();
    let info = [&(unit.len() as u32).to_le_bytes()[..], &unit].concat();
    custom_section(".debug_abbrev", &kinds.concat()) + &custom_section(".debug_info", &info)
}

#[tokio::test]
async fn a_trap_does_not_make_the_host_follow_the_guests_debugging_data() {
    let setup = Setup::new();
    let component = minimal(&[(";; MODULE", &inlined(200_000)), (";; ACTIVATE", "unreachable")]);
    let options = ExtensionOptions::new(Grants::new()).required(true);
    let setup = setup.clone().extension(setup.write("deep.wasm", component), options);
    let Error::Extension(failure) = beside_a_sibling(&setup, setup.refusal()).await else {
        panic!("the extension must be what failed");
    };
    assert_eq!(failure.kind, FailureKind::Trapped);
    assert!(failure.trace.is_some());
}

#[tokio::test]
async fn one_component_cannot_reserve_the_stacks_of_many() {
    let parts = "(component $waits (type $kept (resource (rep i32))) (core func (canon resource.new $kept))) (component $empty)";
    let setup = Setup::with_room_for(2);
    let wide = |part: &str| {
        let instances = format!("(instance (instantiate {part}))").repeat(500);
        setup.write("wide.wasm", minimal(&[(";; COMPONENT", &format!("{parts} {instances}"))]))
    };
    assert_contains(
        setup.host.load(wide("$waits"), Grants::new()).await.unwrap_err(),
        "too many parts",
    );

    // Parts that cannot wait take no stack.
    let setup = setup.emptied().extension(wide("$empty"), Grants::new());
    let _sessions = [setup.open().await, setup.open().await];
    assert!(matches!(setup.refusal().await, Error::Full(_)));
}

/// The allocator runs on the stack of the import that called it, with less room than its limit says.
#[tokio::test]
async fn an_allocator_that_recurses_under_a_deep_stack_only_traps() {
    let parts = r#"
      (import "wasi:random/random@0.2.0"
        (instance $random (export "get-random-bytes" (func (param "len" u64) (result (list u8))))))
      (core module $allocator
        (memory (export "heap") 1)
        (func $again (export "realloc") (param i32 i32 i32 i32) (result i32)
          (call $again (local.get 0) (local.get 1) (local.get 2) (local.get 3))))
      (core instance $allocator (instantiate $allocator))
      (core func $random (canon lower (func $random "get-random-bytes")
        (memory (core memory $allocator "heap")) (realloc (core func $allocator "realloc"))))"#;
    let descend = r#"
      (import "host" "random" (func $random (param i64 i32)))
      (func $descend (param $left i32)
        (br_if 0 (i32.lt_s (local.get $left) (i32.const 0)))
        (if (i32.eqz (local.get $left)) (then (call $random (i64.const 8) (i32.const 0))))
        (call $descend (i32.sub (local.get $left) (i32.const 1))))
      (memory (export "memory") 1)"#;
    let linked = r#"(instantiate $code (with "host" (instance (export "random" (func $random)))))"#;
    let setup = Setup::new();
    // The frames' size depends on the compiler, so these go from half the stack to beyond all of it.
    for depth in (8..=36).step_by(4).map(|thousands| thousands * 1000) {
        let component = minimal(&[
            (r#"(memory (export "memory") 1)"#, descend),
            (";; COMPONENT", parts),
            (";; ACTIVATE", &format!("(call $descend (i32.const {depth}))")),
            ("(instantiate $code)", linked),
        ]);
        let options = ExtensionOptions::new(Grants::new()).required(true);
        let setup = setup.emptied().extension(setup.write("deep.wasm", component), options);
        assert_contains(setup.refusal().await, "its stack overflowed");
    }
}
