//! Which hosts a child reaches, and where it listens.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;

use carrel_host::Limit;

use super::super::office::{Authority, Relay};
use super::*;

async fn server() -> Server {
    Server::start(|_| Reply::text(200, "arrived")).await
}

/// Directly, as a plain request to the proxy, and through a tunnel.
const WAYS: [&str; 3] = ["curl -sf", "curl -sf --noproxy ''", "curl -sfp --noproxy ''"];

#[tokio::test]
async fn a_child_reaches_the_granted_host_and_no_other_on_that_port() {
    let granted = server().await;
    let port = granted.port;
    let other = TcpListener::bind(("127.0.0.2", port)).unwrap();
    other.set_nonblocking(true).unwrap();
    let fixture = Machine::new().allowing(&["exec=sh", &format!("net=localhost:{port}")]).await;
    for curl in WAYS {
        assert_eq!(printed(&fixture, &format!("{curl} localhost:{port}/a?b")).await, "arrived");
        assert!(!succeeds(&fixture, &format!("{curl} -m 5 127.0.0.2:{port}")).await, "{curl}");
    }
    assert!(other.accept().is_err());
    assert_eq!(denials(&fixture), [format!("net=127.0.0.2:{port}")]);
    for request in granted.requests() {
        assert_eq!((&*request.path, request.header("proxy-authorization")), ("/a?b", None));
    }
}

#[tokio::test]
async fn a_bare_grant_gives_a_child_no_private_address() {
    let server = server().await;
    let fixture = Machine::new().allowing(&["exec=sh", "net"]).await;
    for curl in WAYS {
        assert!(!succeeds(&fixture, &format!("{curl} {}", server.url("/"))).await, "{curl}");
    }
    assert_eq!((server.connections(), denials(&fixture)), (0, vec![server.grant()]));
}

#[tokio::test]
async fn a_child_goes_through_the_users_proxy_without_learning_its_password() {
    let server = server().await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "app.localhost", server.port).await;
    let proxy = Relay::proxy(200, front.port).await;
    let address = format!("http://user:hush@127.0.0.1:{}", proxy.port);
    let machine = Machine::new().file("../home/office.pem", &authority.pem());
    let bundle = machine.home().join("office.pem").display().to_string();
    let machine = machine.variables(&[("HTTPS_PROXY", &address), ("CURL_CA_BUNDLE", &bundle)]);
    let fixture =
        machine.allowing(&["exec=sh", &format!("net=app.localhost:{}", front.port)]).await;
    let script =
        format!("curl -sS --noproxy '' https://app.localhost:{} && ! env | grep hush", front.port);
    assert_eq!(printed(&fixture, &script).await, "arrived");
    assert_contains(proxy.asked().concat(), "CONNECT app.localhost:");
}

#[tokio::test]
async fn the_proxy_serves_nobody_without_the_childs_password() {
    let server = server().await;
    let fixture = Machine::new().allowing(&["exec=sh", &server.grant()]).await;
    let script = format!(
        "curl -s -w '%{{http_code}}' --noproxy '' -x \"${{http_proxy#*@}}\" {}",
        server.url("/")
    );
    assert_eq!((&*printed(&fixture, &script).await, server.connections()), ("407", 0));
}

#[tokio::test]
async fn a_server_for_any_address_listens_on_loopback_alone() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let fixture =
        Machine::new().allowing(&["exec=python3", &format!("net=localhost:{port}")]).await;
    let script = format!(
        "import os, socket\nprobe = socket.socket(); probe.bind(('', {port})); probe.close()\n\
         server = socket.create_server(('', {port})); os.write(1, server.getsockname()[0].encode())\n\
         server.accept()[0].sendall(b'page')"
    );
    let child = fixture.ok(json!(["programs.spawn", python(&script)])).await;
    assert_eq!(fixture.ok(json!(["programs.next-event", child])).await["out"], "127.0.0.1");
    let mut page = String::new();
    TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_string(&mut page).unwrap();
    assert_eq!(page, "page");
}

#[tokio::test]
async fn no_other_kind_of_socket_or_call_reaches_a_port() {
    let granted = server().await;
    let other = server().await;
    let fixture = Machine::new().allowing(&["exec=python3", &granted.grant()]).await;
    let allowed = format!("('127.0.0.1', {})", granted.port);
    let refused = format!("('127.0.0.1', {})", other.port);
    let unsupported = ["ENOTSUP", "EOPNOTSUPP"].as_slice();
    let cases: [(&str, &[&str]); 14] = [
        (&format!("socket(AF_INET, SOCK_STREAM, IPPROTO_TCP).connect({allowed})"), &["ok"]),
        (&format!("socket().connect({refused})"), &["EACCES"]),
        (&format!("socket().connect(('0.0.0.0', {}))", other.port), &["EACCES"]),
        ("socket(AF_INET, SOCK_DGRAM)", &["EACCES"]),
        ("socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK)", &["EPERM"]),
        // Multipath TCP.
        (&format!("socket(AF_INET, SOCK_STREAM, 262).connect({refused})"), &["EACCES"]),
        ("socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 262)", &["EACCES"]),
        ("socket(AF_INET, SOCK_SEQPACKET, IPPROTO_SCTP)", &["EACCES"]),
        ("socket(AF_NETLINK, SOCK_RAW)", &["EACCES"]),
        ("socketpair(AF_UNIX, SOCK_DGRAM)", &["EACCES"]),
        (&format!("socket().sendto(b'x', MSG_FASTOPEN, {refused})"), unsupported),
        (&format!("socket().sendmsg([b'x'], [], MSG_FASTOPEN, {refused})"), unsupported),
        ("s = socket(); s.bind(('127.0.0.1', 0)); s.listen()", &["EACCES"]),
        ("socket().listen()", &["EACCES"]),
    ];
    for (statement, expected) in cases {
        let outcome = attempt(&fixture, statement).await;
        assert!(expected.contains(&outcome.as_str()), "{statement} gave {outcome}");
    }
    assert_eq!(other.connections(), 0);
    assert_contains(fixture.agent.refusals().concat(), "no UDP and no name server");
}

#[tokio::test]
async fn a_unix_socket_must_be_the_childs_own_or_granted_by_name() {
    let machine = Machine::new();
    let _services = ["named", "other"].map(|name| UnixListener::bind(machine.path(name)).unwrap());
    let fixture = machine.allowing(&["exec=python3", "fs.write=.", "fs.write=named"]).await;
    let serve = |path| {
        format!("s = socket(AF_UNIX); s.bind({path}); s.listen(); socket(AF_UNIX).connect({path})")
    };
    for (statement, expected) in [
        (&*serve("os.environ['TMPDIR'] + '/s'"), "ok"),
        (&serve("'own'"), "ok"),
        ("socketpair()", "ok"),
        ("socket(AF_UNIX).connect('named')", "ok"),
        ("socket(AF_UNIX).connect('other')", "EACCES"),
        ("socket(AF_UNIX).connect('missing')", "ENOENT"),
        ("socket(AF_UNIX).bind('\\0abstract')", "EPERM"),
    ] {
        assert_eq!(attempt(&fixture, statement).await, expected, "{statement}");
    }
    assert_eq!(denials(&fixture), ["fs.write=other"]);
}

#[tokio::test]
async fn a_services_socket_cannot_be_moved_to_where_it_could_be_reached() {
    let machine = Machine::new();
    let _service = UnixListener::bind(machine.path("service")).unwrap();
    let grants = ["exec=python3", "fs.read=.", "fs.write=.", "fs.write=named"];
    let fixture = machine.allowing(&grants).await;
    for call in ["os.link", "os.rename"] {
        for (place, expected) in [("os.environ['TMPDIR'] + '/s'", "EXDEV"), ("'named'", "EACCES")] {
            let statement = format!("{call}('service', {place})");
            assert_eq!(attempt(&fixture, &statement).await, expected, "{statement}");
        }
    }
    let temporary =
        printed_by_python(&fixture, "import os; print(os.environ['TMPDIR'] + '/s')").await;
    let moves = json!([
        [["files.rename", "service", temporary], "failed EXDEV"],
        [["files.rename", "service", "named"], "denied fs.write=service"],
    ]);
    expect(&fixture, moves).await;
}

#[tokio::test]
async fn no_option_sends_a_packet_by_way_of_another_host() {
    let fixture = Machine::new().allowing(&["exec=python3"]).await;
    // The filter sees these before the kernel looks for the socket.
    for (level, name, expected) in [
        (libc::IPPROTO_IP, libc::IP_OPTIONS, "EPERM"),
        (libc::IPPROTO_IPV6, libc::IPV6_RTHDR, "EPERM"),
        (libc::IPPROTO_IPV6, libc::IPV6_2292PKTOPTIONS, "EPERM"),
        (libc::IPPROTO_TCP, libc::TCP_KEEPIDLE, "EBADF"),
    ] {
        let statement = format!("call({}, -1, {level}, {name}, 0, 0)", libc::SYS_setsockopt);
        assert_eq!(attempt(&fixture, &statement).await, expected, "{statement}");
    }
}

#[tokio::test]
async fn any_loopback_port_is_judged_only_when_the_child_listens() {
    let fixture = Machine::new().allowing(&["exec=python3"]).await;
    let bind = "s = socket(); s.bind(('127.0.0.1', 0))";
    assert_eq!(attempt(&fixture, bind).await, "ok");
    assert_eq!(denials(&fixture), [""; 0]);
    let listen = format!("{bind}; s.listen()");
    assert_eq!(attempt(&fixture, &listen).await, "EACCES");
    assert_eq!(denials(&fixture), ["net=localhost"]);
    let fixture = Machine::new().allowing(&["exec=python3", "net=localhost"]).await;
    assert_eq!(attempt(&fixture, &listen).await, "ok");
}

#[tokio::test]
async fn the_proxy_takes_only_so_many_idle_connections_from_a_child() {
    let probe = Probe::new().allow(["exec=python3"]).limit(Limit::Requests, 1);
    let script = "import os, select, socket
proxy = ('127.0.0.1', int(os.environ['http_proxy'].rsplit(':')[-1]))
*idle, last = [socket.create_connection(proxy) for _ in range(40)]
last.sendall(b'GET / HTTP/1.1\\r\\n\\r\\n')
waiting = select.select([last], [], [], 0.3)[0]
for connection in idle: connection.close()
print(waiting, last.recv(12))";
    let fixture = Machine::new().open(probe).await;
    assert_eq!(printed_by_python(&fixture, script).await, "[] b'HTTP/1.1 407'");
}
