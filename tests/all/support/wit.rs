//! What the WIT declares.

use wit_parser::{Resolve, WorldItem};

use super::root;

/// The interface and the name of each import.
pub(crate) fn imports() -> Vec<(String, String)> {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(root().join("wit")).unwrap();
    let world = &resolve.worlds[resolve.select_world(&[package], Some("extension")).unwrap()];
    let mut imports = Vec::new();
    for item in world.imports.values() {
        let WorldItem::Interface { id, .. } = item else { panic!("{item:?} is no interface") };
        let interface = &resolve.interfaces[*id];
        let name = interface.name.clone().unwrap();
        imports.extend(interface.functions.keys().map(|function| (name.clone(), function.clone())));
    }
    imports
}
