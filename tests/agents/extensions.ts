// The extensions that the tests run, each as an entry of the configuration.

import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";

const CHECKOUT = resolve(import.meta.dirname, "../..");
const TARGET = resolve(CHECKOUT, process.env.CARGO_TARGET_DIR ?? "target");
const PI = join(CHECKOUT, "guest-sdk/js/node_modules/@earendil-works/pi-coding-agent");

export const CARREL = process.env.CARREL_BIN ?? join(TARGET, "debug/carrel");
export const CACHE = process.env.CARREL_CACHE_DIR ?? join(TARGET, "test-cache");

const fixture = (name: string) => join(import.meta.dirname, "fixtures", name);
const built = (name: string) => join(TARGET, "agents", `${name}.wasm`);

export const EXTENSIONS = {
  "permission-gate": {
    source: join(PI, "examples/extensions/permission-gate.ts"),
    allow: ["tools.gate", "ui"],
  },
  "protected-paths": {
    source: join(PI, "examples/extensions/protected-paths.ts"),
    allow: ["tools.gate", "ui"],
  },
  redactor: {
    source: join(TARGET, "guests/wasm32-wasip2/release/secret_redactor.wasm"),
    allow: ["session.read", "context.edit", "ui"],
  },
  counter: { source: built("counter"), allow: ["tools.register", "tools.gate"] },
  conformance: { source: fixture("conformance.ts"), allow: ["tools.register", "ui"] },
  subject: {
    source: fixture("subject.ts"),
    allow: [
      ...["tools.register", "tools.gate", "tools.control", "ui"],
      ...["session.read", "session.write", "context.edit", "agent.send"],
    ],
  },
};

export type Name = keyof typeof EXTENSIONS;

/** Builds and compiles them, which may need the network. The tests then find them in the cache. */
function prepare(names: string[]) {
  const env = { ...process.env, CARREL_CACHE_DIR: CACHE };
  const cargo = "build --quiet --locked --release --target wasm32-wasip2 --target-dir".split(" ");
  execFileSync("cargo", [...cargo, join(TARGET, "guests")], { cwd: join(CHECKOUT, "examples/extensions") });
  if (names.includes("counter")) {
    mkdirSync(join(TARGET, "agents"), { recursive: true });
    execFileSync(CARREL, ["build", fixture("counter"), "-o", built("counter")], { env });
  }
  for (const name of names) {
    const run = ["run", "--no-config", "--allow-all", EXTENSIONS[name].source];
    execFileSync(CARREL, run, { env, input: "", encoding: "utf8" });
  }
}

if (process.argv[1] === import.meta.filename) {
  prepare(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(EXTENSIONS));
}
