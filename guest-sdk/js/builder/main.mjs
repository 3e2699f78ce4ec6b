// Usage: node main.mjs SOURCE OUTPUT.wasm [PART]
//
// Prints a report as JSON (see `Report` in build.ts), or an error and fails.

import { writeFileSync } from "node:fs";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 6)) {
  console.error(`Node ${process.versions.node} is too old to build extensions; install 20.6 or later`);
  process.exit(1);
}

await import("./typescript.mjs");
const { BuildError } = await import("./errors.ts");

try {
  const { build } = await import("./build.ts");
  const { component, report } = await build(process.argv[2], JSON.parse(process.argv[4] ?? "{}"));
  writeFileSync(process.argv[3], component);
  console.log(JSON.stringify(report));
} catch (error) {
  console.error(error instanceof BuildError ? error.message : error);
  process.exitCode = 1;
}
