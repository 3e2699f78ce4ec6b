// The package as users get it: packed, and installed outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { PI, printed } from "./support/pi-command.ts";
import { CHECKOUT, configure, folder, PACKAGE, rustGate } from "./support/setup.ts";

const GATE = rustGate();
const project = folder({ "package.json": '{"type": "module"}' });
const run = (program, args, options) =>
  execFileSync(program, args, {
    cwd: project,
    encoding: "utf8",
    stdio: "pipe",
    timeout: 200_000,
    ...options,
  });

const [{ filename }] = JSON.parse(
  run("npm", ["pack", "--json", "--ignore-scripts=false", "--pack-destination", project], { cwd: PACKAGE }),
);
run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${filename}`]);

test("the client works without Pi, and lets Node exit without being closed", () => {
  symlinkSync(join(CHECKOUT, "examples/embedding/node/embed.mjs"), join(project, "embed.mjs"));
  const output = run(process.execPath, ["--preserve-symlinks-main", "embed.mjs", GATE, "ls", "sudo ls"]);
  assert.equal(output, "allowed: ls\nblocked: `sudo` needs the user's approval\n");
});

test("`pi install` of it loads the configured extensions, with the binary from the PATH", async (t) => {
  const PATH = [dirname(process.env.CARREL_BIN), process.env.PATH].join(delimiter);
  const env = { PI_CODING_AGENT_DIR: folder(), CARREL_BIN: "", PATH };
  run(process.execPath, [PI, "install", join(project, "node_modules/@carrel/host")], {
    env: { ...process.env, ...env },
  });
  const config = configure({ gate: { source: GATE, allow: ["tools.gate", "ui"] } });
  const { out } = await printed(t, config, ['call bash {"command": "echo sudo ls"}'], { bridge: [], env });
  assert.equal(out, "error: `sudo` needs the user's approval\n");
});

test("its types and its call for Pi's SDK work beside an installed Pi", () => {
  for (const scope of ["@earendil-works", "@types"])
    symlinkSync(join(PACKAGE, "node_modules", scope), join(project, "node_modules", scope));
  const source = `
    import { SessionManager } from "@earendil-works/pi-coding-agent";
    import { type Extension, Host } from "@carrel/host";
    import { createSandboxedRuntime } from "@carrel/host/pi";
    const host = new Host();
    const gate: Extension = await host.load(${JSON.stringify(GATE)}, { allow: ["tools.gate", "ui"] });
    const runtime = await createSandboxedRuntime({ sessionManager: SessionManager.inMemory(), carrel: { host, extensions: [gate] } });
    console.log((await host.statistics()).instances);
    await runtime.dispose();
    console.log((await host.statistics()).instances);`;
  writeFileSync(join(project, "server.ts"), source);
  run(join(PACKAGE, "node_modules/.bin/tsc"), [
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--types",
    "node",
    "server.ts",
  ]);
  assert.equal(run(process.execPath, ["server.js"]), "1\n0\n");
});
