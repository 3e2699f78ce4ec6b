import dns from "node:dns";
import { once } from "node:events";
import { existsSync } from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { calledBack, eventsOf, outcomes, pick } from "./helpers.js";
import { serving } from "./serving.js";

export default {
  "a connection carries bytes both ways, and ends in order": () =>
    serving(
      net.createServer((socket) => socket.pipe(socket)),
      async (port) => {
        const socket = net.connect(port, "127.0.0.1");
        const before = pick(socket, "connecting pending readyState");
        const events = eventsOf(socket, "connect ready finish end close");
        const ends = once(socket, "connect").then(() => [
          socket.remotePort === port,
          socket.address().family,
        ]);
        socket.write("early ");
        const echo = await text(socket.end("x".repeat(3_000_000)));
        const after = pick(socket, "bytesRead bytesWritten readyState");
        return [before, await ends, echo.slice(0, 8), echo.length, await events, after];
      },
    ),
  async "what is written just before destroy still arrives"() {
    const server = net.createServer((socket) => {
      socket.write("one ");
      socket.write("two");
      socket.destroy();
    });
    return serving(server, (port) => text(net.createConnection({ port, host: "127.0.0.1" })));
  },
  "a half-open server answers after the client's end": () =>
    serving(
      net.createServer({ allowHalfOpen: true }, (socket) =>
        socket.resume().on("end", () => socket.end("bye")),
      ),
      (port) => text(net.connect(port).end("hello")),
    ),
  "a silence is told, and ends nothing": () =>
    serving(net.createServer(), async (port) => {
      const socket = net.connect({ port, host: "127.0.0.1" });
      await once(socket, "connect");
      await once(socket.setTimeout(10), "timeout");
      return [socket.readyState, await once(socket.destroy(), "close")];
    }),
  async "a Unix socket serves until it is closed"() {
    const path = `${tmpdir()}/${Math.random().toString(36).slice(2)}.sock`;
    const server = net.createServer((socket) => socket.end("hello"));
    await once(server.listen(path), "listening");
    const [taken] = await once(net.createServer().listen(path), "error");
    const seen = [server.address() === path, existsSync(path), taken, await text(net.connect(path))];
    await once(server.close(), "close");
    const [missing] = await once(net.connect(path), "error");
    return [seen, existsSync(path), missing, missing.syscall, await calledBack((done) => server.close(done))];
  },
  "bad arguments fail as in Node": () =>
    outcomes([
      () => net.connect({ port: 70_000 }),
      () => net.connect({}),
      () => net.createServer().listen(-1),
    ]),
  "a block list holds addresses, ranges and subnets"() {
    const list = new net.BlockList();
    list.addAddress("192.0.2.1");
    list.addRange("192.0.2.10", "192.0.2.20");
    list.addSubnet("10.1.2.3", 8);
    list.addSubnet("fe80::", 10, "ipv6");
    const checks = [["192.0.2.1"], ["192.0.2.2"], ["192.0.2.20"], ["10.255.0.1"], ["11.0.0.0"], ["name"]];
    const sixes = ["::ffff:10.0.0.1", "febf::1", "fec0::1"].map((address) => [address, "ipv6"]);
    return outcomes([
      () => list.rules,
      () => [...checks, ...sixes].map((each) => list.check(...each)),
      () => list.addAddress("x"),
    ]);
  },
  "a lookup has Node's forms": () =>
    outcomes([
      () => calledBack((done) => dns.lookup("localhost", 4, done)),
      () => promisify(dns.lookup)("127.0.0.1"),
      () => dns.promises.lookup("::1", { all: true, verbatim: true }),
      () => dns.lookup("localhost", 5, () => {}),
    ]),
};
