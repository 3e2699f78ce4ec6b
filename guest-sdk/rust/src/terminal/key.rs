//! The common keys, from the ways that terminals send them.

/// A key that the user has pressed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// What was typed or pasted.
    Text(String),
    /// Ctrl and a letter, in lower case.
    Control(char),
    /// Enter.
    Enter,
    /// Escape.
    Escape,
    /// Backspace.
    Backspace,
    /// Tab.
    Tab,
    /// The up arrow.
    Up,
    /// The down arrow.
    Down,
    /// The left arrow.
    Left,
    /// The right arrow.
    Right,
    /// Any other, as the terminal sent it.
    Other(String),
}

const SHIFT: u32 = 1;
const CONTROL: u32 = 4;
/// Caps Lock and Num Lock, which Kitty reports with every key.
const LOCKS: u32 = 64 | 128;

impl Key {
    /// Reads the traditional sequences, Kitty's, and xterm's `modifyOtherKeys`.
    ///
    /// ```
    /// use carrel_guest::terminal::Key;
    ///
    /// assert_eq!(Key::parse("\x1b[A"), Key::Up);
    /// assert_eq!(Key::parse("\x1b[1;129:2A"), Key::Up);
    /// assert_eq!(Key::parse("\x1b[27u"), Key::Escape);
    /// assert_eq!(Key::parse("\x03"), Key::Control('c'));
    /// assert_eq!(Key::parse("\x1b[99;5u"), Key::Control('c'));
    /// assert_eq!(Key::parse("\x1b[27;5;99~"), Key::Control('c'));
    /// assert_eq!(Key::parse("\x1b[200~é\x1b[201~"), Key::Text("é".into()));
    /// assert_eq!(Key::parse("\x1b[1;3A"), Key::Other("\x1b[1;3A".into()));
    /// ```
    pub fn parse(data: &str) -> Key {
        let pasted = data.strip_prefix("\x1b[200~").and_then(|rest| rest.strip_suffix("\x1b[201~"));
        if let Some(text) = pasted.or((!data.contains(char::is_control)).then_some(data)) {
            return Key::Text(text.to_owned());
        }
        let known = match data.as_bytes() {
            [byte] => of_code((*byte).into(), 0),
            [0x1b, b'[' | b'O', ..] => of_sequence(&data[2..]),
            _ => None,
        };
        known.unwrap_or_else(|| Key::Other(data.to_owned()))
    }
}

fn of_sequence(sequence: &str) -> Option<Key> {
    let (parameters, last) = sequence.split_at_checked(sequence.len().checked_sub(1)?)?;
    let number = |index: usize| parameters.split(';').nth(index)?.split(':').next()?.parse().ok();
    let modifiers = number(1).unwrap_or(1u32).saturating_sub(1) & !LOCKS;
    match (last, modifiers) {
        ("A", 0) => Some(Key::Up),
        ("B", 0) => Some(Key::Down),
        ("C", 0) => Some(Key::Right),
        ("D", 0) => Some(Key::Left),
        ("u", _) => of_code(number(0)?, modifiers),
        ("~", _) if number(0) == Some(27) => of_code(number(2)?, modifiers),
        _ => None,
    }
}

fn of_code(code: u32, modifiers: u32) -> Option<Key> {
    Some(match (char::from_u32(code)?, modifiers) {
        ('\r' | '\n', 0) => Key::Enter,
        ('\t', 0) => Key::Tab,
        ('\x1b', 0) => Key::Escape,
        ('\x7f' | '\x08', 0) => Key::Backspace,
        ('\x01'..='\x1a', 0) => Key::Control(char::from_u32(code + 0x60)?),
        (letter @ 'a'..='z', CONTROL) => Key::Control(letter),
        (typed @ ' '..='~', 0) => Key::Text(typed.into()),
        (typed @ ('a'..='z' | 'A'..='Z'), SHIFT) => Key::Text(typed.to_ascii_uppercase().into()),
        _ => return None,
    })
}
