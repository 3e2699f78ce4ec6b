//! The rules, as tables and properties. Addresses here are only ever parsed, never contacted.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use url::Url;

use super::*;

fn grant(text: &str) -> Grant {
    text.parse().unwrap()
}

fn grants(texts: &str) -> Vec<Grant> {
    texts.split_whitespace().map(grant).collect()
}

/// `decisions` are grants, with `!` before those that are denied.
fn permissions(decisions: &str, requested: Option<&str>) -> Permissions {
    let all = decisions.split_whitespace().fold(Grants::new(), |all, text| {
        match text.strip_prefix('!') {
            Some(text) => all.deny(grant(text)),
            None => all.allow(grant(text)),
        }
    });
    Permissions::new(&all, requested.map(grants).as_deref())
}

fn reach(permissions: &Permissions, url: &str, address: &str) -> Result<(), Denial> {
    let url = Url::parse(url).unwrap();
    let port = url.port_or_known_default().unwrap();
    let checked = permissions.check_host(&url.host().unwrap(), port)?;
    permissions
        .check_address(&checked, (address.parse::<std::net::IpAddr>().unwrap(), port).into())
        .map(drop)
}

#[test]
fn every_capability_reads_back_and_says_if_it_leaves_the_sandbox() {
    for &capability in Capability::ALL {
        assert_eq!(capability.name().parse(), Ok(capability));
        let leaves = [
            "tools.control",
            "agent.send",
            "agent.spawn",
            "context.edit",
            "provider.register",
            "ui.keys",
        ]
        .contains(&capability.name());
        assert_eq!(capability.risk().contains("outside the sandbox"), leaves);
        assert_eq!(capability.risk_level() == Risk::LeavesSandbox, leaves);
    }
}

#[test]
fn scopes_have_one_normal_form() {
    for (written, normal) in [
        (" fs.read = ./src//lib/ \r", "fs.read=src/lib"),
        ("fs.read=a/../../b", "fs.read=../b"),
        ("fs.read=/../etc", "fs.read=/etc"),
        ("fs.read=~/", "fs.read=~"),
        ("fs.read=./~", "fs.read=./~"),
        ("fs.read=.//.env", "fs.read=./.env"),
        ("fs.read=./*.md", "fs.read=./*.md"),
        ("fs.read=./docs/*.md", "fs.read=docs/*.md"),
        ("fs.write=Mes données/a=b,c", "fs.write=Mes données/a=b,c"),
        ("exec=./check.sh", "exec=./check.sh"),
        ("env=*", "env"),
        ("net=API.Example.com.:0443", "net=api.example.com:443"),
        ("net=bücher.example", "net=xn--bcher-kva.example"),
        ("net=0x7f.1", "net=127.0.0.1"),
        ("net=::1", "net=[::1]"),
        ("net=[::ffff:10.0.0.1]:80", "net=10.0.0.1:80"),
    ] {
        assert_eq!(grant(written).to_string(), normal);
    }
}

#[test]
fn a_bad_grant_says_what_to_write() {
    for (written, advice) in [
        ("fs.raed=.", "did you mean `fs.read`?"),
        ("network", "did you mean `net`?"),
        ("tool.gate", "did you mean `tools.gate`?"),
        ("secrets", "is not offered"),
        ("ui.terminal", "is not offered"),
        ("ui=all", "takes no scope"),
        ("fs.read=", "the scope is empty"),
        ("fs.read=*.[ch", "needs its `]`"),
        ("fs.read=!*.pem", "write a deny rule"),
        ("fs.read=*/../a", "cannot follow a wildcard"),
        ("fs.read=~root", "your own home folder"),
        ("fs.read=a\x1b[2J", "`fs.read=a\\u{1b}[2J` is not a grant"),
        ("fs.read=a\u{202e}b", "no control characters"),
        ("env=A,B", "one grant for each"),
        ("env=A=1", "does not set its value"),
        ("exec=git status", "cannot restrict its arguments"),
        ("net=https://example.com", "no scheme or path"),
        ("net=ex*.com", "no scheme or path"),
        ("net=example.com:0", "from 1 to 65535"),
    ] {
        let error = written.parse::<Grant>().unwrap_err().to_string();
        assert!(error.contains(advice), "{written}: {error}");
    }
}

#[test]
fn a_grant_covers_what_is_inside_it_and_need_not_be_named() {
    for (outer, inner, covers) in [
        ("fs.read=.", "fs.read=.git/config", true),
        ("fs.read=.", "fs.read=../other", false),
        ("fs.read=..", "fs.read=../../other", false),
        ("fs.read=src", "fs.read=src2", false),
        ("fs.read=src", "fs.read=a/src", false),
        ("fs.read=*.md", "fs.read=docs/a.md", true),
        ("fs.read=*.md", "fs.read=~/a.md", false),
        ("fs.read=./*.md", "fs.read=*.md", false),
        ("fs.read=/etc/*.conf", "fs.read=/etc/a.conf", true),
        ("fs.write=*", "fs.write=.git/hooks", false),
        ("fs.read=.", "fs.write=src", false),
        ("fs.read=.", "fs.read", false),
        ("fs.write", "fs.write=.GIT/hooks", false),
        ("fs.write=.git", "fs.write=.git/hooks", true),
        ("fs.read=~", "fs.read=~/.SSH/config", false),
        ("fs.write=~/.config", "fs.write=~/.config/gcloud", false),
        ("fs.read=~/.aws", "fs.read=~/.aws/config", true),
        ("fs.read=~", "fs.read=~/.config/gh/config.yml", true),
        ("env=APP_*", "env=APP_KEY", true),
        ("net=*.example.com", "net=a.b.example.com:443", true),
        ("net=*.example.com", "net=badexample.com", false),
        ("net=example.com:443", "net=example.com", false),
        ("net", "net=localhost:80", false),
    ] {
        assert_eq!(grant(outer).covers(&grant(inner)), covers, "{outer} and {inner}");
    }
}

#[test]
fn an_extension_has_what_was_both_requested_and_granted() {
    let both = permissions(
        "ui env=APP_* exec=git model !log",
        Some("ui env=APP_KEY env=HOME exec=sh net"),
    );
    let held: Vec<_> =
        Capability::ALL.iter().filter(|it| both.has(**it)).map(|it| it.name()).collect();
    assert_eq!(held, ["flags", "session.status", "timers", "storage", "ui", "env"]);
    assert!(both.check_variable("APP_KEY").is_ok());
    let message = |result: Result<(), Denial>| result.unwrap_err().to_string();
    assert_eq!(
        message(both.check_variable("HOME")),
        "this needs `env=HOME`, which has not been granted"
    );
    assert!(message(both.check_variable("APP_URL")).contains("manifest does not request"));
    assert!(message(both.require(Capability::Model)).contains("manifest does not request"));
    assert!(message(both.require(Capability::Exec)).contains("`exec=sh`, which has not been"));
    assert!(message(both.require(Capability::Log)).contains("`log` is explicitly denied"));
}

#[test]
fn an_intersection_keeps_the_limits_of_both() {
    let both =
        permissions("ui env !env=B", None).intersect(&permissions("model env=A env=B", None));
    assert!(!both.has(Capability::Ui) && both.require(Capability::Model).is_err());
    assert_eq!(["A", "B", "C"].map(|name| both.check_variable(name).is_ok()), [true, false, false]);
}

#[test]
fn only_the_user_can_name_a_channel_or_a_private_address() {
    let wide = permissions("bus net", Some("bus=plan net=localhost"));
    assert!(wide.check_channel("plan").is_ok() && !wide.names_channel("plan"));
    assert!(reach(&wide, "http://localhost", "127.0.0.1").is_err());
    assert!(permissions("bus=plan", Some("bus")).names_channel("plan"));
    assert!(!permissions("bus=plan*", None).names_channel("plan*"));
}

#[test]
fn special_addresses_are_not_public() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.255.255 192.168.0.1 198.19.0.1 \
                   224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 \
                   2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let public =
        "11.0.0.1 100.128.0.1 172.32.0.1 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::b00:1 2600::1";
    for (addresses, is_public) in [(special, false), (public, true)] {
        for text in addresses.split_whitespace() {
            assert_eq!(address::is_public(text.parse().unwrap()), is_public, "{text}");
        }
    }
}

#[test]
fn an_address_is_judged_after_its_name() {
    for (decisions, url, address, needed) in [
        ("net", "https://a.example", "11.0.0.1", None),
        ("net=a.example:443", "http://a.example", "11.0.0.1", Some("net=a.example:80")),
        ("net=a.example", "https://a.example", "10.0.0.1", Some("net=10.0.0.1:443")),
        ("net=a.example net=10.0.0.1", "https://a.example", "::ffff:10.0.0.1", None),
        ("net net=localhost", "http://a.example", "127.0.0.1", Some("net=127.0.0.1:80")),
        ("net=localhost", "http://LOCALHOST.:81", "::1", None),
        ("net", "http://2130706433", "127.0.0.1", Some("net=127.0.0.1:80")),
        ("net=*.localhost", "http://a.localhost", "127.0.0.1", Some("net=a.localhost:80")),
        ("net !net=a.example", "http://A.example.", "11.0.0.1", Some("net=a.example:80")),
        ("net !net=11.0.0.1", "http://a.example", "11.0.0.1", Some("net=11.0.0.1:80")),
        (
            "net=127.0.0.1 !net=localhost:22",
            "http://127.0.0.1:22",
            "127.0.0.1",
            Some("net=127.0.0.1:22"),
        ),
    ] {
        let denial = reach(&permissions(decisions, None), url, address).err();
        assert_eq!(
            denial.map(|denial| denial.grant.unwrap()),
            needed.map(grant),
            "{decisions}: {url}"
        );
    }
}

#[test]
fn listening_needs_a_grant_that_names_the_loopback_port() {
    for (decisions, address, needed) in [
        ("net=localhost:3000", "[::1]:3000", None),
        ("net=127.0.0.1:3000", "127.0.0.1:3000", None),
        ("net=localhost", "127.0.0.1:0", None),
        ("net=localhost:3000", "127.0.0.1:0", Some("net=localhost")),
        ("net", "127.0.0.1:3000", Some("net=localhost:3000")),
        ("net=127.0.0.1 !net=localhost:22", "127.0.0.1:22", Some("net=127.0.0.1:22")),
    ] {
        let denial = permissions(decisions, None).check_listening(address.parse().unwrap()).err();
        assert_eq!(denial.and_then(|denial| denial.grant), needed.map(grant), "{decisions}");
    }
}

#[test]
fn a_deny_rule_matches_as_a_line_of_gitignore_does() {
    for (scope, path, depth) in [
        (".env", "a/b/.env", Some(3)),
        (".env", "a/.ENV/b", Some(2)),
        (".env", ".envrc", None),
        ("./.env", "a/.env", None),
        ("secrets/", "a/secrets/b", Some(2)),
        (".env*", "a/.env.local", Some(2)),
        ("./.env*", "a/.env.local", None),
        ("./.env*", ".env.local", Some(1)),
        ("**/secrets", "secrets/a", Some(1)),
        ("*/secrets", "a/b/secrets", None),
        ("**/a/**/b", "x/a/y/z/b", Some(5)),
        ("*/**", "a", None),
        ("id_[rd]?a", "keys/id_rsa", Some(2)),
        ("*.[^c]", "a.c", None),
        ("a[", "b/a[", Some(2)),
    ] {
        let pattern = grant(&format!("fs.read={scope}")).denied_pattern();
        let found = pattern.and_then(|pattern| pattern.depth(path.split('/')));
        assert_eq!(found, depth, "{scope} and {path}");
    }
}

#[test]
fn git_may_write_history_but_nothing_that_runs_code() {
    for inner in
        ["index.lock", "objects/ab/cd", "refs/heads/config", "ORIG_HEAD.lock", "logs/HEAD", "logs"]
    {
        assert!(toolkits::is_git_history(inner), "{inner}");
    }
    let others = "config config.lock config.worktree commondir hooks/HEAD info/attributes \
                  modules/a/config objects/info/alternates rebase-merge/git-rebase-todo index/a \
                  objects/a/.git objects/a/.vscode/HEAD info/refs/.envrc";
    for inner in others.split_whitespace() {
        assert!(!toolkits::is_git_history(inner), "{inner}");
    }
}

#[test]
fn the_smallest_grants_join_files_but_never_reach_the_home_folder() {
    let files =
        |prefix: &'static str| (1..=5).map(move |number| grant(&format!("{prefix}/{number}")));
    let used = files("fs.read=src")
        .chain(files("fs.write=~"))
        .chain(grants("log ui fs.read=src/a/b fs.write=. fs.write=.git/x"));
    let expected = "ui fs.read=src fs.write=. fs.write=.git/x fs.write=~/1 fs.write=~/2 fs.write=~/3 fs.write=~/4 fs.write=~/5";
    assert_eq!(Grant::smallest(used), grants(expected));
}

#[test]
fn an_agents_conversations_and_logs_have_to_be_named() {
    for (path, is_covered) in [("sessions/a", false), ("mcp.log", false), ("themes", true)] {
        let inner = grant(&format!("fs.read=~/.pi/agent/{path}"));
        assert_eq!(grant("fs.read=~/.pi").covers(&inner), is_covered, "{inner}");
    }
}

#[test]
fn other_spellings_of_a_name_fold_together() {
    for (left, right) in
        [(".GIT", ".git"), (".g\u{200c}it", ".git"), (".ſſh", ".ssh"), ("Cafe\u{301}", "café")]
    {
        assert_eq!(launch_points::fold(left), launch_points::fold(right));
    }
}

fn any_grant() -> impl Strategy<Value = Grant> {
    let text =
        r"(fs\.read|fs\.write|exec|env|net)=(a|b|\.|\.\.|/|/|~|\*|:|1|\.git|\[::1\]| |é){1,6}";
    text.prop_filter_map("not a grant", |text| text.parse().ok())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_grant_reads_back_as_it_is_shown(grant in any_grant()) {
        prop_assert_eq!(grant.to_string().parse(), Ok(grant.clone()));
        prop_assert!(grant.covers(&grant));
    }

    #[test]
    fn the_smallest_grants_cover_every_use(used in prop::collection::vec(any_grant(), 0..20)) {
        let smallest = Grant::smallest(used.clone());
        for grant in &used {
            prop_assert!(smallest.iter().any(|kept| kept.covers(grant)), "{grant} in {smallest:?}");
        }
    }
}
