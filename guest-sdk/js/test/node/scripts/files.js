import fs from "node:fs";
import promises from "node:fs/promises";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { calledBack, inFull, outcomes, pick } from "./helpers.js";

const modeOf = (file) => (fs.statSync(file).mode & 0o777).toString(8);

function tree(root) {
  fs.mkdirSync(`${root}/inner/deep`, { recursive: true });
  for (const file of ["a.txt", "inner/b.txt", "inner/deep/c.md"]) fs.writeFileSync(`${root}/${file}`, file);
  return root;
}

const listing = (root) => fs.readdirSync(root, { recursive: true }).sort();

export default {
  "text and bytes are written, appended and read"() {
    fs.writeFileSync("notes", "\ufeffé😀\r\n");
    fs.appendFileSync("notes", Buffer.from("..more..").subarray(2, 6));
    fs.appendFileSync("notes", "00ff", "hex");
    fs.writeFileSync("notes", new Uint16Array([0x4241]), { flag: "a" });
    return [undefined, "utf8", "latin1", { encoding: "base64" }, { encoding: null }].map((how) =>
      fs.readFileSync("notes", how),
    );
  },
  "a file larger than one call to the host is written and copied whole"() {
    const bytes = Buffer.alloc(9_000_000, 7);
    bytes[8_999_999] = 9;
    fs.writeFileSync("large", bytes);
    fs.copyFileSync("large", "larger");
    const copy = fs.readFileSync("larger");
    return [copy.length, copy[4_194_304], copy.at(-1)];
  },
  "a path may be a URL or a Buffer"() {
    fs.writeFileSync(pathToFileURL("with space#.txt"), "found");
    return fs.readFileSync(Buffer.from("with space#.txt"), "utf8");
  },
  "failures have Node's code, wording and fields"() {
    tree("faults");
    const works = [
      () => fs.readFileSync("absent"),
      () => fs.readFileSync("faults"),
      () => fs.readFileSync("faults/a.txt/below"),
      () => fs.writeFileSync("absent/file", ""),
      () => fs.writeFileSync("faults", ""),
      () => fs.writeFileSync("faults/a.txt", "", { flag: "wx" }),
      () => fs.statSync("absent"),
      () => fs.lstatSync("absent"),
      () => fs.accessSync("absent"),
      () => fs.readdirSync("absent"),
      () => fs.readdirSync("faults/a.txt"),
      () => fs.mkdirSync("faults"),
      () => fs.mkdirSync("absent/below"),
      () => fs.mkdirSync("faults/a.txt", { recursive: true }),
      () => fs.rmdirSync("faults"),
      () => fs.rmdirSync("faults/a.txt"),
      () => fs.unlinkSync("absent"),
      () => fs.renameSync("absent", "other"),
      () => fs.copyFileSync("absent", "other"),
      () => fs.copyFileSync("faults/a.txt", "faults/inner/b.txt", fs.constants.COPYFILE_EXCL),
      () => fs.chmodSync("absent", 0o600),
      () => fs.readlinkSync("faults/a.txt"),
      () => fs.openSync("absent", "r+"),
      () => fs.closeSync(987_654),
      () => promises.readFile("absent"),
      () => promises.realpath("absent"),
    ];
    return outcomes(works, inFull);
  },
  "bad arguments are refused with Node's codes": () =>
    outcomes([
      () => fs.readFileSync(undefined),
      () => fs.readFileSync("a\0b"),
      () => fs.readFileSync(""),
      () => fs.writeFileSync("object", {}),
      () => fs.openSync("flags", "q"),
      () => fs.chmodSync("notes", "rw"),
      () => fs.readFile("notes"),
      () => fs.readFileSync(new URL("data:,x")),
      () => fs.rmSync(tree("kept")),
      () => fs.rmSync("absent"),
      () => fs.realpathSync("absent"),
      () => [undefined, "", "absent", "object", "kept"].map((each) => fs.existsSync(each)),
    ]),
  "folders are made and listed"() {
    const made = [
      fs.mkdirSync(path.resolve("made/a/b"), { recursive: true }),
      fs.mkdirSync("made/a", { recursive: true }),
      fs.mkdirSync("made/c"),
    ];
    const describe = (entry) => [entry.parentPath, entry.name, entry.isFile(), entry.isDirectory()].join();
    const typed = fs.readdirSync(tree("listed"), { withFileTypes: true, recursive: true }).map(describe);
    return [
      made,
      fs.readdirSync("listed"),
      listing("listed"),
      typed.sort(),
      fs.readdirSync("listed", "buffer"),
    ];
  },
  "a folder is iterated": async () =>
    (await Array.fromAsync(await promises.opendir(tree("opened")), ({ name }) => name)).sort(),
  "a temporary folder is new and private"() {
    const [first, second] = [fs.mkdtempSync("scratch-"), fs.mkdtempSync("scratch-")];
    return [/^scratch-\w{6}$/.test(first), first === second, modeOf(first)];
  },
  "stat tells kind, size and time"() {
    const stats = fs.statSync(`${tree("facts")}/a.txt`);
    return [
      [stats.isFile(), stats.isDirectory(), fs.statSync("facts").isDirectory(), stats instanceof fs.Stats],
      [stats.size, stats.mode & fs.constants.S_IFMT, Math.abs(Date.now() - stats.mtime.getTime()) < 600_000],
      fs.statSync("absent", { throwIfNoEntry: false }),
      pick(fs.statSync("facts/a.txt", { bigint: true }), "size"),
    ];
  },
  "links are followed, or not": () => [
    [fs.statSync("link").isFile(), fs.lstatSync("link").isSymbolicLink(), fs.readlinkSync("link")],
    [fs.realpathSync("link"), fs.realpathSync.native("."), fs.readFileSync("link", "utf8")],
    [fs.existsSync("dangling"), fs.lstatSync("dangling").isSymbolicLink()],
  ],
  "a mode applies to a new file only"() {
    fs.writeFileSync("secret", "one", { mode: 0o600 });
    fs.writeFileSync("secret", "2", { mode: 0o644 });
    fs.writeFileSync("frozen", "kept", { mode: 0o444 });
    fs.mkdirSync("private/inner", { recursive: true, mode: 0o700 });
    fs.writeFileSync("program", "");
    fs.chmodSync("program", "755");
    fs.copyFileSync("program", "copied");
    return [
      ["secret", "frozen", "private", "private/inner", "copied"].map(modeOf),
      fs.readFileSync("secret"),
      fs.readFileSync("frozen"),
    ];
  },
  "access answers for each use and changes nothing"() {
    const { R_OK, W_OK, X_OK } = fs.constants;
    const file = `${tree("checked")}/a.txt`;
    const { mtimeMs } = fs.statSync(file);
    return outcomes([
      () => fs.accessSync(file, R_OK | W_OK),
      () => fs.accessSync(file, X_OK),
      () => promises.access("checked", R_OK | W_OK | X_OK),
      () => fs.statSync(file).mtimeMs === mtimeMs,
    ]);
  },
  "trees are copied, moved and removed": () =>
    outcomes([
      () =>
        fs.cpSync(tree("source"), "copy/of", { recursive: true, filter: (from) => !from.endsWith(".md") }),
      () =>
        promises.cp("source", "copy/later", {
          recursive: true,
          filter: async (from) => !from.endsWith("inner"),
        }),
      () => promises.cp("source", "copy/flat"),
      () => promises.cp("source", "source/inner/self", { recursive: true }),
      () => fs.copyFileSync("source/a.txt", "source/../source/a.txt"),
      () => fs.renameSync("source/a.txt", "copy/of/inner/b.txt"),
      () => fs.rmSync("source", { recursive: true }),
      () => fs.rmSync("source", { force: true }),
      () => [fs.existsSync("source"), listing("copy"), fs.readFileSync("copy/of/inner/b.txt", "utf8")],
    ]),
  "callbacks come later, with an error or a result"() {
    const order = [];
    const written = calledBack((done) => fs.writeFile("later", "text", done)).then(
      (args) => order.push("written") && args,
    );
    order.push("called");
    return outcomes([
      () => written,
      () => calledBack((done) => fs.readFile("later", "utf8", done)),
      () => calledBack((done) => fs.readFile("absent", done)),
      () => calledBack((done) => fs.exists("later", done)),
      () => order,
    ]);
  },
  "promises take pieces and signals": () =>
    outcomes([
      () => promises.writeFile("pieces", ["a", Buffer.from("b")]),
      () => promises.appendFile("pieces", "cd"),
      () => promises.truncate("pieces", 3),
      () => promises.writeFile("pieces", "lost", { signal: AbortSignal.abort() }),
      () => fs.promises.readFile("pieces", "utf8"),
    ]),
};
