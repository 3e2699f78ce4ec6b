use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::refusal::Refusal;

const MARKER: &str = "@m:";

fn shared(value: &Value) -> SharedValue {
    SharedValue::of_text(value.to_string().into())
}

fn resolve(base: &SharedValue, json: &Value) -> Result<SharedValue, Refusal> {
    let named = |name: &str| (name == "1").then(|| base.clone());
    Places::new(MARKER, &named, 1 << 20).resolve(&shared(json))
}

fn changes(base: &SharedValue, json: Value) -> Value {
    let changes = resolve(base, &json).unwrap().changes_from(base, "@m:1", 1 << 20);
    serde_json::from_str(&changes.unwrap()).unwrap()
}

#[test]
fn a_place_gives_a_value_a_range_its_items_and_a_key_its_members() {
    let base = shared(&json!({"a/~": [0, 1, 2, 3], "o": {"x": 1, "y": 2}}));
    let json = json!(["@m:1/a~1~0/3", "@m:1/a~1~0/1..3", {"@m:1/o": null, "x": "@m:1/a~1~0/2..9"}]);
    let resolved = resolve(&base, &json).unwrap();
    assert_eq!(resolved.text(), r#"[3,1,2,{"x":[2,3],"y":2}]"#);
    assert_eq!(resolved.size(), resolved.text().len());
}

#[test]
fn a_place_that_was_not_given_or_holds_nothing_is_refused_by_name() {
    let base = shared(&json!({"a": [0]}));
    for (place, cause) in [("@m:2/a", "no value that was given"), ("@m:1/a/1", "holds nothing")] {
        let error = resolve(&base, &json!([place])).unwrap_err().to_string();
        assert!(error.contains(&place[MARKER.len()..]) && error.contains(cause), "{error}");
        assert!(!error.contains(MARKER), "{error}");
    }
}

#[test]
fn a_short_text_cannot_stand_for_an_enormous_value() {
    let base = shared(&json!({"list": vec![0; 10_000], "image": "x".repeat(400_000)}));
    let error = resolve(&base, &json!(vec!["@m:1/list/0..10000"; 100])).unwrap_err();
    assert!(error.to_string().contains("too many parts"), "{error}");
    let repeated = resolve(&base, &json!(vec!["@m:1/image"; 100])).unwrap();
    assert_eq!(repeated.changes_from(&base, "@m:1", 1 << 20), None);
}

#[test]
fn a_long_text_is_not_scanned_again_for_each_of_many_levels() {
    let nested =
        |levels| (0..levels).fold(json!(["x".repeat(500_000), "@m:1"]), |inner, _| json!([inner]));
    assert!(resolve(&shared(&json!(1)), &nested(6)).is_ok());
    let error = resolve(&shared(&json!(1)), &nested(100)).unwrap_err();
    assert!(error.to_string().contains("nested too deeply"), "{error}");
}

#[test]
fn changes_hold_only_what_is_new() {
    let image = "x".repeat(100_000);
    let base = shared(&json!({"list": [0, 1, 2, {"text": "a", "image": image}, 4, 5]}));
    let edited = json!({"@m:1/list/3": null, "text": "b"});
    assert_eq!(
        changes(
            &base,
            json!({"list": ["@m:1/list/0", "@m:1/list/1", edited, "@m:1/list/4..6", 6]})
        ),
        json!({"list": ["@m:1/list/0..2", {"text": "b", "image": "@m:1/list/3/image"}, "@m:1/list/4..6", 6]})
    );
}

#[test]
fn strings_that_grow_from_one_start_stay_apart() {
    let text = |text: &str| shared(&json!(text));
    let first = text("a\"").extended(&text("b")).unwrap();
    let second = first.extended(&text("\n")).unwrap();
    let other = first.extended(&text("é")).unwrap();
    let strings = [first, second, other].map(|value| value.to_string_value().unwrap());
    assert_eq!(strings, ["a\"b", "a\"b\n", "a\"bé"]);
}

#[test]
fn an_emoji_that_comes_in_two_pieces_is_whole_again() {
    let text = |json: &str| SharedValue::of_text(surrogates::encode(json).into());
    let cut = text(r#""a""#).extended(&text(r#""b\ud83d""#)).unwrap();
    assert_eq!(cut.extended(&text(r#""\ude00c""#)).unwrap().text(), r#""ab😀c""#);
    assert_eq!(surrogates::decode(&cut.text()), r#""ab\ud83d""#);
}

#[test]
fn an_outline_leaves_out_what_is_large() {
    let long = "x".repeat(600);
    let value = shared(&json!({"id": 1, "small": [{}], "text": long, "list": [long, 2]}));
    let outline = r#"[{"id":1,"small":[{}],"text":null,"list":null},{"text":"s","list":"l"}]"#;
    assert_eq!(value.outline().unwrap(), outline);
    assert_eq!(value.field("list").outline().unwrap(), r#"[[null,2],"sv"]"#);
    let list = shared(&json!([{"k": "a"}, {"k": {}}, {}, 7]));
    assert_eq!(list.column("k").unwrap(), r#"[["a",null,null,null],"vo--"]"#);
}

#[test]
fn spelling_makes_no_difference_to_equality() {
    let of = |text: &str| SharedValue::of_text(text.into());
    assert_eq!(of(r#"{"a": [1.0, "\u00e9"], "b": null}"#), of(r#"{"b":null,"a":[1,"é"]}"#));
    assert_ne!(of("9007199254740993"), of("9007199254740992"));
    assert_ne!(of("[true]"), of("[false]"));
}

#[test]
fn what_is_nested_too_deeply_to_parse_is_still_carried() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let base = SharedValue::of_text(format!(r#"{{"deep":{deep}}}"#).into());
    assert_eq!(resolve(&base, &json!(["@m:1/deep"])).unwrap().text(), format!("[{deep}]"));
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = (0..3_usize).prop_map(|size| Value::from("é\"".repeat([0, 20, 300][size])));
    let leaf = prop_oneof![Just(Value::Null), any::<i8>().prop_map(Value::from), text];
    leaf.prop_recursive(4, 60, 6, |inner| {
        let members = prop::collection::vec(("[a/~.]{0,2}", inner.clone()), 0..6);
        let list = prop::collection::vec(inner, 0..6).prop_map(Value::from);
        prop_oneof![list, members.prop_map(Value::from_iter)]
    })
}

/// Keeps, drops, repeats, moves or edits each part. Gives the result plainly, and with places.
fn edit(value: &Value, place: &str, choices: &mut impl Iterator<Item = u8>) -> (Value, Value) {
    match (value, choices.next().unwrap_or_default() % 4) {
        (_, 0) => (value.clone(), place.into()),
        (Value::Array(items), _) if !items.is_empty() => {
            let indices: Vec<_> = choices.take(items.len()).map(usize::from).collect();
            let indices = indices.into_iter().map(|index| index % items.len());
            let edits =
                indices.map(|index| edit(&items[index], &format!("{place}/{index}"), choices));
            let (plain, placed): (Vec<_>, Vec<_>) = edits.unzip();
            (plain.into(), placed.into())
        }
        (Value::Object(members), _) => {
            let mut edited = (json!({}), json!({}));
            for (key, member) in members {
                (edited.0[key], edited.1[key]) =
                    edit(member, &places::step_into(place, key), choices);
            }
            edited
        }
        _ => (json!("new"), json!("new")),
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_edited_value_and_its_changes_equal_the_plain_one(
        value in any_value(),
        choices in prop::collection::vec(any::<u8>(), 200),
    ) {
        let base = shared(&value);
        let (plain, placed) = edit(&value, "@m:1", &mut choices.into_iter());
        let resolved = resolve(&base, &placed).unwrap();
        prop_assert_eq!(resolved.text(), plain.to_string());
        prop_assert_eq!(resolved == base, plain == value);
        let again = resolve(&base, &changes(&base, placed)).unwrap();
        prop_assert_eq!(again.to_value().unwrap(), plain);
    }
}
