// Descriptors, handles, streams and watching.

import { once } from "node:events";
import fs from "node:fs";
import promises from "node:fs/promises";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { eventsOf, outcomes } from "./helpers.js";

export default {
  "a descriptor keeps its position"() {
    const fd = fs.openSync("seek", "w+");
    const buffer = Buffer.alloc(6);
    const counts = [
      fs.writeSync(fd, "hello "),
      fs.writeSync(fd, Buffer.from("[world]"), 1, 5),
      fs.writeSync(fd, "J", 0),
      fs.writeSync(fd, "!"),
      fs.readSync(fd, buffer, 1, 4, 0),
      fs.readSync(fd, buffer, { offset: 5, position: 6n }),
      fs.readSync(fd, buffer),
    ];
    fs.fsyncSync(fd);
    fs.fchmodSync(fd, 0o640);
    fs.ftruncateSync(fd, 9);
    const { size, mode } = fs.fstatSync(fd);
    fs.closeSync(fd);
    return [counts, buffer, size, mode, fs.readFileSync("seek", "utf8")];
  },
  "flags decide what a descriptor may do"() {
    const { O_CREAT, O_EXCL, O_NOFOLLOW, O_RDONLY, O_WRONLY } = fs.constants;
    fs.writeFileSync("flagged", "start");
    return outcomes([
      () => fs.writeSync(fs.openSync("flagged", "r"), "x"),
      () => fs.readSync(fs.openSync("flagged", "a"), Buffer.alloc(1)),
      () => fs.writeFileSync(fs.openSync("flagged", "a"), "+end"),
      () => fs.writeFileSync("flagged", "S", { flag: "r+" }),
      () => fs.openSync("flagged", O_WRONLY | O_CREAT | O_EXCL),
      () => fs.openSync("link", O_RDONLY | O_NOFOLLOW),
      () => fs.readSync(fs.openSync("flagged"), Buffer.alloc(1), 0, 2),
      () => fs.fsyncSync(fs.openSync(".", "r")),
      () => fs.readFileSync(fs.openSync("flagged"), "utf8"),
      () => fs.closeSync(fs.openSync("flagged", "w")) ?? fs.statSync("flagged").size,
    ]);
  },
  "an open file follows a rename"() {
    const fd = fs.openSync("draft", "wx");
    fs.renameSync("draft", "final");
    fs.writeSync(fd, "after");
    fs.closeSync(fd);
    return [fs.existsSync("draft"), fs.readFileSync("final", "utf8")];
  },
  "an open file outlives its name"() {
    const fd = fs.openSync("unlinked", "w+");
    fs.unlinkSync("unlinked");
    fs.writeFileSync("unlinked", "another");
    fs.writeSync(fd, "still here");
    const buffer = Buffer.alloc(10);
    fs.readSync(fd, buffer, 0, 10, 0);
    fs.fdatasyncSync(fd);
    return [String(buffer), fs.fstatSync(fd).nlink, fs.readFileSync("unlinked", "utf8")];
  },
  "descriptors see a whole-file write, and go on after it"() {
    const appending = fs.openSync("rewritten", "a");
    const reading = fs.openSync("rewritten", "r");
    fs.writeSync(appending, "old");
    fs.writeFileSync("rewritten", "new", { flush: true });
    fs.writeSync(appending, " and more");
    return [fs.readFileSync(reading, "utf8"), fs.readFileSync("rewritten", "utf8")];
  },
  "stats tell one file from another"() {
    fs.writeFileSync("distinct", "");
    const [target, link, other] = ["target", "link", "distinct"].map((file) => fs.statSync(file));
    const { dev, uid, gid, nlink } = target;
    return [target.ino === link.ino, target.ino === other.ino, dev, uid, gid, nlink];
  },
  async "a handle reads, writes and closes"() {
    const handle = await promises.open("handle", "w+");
    return outcomes([
      async () => ({ ...(await handle.write("one\n")) }),
      () => handle.writeFile("two\n"),
      async () => ({ ...(await handle.read(Buffer.alloc(3), 0, 3, 4)) }),
      async () => ({ ...(await handle.read({ buffer: Buffer.alloc(2), position: 0 })) }),
      async () => ({ ...(await promisify(fs.read)(handle.fd, Buffer.alloc(1), 0, 1, 1)) }),
      async () => (await handle.stat()).size,
      () => handle.sync(),
      () => handle.close(),
      () => handle.close(),
      () => handle.stat(),
      async () => Array.fromAsync((await promises.open("handle")).readLines()),
    ]);
  },
  async "streams write, and read a range"() {
    const writer = fs.createWriteStream("streamed");
    writer.write("0123");
    const written = await eventsOf(writer.end("456789"), "open ready finish close");
    const reader = fs.createReadStream("streamed", { start: 2, end: 8, highWaterMark: 3, encoding: "utf8" });
    const [read, chunks] = await Promise.all([
      eventsOf(reader, "open ready end close"),
      Array.fromAsync(reader.iterator()),
    ]);
    await pipeline(fs.createReadStream("streamed"), fs.createWriteStream("streamed.copy", { flags: "a" }));
    return [written, writer.bytesWritten, read, chunks.join(""), fs.readFileSync("streamed.copy", "utf8")];
  },
  async "a stream class is extended by calling it"() {
    function Old(...args) {
      fs.ReadStream.apply(this, args);
    }
    Object.setPrototypeOf(Old.prototype, fs.ReadStream.prototype);
    return [
      await Array.fromAsync(new Old("target", "utf8")),
      fs.createReadStream("target").destroy() instanceof fs.ReadStream,
    ];
  },
  "a stream that cannot open says so": async () => [
    await eventsOf(fs.createReadStream("absent"), "open error close"),
    await eventsOf(fs.createWriteStream("absent/file").end("x"), "finish error close"),
  ],
  async "a long file is read by line"() {
    fs.writeFileSync("lines", `\ufefffirst\r\n\r\n${"é line\n".repeat(3000)}last`);
    const lines = await Array.fromAsync(
      createInterface({ input: fs.createReadStream("lines", { highWaterMark: 5001 }), crlfDelay: Infinity }),
    );
    return [lines.length, [...new Set(lines)]];
  },
  async "watch tells of a change, a new file and a missing one"() {
    fs.mkdirSync("watched");
    fs.writeFileSync("watched/old", "");
    const heard = async (target, name, change) => {
      const watcher = fs.watch(target);
      // Some systems take a moment to start watching, so the change is made until it is heard.
      const timer = setInterval(change, 50);
      const [, file] = await new Promise((resolve) =>
        watcher.on("change", (...args) => args[1] === name && resolve(args)),
      );
      clearInterval(timer);
      watcher.close();
      await once(watcher, "close");
      return file;
    };
    return outcomes([
      () => heard("watched/old", "old", () => fs.appendFileSync("watched/old", "x")),
      () => heard("watched", "new", () => fs.appendFileSync("watched/new", "x")),
      () => fs.watch("absent"),
    ]);
  },
  async "watchFile gives both states"() {
    fs.writeFileSync("polled", "");
    const timer = setInterval(() => fs.appendFileSync("polled", "x"), 50);
    const [current, previous] = await new Promise((resolve) =>
      fs.watchFile("polled", { interval: 20 }, (...args) => resolve(args)),
    );
    clearInterval(timer);
    fs.unwatchFile("polled");
    return current.mtimeMs > previous.mtimeMs || current.size > previous.size;
  },
};
