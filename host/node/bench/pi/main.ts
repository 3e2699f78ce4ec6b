// Usage: node main.ts WORK.ts [PATTERN]
//
// The part of `cargo xtask bench` that runs real Pi, natively beside bridged. It prints its figures as JSON.
// A pattern chooses among them, as in `scan-20$`.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Host } from "../../src/index.ts";
import { history, sessionFile } from "./history.ts";
import { keyTimes } from "./keys.ts";
import { PI, Pi, SCRATCH, type Setup } from "./process.ts";

const [source, pattern = ""] = process.argv.slice(2);
const isChosen = (name: string): boolean => new RegExp(pattern).test(name);
const figures: { name: string; value: number; unit: string }[] = [];

const MEGABYTES = [2, 20, 200];
/** Turns that are not counted, in which Node compiles Pi's code. */
const WARM_UP = 5;
/** Turns are played for this long on the two sides together, and at least three times on each. */
const SERIES_MS = 3000;
const STARTS = 9;
/** Those of Pi's examples that need no terminal, file or program as they start. */
const TEN_EXAMPLES = [
  ...["hello", "permission-gate", "protected-paths", "confirm-destructive", "session-name"],
  ...["bookmark", "pirate", "input-transform", "model-status", "dynamic-tools"],
].map((name) => join(PI, `examples/extensions/${name}.ts`));

interface Work {
  /** What the extension does, if that is not the figure's name. */
  work?: string;
  allow: string[];
  prompt: string;
  /** What the model must answer. */
  reply: RegExp;
  warmUp?: number;
  copies?: number;
  /** Each turn has a new session, since it adds much to that. */
  startsAfresh?: boolean;
}

const READ = ["session.read"];
const EDIT = ["session.read", "context.edit"];
const PLAIN = { prompt: "a SECRET", reply: /^SECRET$/ };
const REDACTED = { prompt: "a SECRET", reply: /^hidden$/, allow: EDIT, warmUp: 2 };
const STREAM = { work: "stream", allow: READ, reply: /^word word/, warmUp: 2 };
const AT_EACH_SIZE: Record<string, Work> = {
  gate: { allow: ["tools.gate"], prompt: "call 100", reply: /^SECRET$/ },
  observer: { ...PLAIN, allow: READ },
  scan: { ...PLAIN, allow: READ },
  filter: { ...PLAIN, allow: EDIT },
  redactor: REDACTED,
  regexp: REDACTED,
  stream: { ...STREAM, prompt: "say 40000" },
};

async function play(name: string, work: Work, session?: string): Promise<void> {
  const sources = Array<string>(work.copies ?? 1).fill(source);
  const setup = {
    sources,
    allow: ["ui", "env=WORK", ...work.allow],
    work: work.work ?? name.split("-")[0],
    session,
  };
  // Pi loads a file once however often it is named, so copies are compared only with each other.
  const names = work.copies ? ["bridged"] : ["native", "bridged"];
  const sides = names.map((side) => ({
    side,
    pi: new Pi({ ...setup, isBridged: side === "bridged" }),
    time: 0,
  }));
  const turn = async (pi: Pi): Promise<number> => {
    if (work.startsAfresh) await pi.request("new_session");
    const before = pi.cpuTime();
    await pi.prompt(work.prompt);
    return pi.cpuTime() - before;
  };
  for (const { side, pi } of sides) {
    await pi.request("get_state");
    const first = await turn(pi);
    if (name.startsWith("filter-")) figures.push({ name: `first-${name}/${side}`, value: first, unit: "ms" });
    for (let count = 1; count < (work.warmUp ?? WARM_UP); count++) await turn(pi);
  }
  let turns = 0;
  for (const began = performance.now(); turns < 3 || performance.now() - began < SERIES_MS; turns++) {
    for (const each of sides) each.time += await turn(each.pi);
  }
  for (const { side, pi, time } of sides) {
    assert.match(await pi.reply(), work.reply);
    await pi.request("prompt", { message: work.copies ? "/count:1" : "/count" });
    assert.match(pi.notices.join(), /counted [1-9]/);
    figures.push({ name: `${name}/${side}`, value: time / turns, unit: "ms" });
    await pi.end();
  }
}

/** Wall time until Pi answers, when its loader and Carrel have the extensions in their caches. */
async function starts(): Promise<void> {
  const allow = [
    "ui",
    "tools.register",
    "tools.gate",
    "session.write",
    "session.control",
    "agent.send",
    ...EDIT,
  ];
  const setups: Record<string, Setup> = {
    native: { isBridged: false, sources: TEN_EXAMPLES, allow },
    bridged: { isBridged: true, sources: TEN_EXAMPLES, allow },
  };
  const times: Record<string, number[]> = { native: [], bridged: [] };
  for (let round = 0; round <= STARTS; round++) {
    for (const [side, setup] of Object.entries(setups)) {
      const began = performance.now();
      const pi = new Pi(setup);
      const { commands } = await pi.request("get_commands");
      if (round > 0) times[side].push(performance.now() - began);
      assert.match(JSON.stringify(commands), /"pirate"/);
      await pi.end();
    }
  }
  for (const [side, each] of Object.entries(times)) {
    figures.push({ name: `start/${side}`, value: each.sort((a, b) => a - b)[STARTS >> 1], unit: "ms" });
  }
}

/** Wall time to build and compile an extension that has not been seen, once the build tools are there. */
async function firstBuild(host: Host): Promise<void> {
  const unseen = join(SCRATCH, "unseen.ts");
  writeFileSync(unseen, `${readFileSync(TEN_EXAMPLES[0], "utf8")}\nconsole.log("${randomUUID()}");\n`);
  const began = performance.now();
  await host.load(unseen, { allow: ["tools.register"] });
  figures.push({ name: "first-build/bridged", value: performance.now() - began, unit: "ms" });
}

async function memory(host: Host, megabytes: number): Promise<void> {
  const entries = history(megabytes * 1e6);
  const extensions = [await host.load(source, { allow: ["ui", "env=WORK", ...READ] })];
  const session = await host.open({
    extensions,
    variables: { WORK: "scan" },
    agent: { entries: () => entries },
  });
  for (let turn = 0; turn < WARM_UP; turn++)
    assert.deepEqual((await session.emit("turn_start")).failures, []);
  const [{ peakMemory }] = (await session.statistics()).extensions;
  figures.push({ name: `scan-${megabytes}/memory`, value: peakMemory / 2 ** 20, unit: "MiB" });
  await session.dispose();
}

for (const megabytes of MEGABYTES) {
  const chosen = Object.entries(AT_EACH_SIZE).filter(([name]) => isChosen(`${name}-${megabytes}`));
  const session = chosen.length > 0 ? sessionFile(history(megabytes * 1e6), SCRATCH) : "";
  for (const [name, work] of chosen) await play(`${name}-${megabytes}`, work, session);
}
const ALONE: Record<string, Work> = {
  result: { ...REDACTED, prompt: `call ${5 << 20}`, startsAfresh: true },
  "reply-40": { ...STREAM, prompt: "say 40000", startsAfresh: true },
  "reply-400": { ...STREAM, prompt: "say 400000", startsAfresh: true, warmUp: 1 },
};
for (const [name, work] of Object.entries(ALONE)) if (isChosen(name)) await play(name, work);
if (isChosen("ten-filters")) {
  const work = { ...AT_EACH_SIZE.filter, work: "filter", copies: 10 };
  await play("ten-filters", work, sessionFile(history(20e6), SCRATCH));
}
if (isChosen("start")) await starts();
for (const side of isChosen("key") ? (["native", "bridged"] as const) : []) {
  for (const [where, value] of Object.entries(await keyTimes(side)))
    figures.push({ name: `key-in-${where}/${side}`, value, unit: "ms" });
}
const host = new Host({ config: false });
if (isChosen("first-build")) await firstBuild(host);
for (const megabytes of [200, 500]) if (isChosen(`memory-${megabytes}`)) await memory(host, megabytes);
await host.close();
console.log(JSON.stringify(figures));
