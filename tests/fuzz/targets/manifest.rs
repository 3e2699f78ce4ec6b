//! The manifest section of a component.

#![no_main]

use carrel_contract::manifest::Manifest;

libfuzzer_sys::fuzz_target!(|section: &[u8]| {
    let Ok(manifest) = Manifest::parse(section) else { return };
    let reasons = manifest.capabilities.iter().map(|requested| &requested.reason);
    for shown in reasons.chain([&manifest.name, &manifest.version, &manifest.description]) {
        assert!(!shown.contains(char::is_control), "{shown:?}");
    }

    let mut written = serde_json::to_value(&manifest).unwrap();
    written["format"] = 1.into();
    assert_eq!(Manifest::parse(written.to_string().as_bytes()), Ok(manifest));
});
