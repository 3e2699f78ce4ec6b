//! Sees whatever an import can change.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use carrel_host::{Agent, Report};
use serde_json::{Value, json};

use crate::support::*;

pub(super) struct Witness {
    base: Setup,
    address: SocketAddr,
    connections: Arc<AtomicU32>,
}

impl Witness {
    pub(super) fn new() -> Witness {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let connections = Arc::<AtomicU32>::default();
        let counter = Arc::clone(&connections);
        std::thread::spawn(move || {
            for _connection in listener.incoming() {
                counter.fetch_add(1, SeqCst);
            }
        });
        Witness { base: Setup::new(), address, connections }
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// A probe that may do everything but what is `denied`.
    pub(super) fn setup(&self, denied: impl IntoIterator<Item = &'static str>) -> Setup {
        let hosts = ["net", "net.tcp"].map(|capability| format!("{capability}={}", self.address));
        let named = hosts.into_iter().chain(["bus=news", "net.unix=made"].map(str::to_owned));
        self.base.clone().probe(Probe::new().allow_all().allow(named).deny(denied))
    }

    /// Opens a session with two entries, in a folder that holds `file` and `folder`.
    pub(super) async fn open(&self, setup: &Setup) -> Fixture {
        let cwd = setup.cwd();
        fs::remove_dir_all(&cwd).unwrap();
        fs::create_dir_all(cwd.join("folder")).unwrap();
        fs::write(cwd.join("file"), "content").unwrap();
        let entries = r#"[{"type":"custom","id":"a"}, {"type":"custom","id":"b","parentId":"a"}]"#;
        let memory = memory("first").with_entries(serde_json::from_str(entries).unwrap());
        setup.open_with(memory.with_stored_session("stored", Vec::new())).await
    }

    pub(super) async fn look(&self, fixture: &Fixture) -> Value {
        let agent = &fixture.agent;
        let mut files = Vec::new();
        for entry in fs::read_dir(fixture.setup.cwd()).unwrap().map(Result::unwrap) {
            let metadata = entry.metadata().unwrap();
            let facts = (metadata.len(), metadata.mode(), metadata.mtime());
            files.push(format!("{:?} {facts:?}", entry.file_name()));
        }
        files.sort();
        let mut all = json!({
            "epoch": fixture.epoch(),
            "registrations": fixture.registrations(),
            "session": [agent.info(), agent.name(), agent.leaf_id().await.unwrap()],
            "history": agent.history().await,
            "tools": agent.active_tools().await.unwrap(),
            "model": [agent.model().await.unwrap(), agent.thinking_level().await.unwrap()],
            "files": files,
            "connections": self.connections.load(SeqCst),
        });
        let seen = agent.seen();
        // A denial is reported, and the command's failure is how its results come back.
        let is_effect = |report: &&Report| match report {
            Report::Failure(failure) => failure.event != "command probe",
            report => !matches!(report, Report::Denied { .. }),
        };
        all["reports"] = json!(seen.reports.iter().filter(is_effect).collect::<Vec<_>>());
        all["shown"] = json!([seen.notices, seen.dialogs, seen.progress]);
        all["sent"] = json!([seen.messages, seen.published, seen.model_requests]);
        all["asked"] = json!([seen.tool_calls, seen.requests]);
        all
    }
}
