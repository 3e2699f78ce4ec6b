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
    let (header, all_code) = ([4, 0, 0, 0, 0, 0, 4], [1, 0, 0, 0, 0xff, 0xff, 0, 0]);
    let (calls, ends) = (vec![3; depth], vec![0; depth + 2]);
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
