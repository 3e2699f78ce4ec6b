// An extension is linked with the Pi that the user runs.

import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { folderWith, run } from "./carrel.ts";

const PACKAGE = "@earendil-works/pi-coding-agent";
const NEWEST = join(import.meta.dirname, "../compat/newest-pi/node_modules", PACKAGE);
const SOURCE = join(
  folderWith({
    "version.js": `import { VERSION } from "${PACKAGE}";
      export default (pi) => pi.registerCommand("version", { handler: (_, { ui }) => ui.notify(VERSION) });`,
  }),
  "version.js",
);

const versionWith = (env) => run(SOURCE, ["/version"], { env });

test("the Pi that is named comes first, and then the one on the PATH", () => {
  const bin = join(folderWith(), "bin");
  mkdirSync(bin);
  symlinkSync(join(NEWEST, "dist/bundle/cli.js"), join(bin, "pi"));
  const PATH = [bin, process.env.PATH].join(delimiter);
  assert.deepEqual(versionWith({ PATH, CARREL_PI: "" }).notices, ["1.11.0"]);
  const named = join(import.meta.dirname, "../node_modules", PACKAGE);
  assert.deepEqual(versionWith({ PATH, CARREL_PI: named }).notices, ["1.10.0"]);
});

test("a Pi that is too old, or a folder that is none, is refused by name", () => {
  const old = folderWith({ "package.json": JSON.stringify({ name: PACKAGE, version: "1.9.2" }) });
  assert.match(
    versionWith({ CARREL_PI: old }).stderr,
    /Pi 1\.9\.2 is too old for Carrel; update it to 1\.10/,
  );
  assert.match(
    versionWith({ CARREL_PI: folderWith() }).stderr,
    /CARREL_PI must be the folder of the package/,
  );
});
