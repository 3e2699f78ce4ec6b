use super::*;

fn revised(text: &str, happened: &[&[&str]]) -> String {
    let lines = |step: &&[&str]| step.iter().map(|line| line.to_string()).collect();
    let happened: Vec<Vec<String>> = happened.iter().map(lines).collect();
    Scenario::parse(text).unwrap().revised(&happened).join("\n")
}

#[test]
fn new_output_lands_under_its_input_and_spares_comments_and_wildcards() {
    let before = "# Top\n\n> /a\nnotify: old\n# Why\nnotify: at [..] ms\n\n# Next\n> /b\n\n> /c";
    let happened: &[&[&str]] =
        &[&["notify: start"], &["notify: new", "notify: at 7 ms", "| more"], &["allowed"], &[]];
    assert_eq!(
        revised(before, happened),
        "# Top\nnotify: start\n\n> /a\nnotify: new\n# Why\nnotify: at [..] ms\n| more\n\n\
         # Next\n> /b\nallowed\n\n> /c"
    );
}

#[test]
fn a_wildcard_stands_for_any_part_of_one_line() {
    let cases = [
        ("log: [..]", "log: a", true),
        ("[..]a[..]b", "log: a b", true),
        ("log: a[..]a", "log: a", false),
        ("log: [..]b", "log: b c", false),
        ("log: a", "log: ab", false),
    ];
    for (pattern, line, matches) in cases {
        assert_eq!(revised(pattern, &[&[line]]), if matches { pattern } else { line });
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text =
        "\u{feff}@file a.txt\r\n| one\r\n|\r\n|  two\r\n\r\n  > /ask \r\n<  x\r\n| y\r\n<:abort";
    let scenario = Scenario::parse(text).unwrap();
    assert_eq!(scenario.settings.files, [("a.txt".into(), "one\n\n two\n".to_owned())]);
    assert_eq!(scenario.steps[1].reactions, [Reaction::Answer("x\ny".into()), Reaction::Abort]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("\n/hello", "line 2: no output starts with `/hello`; put `>` before an input"),
        ("é", "line 1: no output starts with `é`"),
        ("> :tool", "line 1: `:tool` needs a tool's name"),
        (">", "line 1: put an input after `>`"),
        ("> /a\n@flag a=b", "line 2: move this setting"),
        ("@flag loud", "line 1: write it as `@flag NAME=VALUE`"),
        ("@flags a=b", "line 1: there is no setting `@flags`; did you mean `@flag`?"),
        ("@allow exec=sh", "line 1: a scenario cannot grant anything"),
        ("@file ../a", "line 1: give a path inside the working folder"),
        ("@file /a", "line 1: give a path inside the working folder"),
        ("@format 2", "line 1: this Carrel reads format 1, not `2`"),
        ("> /a\n| b", "line 2: `|` continues"),
    ];
    for (text, start) in cases {
        let error = format!("{:#}", Scenario::parse(text).err().unwrap());
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn text_from_an_extension_cannot_pass_for_an_input_or_act_on_a_terminal() {
    let lines = transcript::entry("notify", "a\n> /b\n\n@flag c=d\u{1b}[2J");
    assert_eq!(lines[..3], ["notify: a", "| > /b", "|"]);
    assert!(!lines[3].contains('\u{1b}'));
    assert_eq!(Scenario::parse(&lines.join("\n")).unwrap().steps.len(), 1);
}
