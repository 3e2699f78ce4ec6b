//! A component that knows nothing of Carrel.

use carrel_host::Grants;
use serde_json::json;

use super::{Desk, finish};
use crate::support::{Setup, assert_contains, guest};

const SCENARIO: &str = r#"
@file poem.txt
| Roses are red
| Violets are blue

> :tool area {"shapes": ["point", {"square": 2}, {"rectangle": {"width": 1, "height": 0.5}}]}
result: [4.5,"metres"]

> :tool area {"shapes": ["point"], "unit": "feet"}
result: [0.0,"feet"]

> :tool area {"shapes": [{"rectangle": {"width": 1}}]}
failure: Invalid arguments: `shapes`: `height`: it must fit {"type":"number"}

> :tool count_lines {"path": "poem.txt"}
result: 2

> :tool count_lines {"path": "prose.txt"}
failure: entity not found

> :tool count_lines {"path": "/etc/passwd"}
denied: fs.read=/etc/passwd
failure: permission denied
"#;

#[tokio::test]
async fn its_functions_are_tools_and_it_has_files_under_its_grants() {
    let desk = Desk::new();
    desk.write("plain.scenario", SCENARIO);
    desk.passes(&guest("plain"), &["plain.scenario".into()], "").await;
}

#[tokio::test]
async fn its_schemas_come_from_its_types() {
    let grants = Grants::parse(["tools.register"]).unwrap();
    let fixture = Setup::new().extension(guest("plain"), grants).open().await;
    let registered = json!(fixture.registrations().tools);
    let tool = registered.as_array().unwrap().iter().find(|tool| tool["name"] == "area").unwrap();
    assert_eq!(tool["parameters"]["required"], json!(["shapes"]));
    let unit = json!({"anyOf": [{"type": "string", "enum": ["metres", "feet"]}, {"type": "null"}]});
    assert_eq!(tool["parameters"]["properties"]["unit"], unit);
}

#[tokio::test]
async fn it_can_be_added() {
    let desk = Desk::new();
    finish(desk.command("add --yes").arg(guest("plain")), "").await.expect(true);
    let printed =
        finish(&mut desk.command("run"), ":tool area {\"shapes\": [{\"square\": 3}]}\n").await;
    let printed = printed.expect(true);
    assert_contains(&printed, "[9.0,");
    assert_contains(&printed, "JSON cannot hold the types of `[constructor]canvas`");
}
