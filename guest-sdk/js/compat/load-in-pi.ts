// Usage: node load-in-pi.ts EXTENSION OUTPUT.json
//
// Starts a session in Pi's SDK, and writes what the extension registered. It is a program of its
// own because extensions read variables, print, and leave timers running.

import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Registered } from "./registrations.ts";
import { RUNNING_PI } from "./workspace.ts";

// The bundle that Pi's command runs loads several times faster than the package's index.
const pi: typeof import("@earendil-works/pi-coding-agent") = await import(
  pathToFileURL(`${RUNNING_PI}/dist/bundle/index.js`).href
);

const [path, output] = process.argv.slice(2);
const resourceLoader = new pi.DefaultResourceLoader({
  cwd: process.cwd(),
  agentDir: pi.getAgentDir(),
  noExtensions: true,
  additionalExtensionPaths: [path],
});
await resourceLoader.reload();
const { extensions, errors, runtime } = resourceLoader.getExtensions();
if (errors.length > 0 || extensions.length === 0) {
  console.error(`Pi cannot load it: ${errors[0]?.error ?? "it finds no extension"}`);
  process.exit(1);
}
const providers = [
  ...runtime.pendingProviderRegistrations.map(({ name }) => name),
  ...runtime.pendingVirtualModelRegistrations.map(({ definition }) => definition.id),
];

const { session } = await pi.createAgentSession({
  resourceLoader,
  sessionManager: pi.SessionManager.inMemory(),
});
await session.bindExtensions({});
const registered: Registered = {
  tools: extensions.flatMap(({ tools }) => [...tools.values()].map(({ definition }) => definition)),
  commands: extensions.flatMap(({ commands }) => [...commands.values()]),
  flags: extensions.flatMap(({ flags }) => [...flags.values()]),
  events: extensions.flatMap(({ handlers }) => [...handlers.keys()]),
  providers,
};
writeFileSync(output, JSON.stringify(registered));
process.exit(0);
