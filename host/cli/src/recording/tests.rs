use super::*;

const HEADER: &str = r#"{"type":"session","version":3,"id":"s","cwd":"/work"}"#;

fn user(id: &str, parent: Option<&str>, text: &str) -> String {
    let message = json!({"role": "user", "content": text});
    json!({"type": "message", "id": id, "parentId": parent, "message": message}).to_string()
}

fn read(lines: &[&str]) -> Result<Recording> {
    Recording::read(lines.join("\n").as_bytes())
}

fn error(lines: &[&str]) -> String {
    read(lines).unwrap_err().to_string()
}

fn entries(recording: &Recording) -> Vec<&str> {
    recording.branch.iter().map(|recorded| recorded.entry.json().get()).collect()
}

fn warnings(recording: &Recording) -> Vec<String> {
    recording.warnings.listed.iter().map(|(line, warning)| format!("{line}: {warning}")).collect()
}

fn ids(recording: &Recording) -> Vec<&str> {
    recording.branch.iter().map(|recorded| recorded.entry.id()).collect()
}

fn fields(recorded: &Recorded) -> Value {
    serde_json::from_str(recorded.entry.json().get()).unwrap()
}

#[test]
fn the_branch_is_the_path_to_the_last_entry() {
    let root = user("a", None, "root");
    let left = user("b", Some("a"), "left");
    let right = user("c", Some("a"), "right");
    let leaf = user("d", Some("c"), "leaf");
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
            assert_eq!(entries(&recording), [&first]);
            assert_eq!(warnings(&recording), ["3: skipped: the line is cut off"], "{length}");
        }
    }
}

#[test]
fn half_an_emoji_is_kept_and_a_stray_byte_is_replaced() {
    let line = user("a", None, "TEXT").replace("TEXT", r"\ude00 \\ud83d \ud83d");
    let recording = read(&[HEADER, &line]).unwrap();
    assert_eq!(carrel_host::surrogates::decode(entries(&recording)[0]), line);

    let file = format!("{HEADER}\n{}", user("a", None, "caf~"));
    let file: Vec<u8> = file.bytes().map(|byte| if byte == b'~' { 0xE9 } else { byte }).collect();
    let recording = Recording::read(&file[..]).unwrap();
    assert_eq!(fields(&recording.branch[0])["message"]["content"], "caf\u{fffd}");
}

#[test]
fn a_line_that_is_no_entry_is_skipped_and_named() {
    let first = user("a", None, "one");
    let last = user("b", Some("a"), "two");
    for (line, problem) in [
        ("{\"type\":", "the line is cut off"),
        ("{oops}", "bad JSON at column 2: key must be a string"),
        ("\0\0\0", "bad JSON at column 1: expected value"),
        ("[\"a\", null]", "expected a JSON object"),
        ("{}", "`type` is missing, or is not a string"),
        (HEADER, "a second session header"),
    ] {
        let recording = read(&[HEADER, &first, line, &last]).unwrap();
        assert_eq!(entries(&recording), [&first, &last]);
        assert_eq!(warnings(&recording), [format!("3: skipped: {problem}")]);
    }
    let recording = read(&["{\"type\":\"sess", HEADER, &first]).unwrap();
    assert_eq!(entries(&recording), [&first]);
    assert_eq!(warnings(&recording), ["1: skipped: the line is cut off"]);
}

#[test]
fn an_entry_that_cannot_be_played_does_not_cut_the_branch() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    for rest in [r#""type":"message""#.to_owned(), format!(r#""type":"custom","data":{deep}"#)] {
        let odd = format!(r#"{{"id":"b","parentId":"a",{rest}}}"#);
        let lines = [HEADER, &user("a", None, ""), &odd, &user("c", Some("b"), "")];
        let recording = read(&lines).unwrap();
        assert_eq!(ids(&recording), ["a", "b", "c"]);
        assert_eq!(recording.branch[1].kind, Kind::Skipped);
        assert!(
            matches!(&warnings(&recording)[..], [warning] if warning.starts_with("3: skipped"))
        );
    }
}

#[test]
fn the_later_of_two_entries_with_one_id_counts_even_after_its_child() {
    let child = user("b", Some("a"), "");
    let again = user("a", None, "second");
    let leaf = user("c", Some("b"), "");
    let recording = read(&[HEADER, &user("a", None, "first"), &child, &again, &leaf]).unwrap();
    assert_eq!(entries(&recording), [&again, &child, &leaf]);
    assert_eq!(warnings(&recording), ["2: skipped: line 4 has the same id"]);
}

#[test]
fn the_branch_starts_where_a_parent_is_missing_or_loops() {
    for parent in ["gone", "b"] {
        let lines = [HEADER, &user("a", Some(parent), ""), &user("b", Some("a"), "")];
        let recording = read(&lines).unwrap();
        assert_eq!(ids(&recording), ["a", "b"]);
        assert_eq!(warnings(&recording), ["2: its parent is missing, so the replay starts here"]);
    }
}

#[test]
fn a_flood_of_bad_lines_is_counted() {
    let recording = read(&[HEADER, &"?\n".repeat(1000)]).unwrap();
    assert_eq!((recording.warnings.listed.len(), recording.warnings.unlisted), (20, 980));
}

#[test]
fn a_version_that_is_spelt_otherwise_keeps_the_tree() {
    for version in ["3.0", r#""3""#] {
        let header = format!(r#"{{"type":"session","version":{version}}}"#);
        let recording = read(&[&header, &user("a", None, ""), &user("b", None, "")]).unwrap();
        assert_eq!(ids(&recording), ["b"]);
    }
}

#[test]
fn an_empty_file_and_a_newer_one_open_with_a_warning() {
    let empty = read(&[""]).unwrap();
    assert_eq!(warnings(&empty), ["1: the file is empty, so there is nothing to replay"]);
    let newer = read(&[r#"{"type":"session","version":4}"#, &user("a", None, "")]).unwrap();
    assert_eq!(ids(&newer), ["a"]);
    assert_eq!(warnings(&newer), ["1: version 4 is read as version 3"]);
}

#[test]
fn a_file_of_another_kind_is_named_as_such() {
    assert!(error(&["{\"type\":\"sess", ""]).starts_with("line 1: the line is cut off"));
    assert!(error(&[&user("a", None, "")]).starts_with("line 1: expected the header"));
    let utf16 = Recording::read(&b"\xFF\xFE{\0"[..]).unwrap_err();
    assert!(utf16.to_string().starts_with("line 1: the file is UTF-16; save it as UTF-8"));
}
