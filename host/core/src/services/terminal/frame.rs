//! Making a frame of what a guest has drawn.

use carrel_contract::json;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::text::styled_line;
use carrel_runtime::checkpoint::Weigh;
use serde::Deserialize;

use crate::types::{Frame, FrameCursor, FrameImage};

/// Pi's marks, which a terminal must not see: it would take all that follows for their text.
const CURSOR: &str = "\x1b_pi:c\x07";
const MARK: &str = "\x1b_pi:";
/// Those around a cursor that a component draws itself, and the inverse video that they stand for.
const DRAWN_CURSOR: [(&str, &str); 2] =
    [("\x1b_pi:fc\x07", "\x1b[7m"), ("\x1b_pi:/fc\x07", "\x1b[27m")];

/// How each kind of file begins, in base64.
const SIGNATURES: [(&str, &str); 4] = [
    ("iVBORw0KGg", "image/png"),
    ("/9j/", "image/jpeg"),
    ("R0lGOD", "image/gif"),
    ("UklGR", "image/webp"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Extras {
    images: Vec<FrameImage>,
    key_releases: bool,
    scroll_keys: bool,
    mouse: bool,
}

pub(super) fn clean(lines: Vec<String>, extras: &str, limits: &Limits) -> Result<Frame, Refusal> {
    if lines.weight() > limits.count(Limit::FrameSize) {
        return Err(Refusal::limit(limits, Limit::FrameSize, "the frame has too much text"));
    }
    let Extras { mut images, key_releases, scroll_keys, mouse } =
        parse(extras, limits, "a frame's extras")?;
    let mut next_free = 0;
    for image in &mut images {
        let end = image.line.saturating_add(image.rows.into());
        if image.line < next_free || image.rows == 0 || end > lines.len() {
            return Err(Refusal::invalid(
                "each image must lie over lines of its frame, below the image before it",
            ));
        }
        next_free = end;
        image.mime_type = type_of(&image.data)?.to_owned();
    }
    let mut frame = Frame { images, key_releases, scroll_keys, mouse, ..Frame::default() };
    for mut line in lines {
        if line.contains(MARK) {
            for (mark, style) in DRAWN_CURSOR {
                line = line.replace(mark, style);
            }
        }
        let (clean, offset) = styled_line(&line, CURSOR);
        if let Some(offset) = offset {
            frame.cursor = Some(FrameCursor { line: frame.lines.len(), offset });
        }
        frame.lines.push(clean);
    }
    Ok(frame)
}

/// The bytes that an agent keeps for as long as it shows the frame.
pub(super) fn size(frame: &Frame) -> usize {
    frame.lines.weight() + frame.images.iter().map(|image| image.data.len()).sum::<usize>()
}

/// Reads an import's JSON argument as a `T`.
pub(super) fn parse<T: for<'de> Deserialize<'de>>(
    text: &str,
    limits: &Limits,
    what: &str,
) -> Result<T, Refusal> {
    serde_json::from_value(json::parse(text, limits, what)?)
        .map_err(|error| Refusal::invalid(format!("{what} cannot be read: {error}")))
}

/// The data goes inside a control sequence, which any other character could end.
fn type_of(data: &str) -> Result<&'static str, Refusal> {
    let is_base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let known = SIGNATURES.iter().find(|(start, _)| is_base64 && data.starts_with(start));
    known
        .map(|(_, mime_type)| *mime_type)
        .ok_or_else(|| Refusal::invalid("an image must be a PNG, JPEG, GIF or WebP file in base64"))
}
