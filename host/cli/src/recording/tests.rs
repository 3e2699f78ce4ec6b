use super::*;

const HEADER: &str = r#"{"type":"session","version":3,"id":"s","cwd":"/work"}"#;

fn user(id: &str, parent: Option<&str>, text: &str) -> String {
    let message = json!({"role": "user", "content": text});
    json!({"type": "message", "id": id, "parentId": parent, "message": message}).to_string()
}

fn read(lines: &[&str]) -> Result<Recording, ReadError> {
    Recording::read(lines.join("\n").as_bytes())
}

fn error(lines: &[&str]) -> String {
    read(lines).unwrap_err().to_string()
}

fn entries(recording: &Recording) -> Vec<&str> {
    recording.branch.iter().map(|recorded| recorded.entry.json().get()).collect()
}

fn fields(recorded: &Recorded) -> Value {
    serde_json::from_str(recorded.entry.json().get()).unwrap()
}

#[test]
fn the_branch_is_the_path_to_the_last_entry() {
    let (root, left) = (user("a", None, "root"), user("b", Some("a"), "left"));
    let (right, leaf) = (user("c", Some("a"), "right"), user("d", Some("c"), "leaf"));
    let recording = read(&[HEADER, &root, &left, &right, &leaf]).unwrap();
    assert_eq!(entries(&recording), [&root, &right, &leaf]);

    let second_root = user("e", None, "again");
    assert_eq!(entries(&read(&[HEADER, &root, &second_root]).unwrap()), [&second_root]);
}

#[test]
fn version_1_gains_ids_and_version_2_its_new_role() {
    let recording = read(&[
        r#"{"type":"session","id":"s"}"#,
        r#"{"type":"message","message":{"role":"user","content":"one"}}"#,
        r#"{"type":"message","message":{"role":"hookMessage","content":"two"}}"#,
        r#"{"type":"compaction","summary":"short","firstKeptEntryIndex":2}"#,
    ])
    .unwrap();
    let [first, second, compaction] = &recording.branch[..] else { panic!("{recording:?}") };
    assert_eq!(recording.header["version"], 3);
    assert_eq!(second.entry.parent_id(), Some(first.entry.id()));
    assert_eq!(fields(second)["message"], json!({"role": "custom", "content": "two"}));
    assert_eq!(fields(compaction)["firstKeptEntryId"], second.entry.id());
}

#[test]
fn unknown_types_and_roles_keep_the_branch_whole() {
    let recording = read(&[
        HEADER,
        r#"{"type":"weather","id":"a","parentId":null}"#,
        r#"{"type":"message","id":"b","parentId":"a","message":{"role":"oracle"}}"#,
        &user("c", Some("b"), "hello"),
    ])
    .unwrap();
    assert_eq!(recording.unknown(), BTreeMap::from([("oracle", 1), ("weather", 1)]));
    assert_eq!(recording.branch[2].kind, Kind::User);
}

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing() {
    let line = user("a", None, "café au lait");
    let saved = format!("\u{feff}\r\n{HEADER}\r\n \t\r\n{line} \r\n\r\n");
    assert_eq!(entries(&Recording::read(saved.as_bytes()).unwrap()), [&line]);
}

#[test]
fn a_last_line_cut_at_any_byte_is_left_out_and_reported() {
    let first = user("a", None, "whole");
    let last =
        r#"{"type":"custom","id":"b","parentId":"a","data":["é\n\ud83d\ude00",-1.5e3,true]}"#;
    for length in 1..last.len() {
        for ending in ["", "\n", "\r\n\r\n"] {
            let mut bytes = format!("{HEADER}\n{first}\n").into_bytes();
            bytes.extend(last.bytes().take(length).chain(ending.bytes()));
            let recording = Recording::read(&bytes[..]).unwrap();
            assert_eq!((entries(&recording), recording.cut_off), (vec![&*first], Some(3)));
        }
    }
}

#[test]
fn half_an_emoji_becomes_the_replacement_character() {
    let line = user("a", None, "TEXT").replace("TEXT", r"\ude00 \ud83d\ude00 \\ud83d \ud83d");
    let message = &fields(&read(&[HEADER, &line]).unwrap().branch[0])["message"];
    assert_eq!(message["content"], "\u{fffd} 😀 \\ud83d \u{fffd}");
}

#[test]
fn damage_is_an_error_with_its_line() {
    let good = user("a", None, "hello");
    assert_eq!(
        error(&[HEADER, "", "{\"type\":", &good]),
        "line 3: the line ends before its JSON does"
    );
    assert_eq!(error(&[HEADER, "{oops}"]), "line 2: bad JSON at column 2: key must be a string");
    assert_eq!(error(&[HEADER, "[]"]), "line 2: expected a JSON object");
    assert_eq!(error(&[HEADER, "{}"]), "line 2: `type` is missing, or is not a string");
    assert_eq!(
        error(&[HEADER, &good, &good]),
        r#"line 3: an earlier entry already has the id "a""#
    );
    assert_eq!(error(&[HEADER, HEADER]), "line 2: a second session header; were two files joined?");
    assert_eq!(
        error(&[HEADER, &user("a", Some("a"), "loop")]),
        r#"line 2: the entry's parent "a" is on no earlier line; was a line removed?"#
    );
}

#[test]
fn a_file_of_another_kind_is_named_as_such() {
    assert!(matches!(read(&["", " "]), Err(ReadError::Empty)));
    assert_eq!(error(&["{\"type\":\"sess", ""]), "line 1: the session's header is cut off");
    assert!(error(&[&user("a", None, "")]).starts_with("line 1: this is not a Pi session file"));
    assert_eq!(
        error(&[r#"{"type":"session","version":4}"#]),
        "line 1: the file has version 4, and this Carrel reads versions 1 to 3"
    );
    let utf16 = Recording::read(&b"\xFF\xFE{\0"[..]).unwrap_err();
    assert_eq!(utf16.to_string(), "line 1: the file is UTF-16; save it as UTF-8");
}
