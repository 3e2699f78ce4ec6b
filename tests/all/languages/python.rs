//! The Python SDK, beyond what all languages share.

use std::path::PathBuf;

use super::{Desk, compiled, finish};
use crate::support::{Reply, Server, assert_contains};

async fn tour() -> PathBuf {
    compiled("tests/guests/python-tour").await
}

#[tokio::test]
async fn every_part_of_the_sdk_works() {
    Desk::new().passes(&tour().await, &[], "--allow exec=cat").await;
}

#[tokio::test]
async fn requests_work() {
    let desk = Desk::new();
    let server = Server::start(|sent| Reply::text(404, &sent.body)).await;
    let request = format!("await ctx.http.request('POST', '{}', json=['é'])", server.url("/"));
    let scenario = format!(
        "> /eval await ({request}).json()\nnotify: ['é']\n\
         > /eval ({request}).raise_for_status()\nerror in command eval: Failed: [..] status 404"
    );
    desk.write("http.scenario", &scenario);
    desk.passes(&tour().await, &["http.scenario".into()], &format!("--allow {}", server.grant()))
        .await;
    assert_eq!(server.requests()[0].header("content-type"), Some("application/json"));
}

async fn run(options: &str, input: &str) -> String {
    let desk = Desk::new();
    let mut run = desk.command(&format!("run --allow ui --allow tools.register {options}"));
    finish(run.arg(tour().await), input).await.expect(true)
}

#[tokio::test]
async fn a_traceback_has_the_authors_lines_and_no_others() {
    let printed = run("", "/fail\n").await;
    for part in ["in fail\n", "helper.divide(0)", "File \"helper.py\", line 6", "return 1 / by"] {
        assert_contains(&printed, part);
    }
    assert_eq!(printed.matches("File \"").count(), 2, "{printed}");
    // Python looks for sources and for colours as it writes one, which is not the author's doing.
    assert!(!printed.contains("was denied"), "{printed}");
}

#[tokio::test]
async fn the_user_hears_of_a_denial_that_python_hides_and_of_what_it_lacks() {
    let printed =
        run("", "/eval helper.exists('/etc')\n/eval await refusal(asyncio.to_thread(print))\n")
            .await;
    assert_contains(&printed, "needs `fs.read=/etc`");
    assert_contains(&printed, "run_in_executor does not work");
}

#[tokio::test]
async fn a_loop_that_is_stopped_is_shown_by_its_line() {
    let printed = run("--limit cpu-time=100ms", "/eval helper.spin()\n").await;
    assert_contains(&printed, "`cpu-time`");
    assert_contains(&printed, "in spin\n");
}

#[tokio::test]
async fn a_dependency_that_needs_native_code_is_refused_by_name() {
    let desk = Desk::new();
    desk.succeeds("new . --lang python").await;
    desk.edit("pyproject.toml", "dependencies = []", "dependencies = ['pydantic']");
    assert_contains(desk.fails("build").await, "the dependency pydantic-core 2.");
}

#[tokio::test]
async fn each_instance_has_its_own_random_numbers() {
    let printed = run("--sessions 2", "/eval random.random()\n").await;
    assert_eq!(printed.matches("[python-tour] 0.").count(), 2, "{printed}");
}
