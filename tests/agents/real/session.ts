// One prompt in a real agent that `carrel setup` has set up.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { type Driver, PACKAGES } from "../driver.ts";
import { CARREL, type Name } from "../extensions.ts";
import { Home, until } from "../home.ts";
import { type Step, startModel } from "../model.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "run these with `cargo xtask agents`");

export function setUp(driver: Driver, extensions: Name[], files = {}, program = CARREL) {
  const home = new Home(extensions, { ...driver.settings, ...files });
  home.env.PATH += `:${join(PACKAGES, ".bin")}`;
  const { status, said } = home.carrel(["setup", driver.name, "--yes"], "", program);
  assert.equal(status, 0, said);
  return home;
}

/** `more` changes the agent's arguments. */
export async function prompt(
  driver: Driver,
  home: Home,
  script: Step[],
  { text = "Hello.", isTrusting = true, more = (args: string[]) => args } = {},
) {
  const model = await startModel(driver, script);
  const { program, args, env } = driver.command({
    home: home.path,
    url: model.url,
    prompt: text,
    isTrusting,
  });
  const agent = spawn(program, more(args), {
    cwd: home.project,
    env: { ...home.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 240_000,
  });
  let said = "";
  for (const stream of [agent.stdout, agent.stderr]) stream.on("data", (chunk) => (said += chunk));
  const [, signal] = await once(agent, "exit");
  model.close();
  assert.equal(signal, null, said);
  const results = model.turns.length > 0 ? driver.results(model.turns.at(-1)) : [];
  return { said, results, requests: model.turns.length, heard: model.heard.join("\n") };
}

/** Kills the Carrel that serves this home's agent, and waits until it has gone. */
export async function killCarrel(home: Home) {
  const hasHome = (id: string) => {
    try {
      return readFileSync(`/proc/${id}/environ`, "utf8").includes(`HOME=${home.path}\0`);
    } catch {
      return false;
    }
  };
  const ids = execFileSync("pgrep", ["-x", "carrel"], { encoding: "utf8" })
    .trim()
    .split("\n")
    .filter(hasHome);
  assert.equal(ids.length, 1);
  process.kill(Number(ids[0]), "SIGKILL");
  await until(() => !hasHome(ids[0]));
}
