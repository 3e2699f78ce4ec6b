// Runs a gate in a worker thread or a child process, with the least of Pi's API that it needs.

import { pathToFileURL } from "node:url";
import { parentPort } from "node:worker_threads";

let gate: (event: unknown) => Promise<object | undefined>;
const { default: activate } = await import(pathToFileURL(process.argv[2]).href);
activate({
  on(_event: string, handler: typeof gate): void {
    gate = handler;
  },
});

if (parentPort) {
  parentPort.on("message", async (event) => parentPort?.postMessage((await gate(event)) ?? {}));
} else {
  process.on("message", async (event) => process.send?.((await gate(event)) ?? {}));
}
