// Usage: node peers.ts GATE.ts GATE.wasm
//
// The part of `cargo xtask bench` that runs in Node. It prints its figures as JSON.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { Host } from "../src/index.ts";

interface Gate {
  blocks(command: string): Promise<boolean>;
  close(): Promise<unknown>;
}

interface Figure {
  name: string;
  value: number;
  p99: number;
  unit: string;
}

const ROUNDS = 20;
const TURN_MS = 100;
const [source, component] = process.argv.slice(2);
const ISOLATED = new URL("isolated.ts", import.meta.url);
const bash = (command: string) => ({ toolCallId: "call-1", toolName: "bash", input: { command } });

// The cheapest way that Pi has of giving an extension fresh module state: no session, only the loader.
const PI = import.meta.resolve("@earendil-works/pi-coding-agent");
const { loadExtensions } = await import(new URL("core/extensions/loader.js", PI).href);
const { ExtensionRunner } = await import(new URL("core/extensions/runner.js", PI).href);

async function inPi(): Promise<Gate> {
  const { extensions, runtime, errors } = await loadExtensions([source], process.cwd());
  assert.deepEqual(errors, []);
  const runner = new ExtensionRunner(extensions, runtime, process.cwd());
  return {
    blocks: async (command) =>
      (await runner.emitToolCall({ type: "tool_call", ...bash(command) }))?.block === true,
    close: async () => runner.invalidate(),
  };
}

/** Asks one question at a time over a channel. */
function remote(peer: NodeJS.EventEmitter, send: (event: object) => void, close: Gate["close"]): Gate {
  let answer: (verdict: { block?: boolean }) => void;
  peer.on("message", (verdict) => answer(verdict));
  const blocks = (command: string) =>
    new Promise<boolean>((resolve) => {
      answer = (verdict) => resolve(verdict.block === true);
      send({ type: "tool_call", ...bash(command) });
    });
  return { blocks, close };
}

async function inWorker(): Promise<Gate> {
  const worker = new Worker(ISOLATED, { argv: [source] });
  return remote(
    worker,
    (event) => worker.postMessage(event),
    () => worker.terminate(),
  );
}

async function inChild(): Promise<Gate> {
  const child = fork(ISOLATED, [source]);
  return remote(
    child,
    (event) => child.send(event),
    async () => child.kill() && once(child, "exit"),
  );
}

const host = new Host();
const extension = await host.load(component, { allow: ["tools.gate"] });

async function inCarrel(): Promise<Gate> {
  const session = await host.open({ extensions: [extension] });
  const turn = await session.turn();
  return {
    blocks: async (command) => (await turn.gate(bash(command))).block === true,
    close: () => {
      turn.end();
      return session.dispose();
    },
  };
}

/** Rivals take turns, and the first run of a turn is not counted. */
async function race(operations: number, rivals: [string, () => Promise<void>][]): Promise<Figure[]> {
  const times: number[][] = rivals.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, work]] of rivals.entries()) {
      await work();
      for (const turn = performance.now(); performance.now() - turn < TURN_MS; ) {
        const began = performance.now();
        await work();
        times[index].push(((performance.now() - began) * 1000) / operations);
      }
    }
  }
  return rivals.map(([name], index) => {
    const sorted = times[index].sort((first, second) => first - second);
    const at = (share: number) => sorted[Math.floor((sorted.length - 1) * share)];
    return { name, value: at(0.5), p99: at(0.99), unit: "µs" };
  });
}

const ways = Object.entries({ pi: inPi, worker: inWorker, child: inChild, serve: inCarrel });
const cycle = (open: () => Promise<Gate>) => async () => {
  const gate = await open();
  assert(await gate.blocks("rm -rf build"));
  await gate.close();
};
const cycles = await race(
  1,
  ways.map(([name, open]) => [`cycle/${name}`, cycle(open)]),
);

const gates = await Promise.all(ways.map(([, open]) => open()));
const pair = (gate: Gate) => async () =>
  assert(!(await gate.blocks("ls -la src")) && (await gate.blocks("rm -rf build")));
const calls = await race(
  2,
  ways.map(([name], index) => [`call/${name}`, pair(gates[index])]),
);
await Promise.all(gates.map((gate) => gate.close()));
console.log(JSON.stringify([...cycles, ...calls]));
