// Runs one of Node's test files, or one of the web platform's. It reads the file when asked, so one
// component serves them all.

import { runNodeTest } from "./node-test.js";
import { runWebTest } from "./web-test.js";

export default function (pi) {
  pi.registerTool({
    name: "play",
    label: "Play",
    description: "Runs one test file",
    parameters: { type: "object" },
    async execute(_id, job) {
      const result = await (job.suite === "node" ? runNodeTest(job) : runWebTest(job));
      return { content: [{ type: "text", text: JSON.stringify(result) }] };
    },
  });
}

/** The builder bundles a heavy part only if the source has its name, and the tests are not in the source. */
export const NAMES = `structuredClone URL crypto ReadableStream toWeb fetch Date Intl localeCompare toLocaleString subtle
  createCipheriv createReadStream readLines glob matchesGlob parseArgs parseEnv MIMEType isProxy Atomics navigator
  MessageChannel PerformanceObserver CompressionStream pipeline Console`;
globalThis.upstreamNames = NAMES;
