import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { calledBack, eventsOf, outcomes, pick } from "./helpers.js";

const FAILING = "echo out; echo err >&2; exit 3";
const ending = (result) => pick(result, "status signal stdout stderr error");
const failure = (error) => pick(error, "message code status signal killed cmd stdout stderr");

export default {
  "spawnSync gives output and status": () => [
    ending(spawnSync("sh", ["-c", FAILING])),
    ending(spawnSync("cat", { input: "é in", encoding: "utf8" })),
    ending(spawnSync("sh", ["-c", "kill -KILL $$"], { stdio: "ignore" })),
    ending(spawnSync("echo $((1 + 2))", { shell: true, encoding: "utf8" })),
    pick(spawnSync("no-such-program", ["a"]).error, "message code syscall path spawnargs"),
  ],
  "execSync and execFileSync give output or throw": () =>
    outcomes(
      [
        () => execSync("printf 'a b' | tr a-z A-Z"),
        () => execFileSync("printf", ["%s|", "a b", "$HOME", 7], { encoding: "utf8" }),
        () => execSync(FAILING, { encoding: "utf8", stdio: "pipe" }),
        () => execFileSync("sh", ["-c", "exit 1"]),
        () => execFileSync("sleep", ["30"], { timeout: 50 }),
        () => spawnSync("head", ["-c", "5000", "/dev/zero"], { maxBuffer: 10 }).error.code,
      ],
      failure,
    ),
  "a plain command means what it does to a shell": () =>
    outcomes(
      [
        `basename  'a b'/"c 'd"e`,
        "cat ''",
        "WORD=x env",
        "cd /",
        "no-such-program --flag",
        "ls lin*",
        "cat link # note",
      ].map(
        (command) => () =>
          execSync(command, { encoding: "utf8", stdio: "pipe" }).replace(/.*^(WORD=x)$.*/ms, "$1"),
      ),
      (error) => error.status,
    ),
  "a child has its folder and variables"() {
    fs.mkdirSync("elsewhere");
    process.env.SET_HERE = "set";
    const script = 'echo "$(pwd -P) $GRANTED $SET_HERE $EXTRA"';
    return [{}, { cwd: "elsewhere", env: { ...process.env, EXTRA: 1 } }].map((options) =>
      String(execSync(script, options)),
    );
  },
  async "spawn streams both ways"() {
    const child = spawn("sh", ["-c", 'read line; echo "got $line"; cat >&2; exit 4']);
    const events = eventsOf(child, "spawn exit close");
    child.stdin.write("one\n");
    const [first] = await once(child.stdout.setEncoding("utf8"), "data");
    child.stdin.end("rest");
    return [
      first,
      await text(child.stderr),
      await events,
      pick(child, "exitCode signalCode killed spawnfile"),
      typeof child.pid,
      child.stderr.unref().ref() === child.stderr,
    ];
  },
  async "a large output waits for its reader and arrives whole"() {
    const child = spawn("head", ["-c", "1000000", "/dev/zero"]);
    await new Promise((resolve) => setTimeout(resolve, 50));
    let size = 0;
    for await (const chunk of child.stdout) size += chunk.length;
    return size;
  },
  async "one child is piped into another"() {
    const [first, second] = [spawn("printf", ["b\\na\\n"]), spawn("sort")];
    first.stdout.pipe(second.stdin);
    return text(second.stdout);
  },
  async "output may be ignored, unread or sent to a file"() {
    const child = spawn("sh", ["-c", FAILING], { stdio: ["ignore", fs.openSync("child.log", "w"), "pipe"] });
    return [await once(child, "close"), child.stdin, child.stdout, fs.readFileSync("child.log", "utf8")];
  },
  async "a descriptor may be closed as soon as the child has it"() {
    const log = fs.openSync("child.log", "w");
    const child = spawn("sh", ["-c", "echo out"], { stdio: ["ignore", log, log] });
    fs.closeSync(log);
    return [await once(child, "close"), fs.readFileSync("child.log", "utf8")];
  },
  async "a program that is not there gives an error event"() {
    const child = spawn("no-such-program");
    return [child.pid, await eventsOf(child, "spawn exit error close"), child.exitCode];
  },
  async "a child is ended by kill, a timeout or a signal"() {
    const controller = new AbortController();
    const children = [{}, {}, { timeout: 20, killSignal: "SIGINT" }, { signal: controller.signal }].map(
      (options) => spawn("sleep", ["30"], options),
    );
    const endings = children.map((child) => calledBack((done) => child.on("close", done)));
    const aborted = once(children[3], "error");
    const answers = [
      process.kill(children[0].pid, 0),
      children[0].kill(),
      process.kill(children[1].pid, "SIGKILL"),
    ];
    controller.abort();
    return [
      answers,
      await Promise.all(endings),
      await aborted,
      children.map((child) => child.killed),
      await outcomes([
        () => children[0].kill(),
        () => process.kill(children[0].pid, 0),
        () => children[0].kill("SIGNOPE"),
      ]),
    ];
  },
  "exec and execFile call back, or are promisified": () =>
    outcomes(
      [
        () => calledBack((done) => exec("echo é", done)),
        () => calledBack((done) => execFile("echo", ["x"], { encoding: "buffer" }, done)),
        () => calledBack((done) => execFile("no-such-program", done)),
        () => promisify(execFile)("echo", ["fine"]),
        () => promisify(exec)(FAILING),
        () => promisify(execFile)("sleep", ["30"], { timeout: 20 }),
        () => promisify(execFile)("printf", ["0123456789"], { maxBuffer: 4 }),
      ],
      failure,
    ),
  "bad arguments are refused with Node's codes": () =>
    outcomes([
      () => spawn(),
      () => spawn(""),
      () => spawnSync("echo", ["a\0"]),
      () => execSync(5),
      () => spawn("cat", { stdio: "loud" }),
    ]),
};
