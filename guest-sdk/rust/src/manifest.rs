//! Declaring an extension: its entry point, manifest and embedded files.

/// Declares the crate as an extension. Use it once, at the top level of a `cdylib`.
///
/// ```
/// use carrel_guest::{Context, Result};
///
/// carrel_guest::extension! {
///     activate: activate,
///     name: "greeter",
///     version: "1.2.0",
///     description: "Says hello",
///     capabilities: { "ui": "to greet you", "fs.read=.": "to read the project's name" },
///     files: { "about.md": "../README.md" },
/// }
///
/// async fn activate(ctx: Context) -> Result {
///     Ok(())
/// }
/// ```
///
/// | Field | Meaning | If left out |
/// |---|---|---|
/// | `activate` | The `async fn(Context) -> Result` that runs first in each instance | required |
/// | `name`, `version`, `description` | What users are shown | those in `Cargo.toml` |
/// | `capabilities` | Each grant to ask for, with the reason that users are shown | only the baseline |
/// | `files` | Each name under [`files::EMBEDDED`](crate::files::EMBEDDED), with a path as for `include_bytes!` | none |
///
/// The fields come in this order. The manifest and the files become custom sections of the
/// component: the host reads them without running anything, and they cost an instance no memory.
#[macro_export]
macro_rules! extension {
    (
        activate: $activate:path
        $(, name: $name:expr)?
        $(, version: $version:expr)?
        $(, description: $description:expr)?
        $(, capabilities: { $($grant:literal: $reason:expr),* $(,)? })?
        $(, files: { $($file:literal: $source:expr),* $(,)? })?
        $(,)?
    ) => {
        const _: () = {
            struct CarrelExtension;

            impl $crate::__private::Activate for CarrelExtension {
                fn activate(
                    ctx: $crate::Context,
                ) -> impl ::core::future::Future<Output = $crate::Result> {
                    $activate(ctx)
                }
            }

            type CarrelExports = $crate::__private::Exports<CarrelExtension>;

            const CARREL_MANIFEST: $crate::__private::Manifest = $crate::__private::Manifest {
                name: [$($name,)? ::core::env!("CARGO_PKG_NAME")][0],
                version: [$($version,)? ::core::env!("CARGO_PKG_VERSION")][0],
                description: [$($description,)? ::core::env!("CARGO_PKG_DESCRIPTION")][0],
                capabilities: &[$($(($grant, $reason)),*)?],
            };

            // Other targets get no exports, so that `cargo test` can link the crate's own tests.
            #[cfg(not(target_arch = "wasm32"))]
            let _ = (CarrelExtension, ::core::option::Option::<CarrelExports>::None, CARREL_MANIFEST);

            #[cfg(target_arch = "wasm32")]
            const _: () = {
                $crate::__private::export!(CarrelExports with_types_in $crate::__private);

                // Sound: on WebAssembly a named section is inert data, outside linear memory.
                #[unsafe(link_section = "carrel:manifest")]
                static MANIFEST: [u8; CARREL_MANIFEST.size()] = CARREL_MANIFEST.to_json();

                $($(const _: () = {
                    #[unsafe(link_section = ::core::concat!("carrel:file:", $file))]
                    static FILE: [u8; ::core::include_bytes!($source).len()] =
                        *::core::include_bytes!($source);
                };)*)?
            };
        };
    };
}

/// A manifest, which is written as JSON while the extension compiles.
pub struct Manifest {
    /// The extension's name.
    pub name: &'static str,
    /// Its version.
    pub version: &'static str,
    /// What it does.
    pub description: &'static str,
    /// Each grant, with its reason.
    pub capabilities: &'static [(&'static str, &'static str)],
}

impl Manifest {
    /// The length of the JSON.
    pub const fn size(&self) -> usize {
        self.write::<0>().length
    }

    /// The JSON, where `SIZE` is [`Manifest::size`].
    pub const fn to_json<const SIZE: usize>(&self) -> [u8; SIZE] {
        self.write().bytes
    }

    const fn write<const SIZE: usize>(&self) -> Writer<SIZE> {
        let mut writer = Writer { bytes: [0; SIZE], length: 0 };
        writer.raw(br#"{"format":1,"name":"#).string(self.name);
        writer.raw(br#","version":"#).string(self.version);
        writer.raw(br#","description":"#).string(self.description);
        writer.raw(br#","capabilities":["#);
        let mut rest = self.capabilities;
        while let [(grant, reason), later @ ..] = rest {
            writer.raw(br#"{"grant":"#).string(grant);
            writer.raw(br#","reason":"#).string(reason);
            writer.raw(if later.is_empty() { b"}" } else { b"}," });
            rest = later;
        }
        writer.raw(b"]}");
        writer
    }
}

/// Counts what does not fit, so that one of size 0 measures.
struct Writer<const SIZE: usize> {
    bytes: [u8; SIZE],
    length: usize,
}

impl<const SIZE: usize> Writer<SIZE> {
    const fn raw(&mut self, mut bytes: &[u8]) -> &mut Self {
        while let [byte, later @ ..] = bytes {
            if self.length < SIZE {
                self.bytes[self.length] = *byte;
            }
            self.length += 1;
            bytes = later;
        }
        self
    }

    const fn string(&mut self, text: &str) {
        const HEX: &[u8; 16] = b"0123456789abcdef";
        self.raw(b"\"");
        let mut rest = text.as_bytes();
        while let [byte, later @ ..] = rest {
            match *byte {
                b'"' | b'\\' => self.raw(&[b'\\', *byte]),
                0..0x20 => self.raw(b"\\u00").raw(&[b'0' + *byte / 16, HEX[*byte as usize % 16]]),
                _ => self.raw(&[*byte]),
            };
            rest = later;
        }
        self.raw(b"\"");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Manifest;

    #[test]
    fn any_text_survives_in_the_manifest() {
        const TEXT: &str = "a \"café\" in C:\\, \n\u{1b}[0m";
        const MANIFEST: Manifest = Manifest {
            name: "gate",
            version: "1.0.0",
            description: TEXT,
            capabilities: &[("ui", TEXT), ("fs.read=.", "")],
        };
        let bytes: [u8; MANIFEST.size()] = MANIFEST.to_json();
        let capabilities =
            json!([{"grant": "ui", "reason": TEXT}, {"grant": "fs.read=.", "reason": ""}]);
        assert_eq!(
            serde_json::from_slice::<Value>(&bytes).unwrap(),
            json!({"format": 1, "name": "gate", "version": "1.0.0", "description": TEXT,
                   "capabilities": capabilities})
        );
    }
}
