// The failures that Carrel exists for, in Pi's SDK. Each is played natively and through Carrel, and
// both outcomes are asserted: if a later Pi mends one, docs/pi.md has to say so.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { createEventBus, SessionManager } from "@earendil-works/pi-coding-agent";
import { MOST_RENAMES } from "./fixtures/subject.ts";
import { CWD, SIDES, settings } from "./support/pi-sdk.ts";
import { folder, until } from "./support/setup.ts";

const SECRET = 'call bash {"command": "echo secret"}';
const LOCKED = "error: locked in print mode";
const CAPPED = '{"model":"model","max_tokens":100}';

const STALE = "stale context";

const shorten = (_key, value) =>
  typeof value === "string" && value.startsWith("This extension ctx is stale") ? STALE : value;
const starting = (lines, word) => lines.filter((line) => line.startsWith(word));

function scenario(name, play, expected) {
  test(name, async (t) => {
    const native = await play(t, SIDES.native);
    const carrel = await play(t, SIDES.carrel);
    assert.deepEqual(JSON.parse(JSON.stringify({ native, carrel }, shorten)), expected);
  });
}

scenario(
  "A: disposing a session leaves the next, from the same loader, working",
  async (t, { open, loader }) => {
    const resourceLoader = await loader();
    const steps = [];
    for (let step = 0; step < 3; step++) {
      const { runtime, prompt, lines, errors } = await open(t, { resourceLoader });
      await prompt("hello");
      steps.push({ ends: starting(lines, "end"), errors });
      runtime.session.dispose();
    }
    return steps;
  },
  {
    native: [
      { ends: ["end step=none idle=false"], errors: [] },
      ...Array(2).fill({ ends: [], errors: [STALE, STALE] }),
    ],
    carrel: Array(3).fill({ ends: ["end step=none idle=false"], errors: [] }),
  },
);

scenario(
  "A: sessions side by side share neither a name nor a gate",
  async (t, { open, loader }) => {
    const resourceLoader = await loader();
    const [first, second] = [await open(t, { resourceLoader }), await open(t, { resourceLoader })];
    await first.prompt("/name first");
    await first.prompt("/allow");
    return {
      names: [first, second].map(({ runtime }) => runtime.session.sessionName ?? null),
      answers: [await first.prompt(SECRET), await second.prompt(SECRET)],
    };
  },
  {
    native: { names: [null, "first"], answers: ["result: secret", "result: secret"] },
    carrel: { names: ["first", null], answers: ["result: secret", LOCKED] },
  },
);

/** A native extension that holds up each load but the first, until `release` is called. */
function slowLoads() {
  const { promise, resolve } = Promise.withResolvers();
  let loads = 0;
  return {
    extensionFactories: [() => (++loads > 1 ? promise : undefined)],
    isHolding: () => loads > 1,
    release: resolve,
  };
}

scenario(
  "B: a prompt during a reload runs on the new epoch",
  async (t, { open, loader }) => {
    const { extensionFactories, isHolding, release } = slowLoads();
    const { runtime, prompt, lines, errors } = await open(t, {
      resourceLoader: await loader({ extensionFactories }),
    });
    const reloading = runtime.session.reload();
    await until(isHolding);
    const answering = prompt("payload");
    // Natively it runs to its end meanwhile. Carrel holds it from the start.
    await (open === SIDES.native.open ? answering : setImmediate());
    release();
    await reloading;
    return { answer: await answering, order: lines.map((line) => line.split(" ")[0]), errors };
  },
  {
    native: {
      answer: '{"model":"model"}',
      order: ["start", "shutdown", "start"],
      errors: [STALE, STALE, STALE],
    },
    carrel: { answer: CAPPED, order: ["start", "shutdown", "start", "prompt", "end"], errors: [] },
  },
);

scenario(
  "B: reloads during a tool call wait for the turn, and happen once",
  async (t, { open, loader }) => {
    const eventBus = createEventBus();
    const resourceLoader = await loader({ eventBus });
    const { runtime, prompt, lines, errors } = await open(t, { resourceLoader, eventBus });
    const answering = prompt("call wait {}");
    await until(() => lines.includes("the tool is waiting"));
    const reloads = Promise.allSettled([runtime.session.reload(), runtime.session.reload()]);
    eventBus.emit("ping", {});
    const outcomes = (await reloads).map(({ status, reason }) => reason?.message ?? status);
    return { answer: await answering, outcomes, starts: starting(lines, "start").length, errors };
  },
  {
    native: {
      answer: "result: waited",
      outcomes: Array(2).fill("Wait for the current response to finish before reloading."),
      starts: 1,
      errors: [],
    },
    carrel: { answer: "result: waited", outcomes: ["fulfilled", "fulfilled"], starts: 2, errors: [] },
  },
);

const ORDERS = [
  "list switch prompt",
  "list prompt switch",
  "switch list prompt",
  "switch prompt list",
  "prompt list switch",
  "prompt switch list",
];

function inEveryOrder(errors) {
  const outcome = { errors, starts: ["startup", "resume"], prompts: 1, after: [CAPPED, LOCKED] };
  return Object.fromEntries(ORDERS.map((order) => [order, outcome]));
}

scenario(
  "C: listing commands, switching and prompting, raced in every order, never meet a dead hook",
  async (t, { open, loader }) => {
    const sessionManager = SessionManager.create(CWD, folder());
    const earlier = await open(t, { resourceLoader: await loader(), sessionManager });
    await earlier.prompt("hello");
    earlier.runtime.session.dispose();

    const outcomes = {};
    for (const order of ORDERS) {
      const { runtime, prompt, lines, errors } = await open(t, { resourceLoader: () => loader() });
      const acts = {
        list: async () => runtime.session.extensionRunner.getRegisteredCommands(),
        switch: () => runtime.switchSession(sessionManager.getSessionFile()),
        prompt: () => runtime.session.prompt("payload"),
      };
      await Promise.all(
        order.split(" ").map((act) => acts[act]().catch(({ message }) => errors.push(message))),
      );
      const starts = starting(lines, "start").map((line) => line.split(" ")[1]);
      const prompts = starting(lines, "prompt").length;
      outcomes[order] = {
        errors: [...new Set(errors)],
        starts,
        prompts,
        after: [await prompt("payload"), await prompt(SECRET)],
      };
    }
    return outcomes;
  },
  { native: inEveryOrder([STALE]), carrel: inEveryOrder([]) },
);

const compactions = (lines, { session }) =>
  starting(lines, "compacted").map((line) => line.replace(session.sessionId, "ID").replace(CWD, "CWD"));

const SURVIVED = {
  counts: ["result: 1", "result: 2", "result: 4"],
  compactions: ["compacted manual ID CWD", "compacted threshold ID CWD"],
  errors: [true],
};

scenario(
  "D: a compaction handler's context works, and its state and tools survive, an error too",
  async (t, { open, loader }) => {
    const settingsManager = settings({ reserveTokens: 10_000_000 });
    const { runtime, prompt, lines, errors } = await open(t, {
      resourceLoader: await loader(),
      settingsManager,
    });
    const counts = [];
    for (const instructions of ["summary", "throw"]) {
      counts.push(await prompt("call count {}"));
      await runtime.session.compact(instructions);
    }
    runtime.session.setAutoCompactionEnabled(true);
    await prompt("call count {}");
    runtime.session.setAutoCompactionEnabled(false);
    counts.push(await prompt("call count {}"));
    return {
      counts,
      compactions: [...new Set(compactions(lines, runtime))],
      errors: errors.map((error) => error.endsWith("the summary is unusable")),
    };
  },
  { native: SURVIVED, carrel: SURVIVED },
);

scenario(
  "D: a dispose that races the handler does not take its context away",
  async (t, { open, loader }) => {
    const { runtime, prompt, lines, errors } = await open(t, { resourceLoader: await loader() });
    await prompt("call count {}");
    const compacting = runtime.session.compact("slow").catch(() => {});
    await until(() => lines.includes("compacting"));
    runtime.session.dispose();
    await compacting;
    await until(() => errors.length > 0 || starting(lines, "compacted").length > 0);
    return { compactions: compactions(lines, runtime), errors };
  },
  {
    native: { compactions: [], errors: [STALE] },
    carrel: { compactions: ["compacted manual ID CWD"], errors: [] },
  },
);

for (const how of ["write", "await"]) {
  scenario(
    `E: a handler that renames (${how}) runs once, whoever began the rename`,
    async (t, side) => {
      const { runtime, prompt, lines, errors } = await side.open(t, { resourceLoader: await side.loader() });
      const hasEnded = (name) =>
        side === SIDES.native
          ? starting(lines, "changed").length >= MOST_RENAMES
          : runtime.session.sessionName !== name;
      await prompt(`/renames ${how}`);
      const names = [];
      for (const [name, rename] of [
        ["pi", () => runtime.session.setSessionName("pi")],
        ["guest", () => prompt("/name guest")],
      ]) {
        await rename();
        await until(() => runtime.session.sessionName.startsWith(name) && hasEnded(name));
        // An echo would have come round during a whole turn.
        await prompt("hello");
        names.push(runtime.session.sessionName);
      }
      return { names, handled: starting(lines, "changed").length, errors };
    },
    {
      native: {
        names: [`pi${"+".repeat(MOST_RENAMES - 1)}`, "guest"],
        handled: MOST_RENAMES + 1,
        errors: [],
      },
      carrel: { names: ["pi+", "guest+"], handled: 2, errors: [] },
    },
  );
}

scenario(
  "E: a chain corrects a rename that began in Pi, or takes it back",
  async (t, { open, loader }) => {
    const { runtime, prompt } = await open(t, { resourceLoader: await loader() });
    await prompt("/renames chain");
    const names = [];
    for (const name of ["good", "bad"]) {
      runtime.session.setSessionName(name);
      await prompt("hello");
      names.push(runtime.session.sessionName);
    }
    return names;
  },
  { native: ["good", "bad"], carrel: ["GOOD", "GOOD"] },
);
