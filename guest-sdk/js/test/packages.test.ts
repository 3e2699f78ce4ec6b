// Which of a package's files a build takes, and which links it follows.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { bundle } from "../builder/bundle.ts";
import { openSource } from "../builder/package.ts";
import { carrel, folderWith } from "./carrel.ts";

const EXTENSION = "export default () => {};";
const listing = (...extensions) => JSON.stringify({ pi: { extensions } });

/** `files` maps a path to its content, and `links` a path to its target. */
function layout(files, links = {}) {
  const folder = folderWith(files);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
  return folder;
}

const scripts = (names) => Object.fromEntries(names.split(" ").map((name) => [name, EXTENSION]));

async function entries(folder, warnings = new Set()) {
  const { inputs, entries } = await openSource(folder, warnings);
  return entries.map((path) => inputs.name(path)).join(" ");
}

function digestOf(folder) {
  const { stdout, stderr } = carrel(["inspect", "--json", folder]);
  assert.ok(stdout, stderr);
  return JSON.parse(stdout).digest;
}

test("a package's extensions are those that Pi finds", async () => {
  const cases = [
    [
      {
        "package.json": listing("./all", "!old.ts"),
        "all/.gitignore": "draft.ts\r\n",
        "all/gate/package.json": listing("./main.ts"),
      },
      "all/a.ts all/draft.ts all/old.ts all/helper.mjs all/gate/main.ts all/gate/index.ts",
      "all/a.ts all/gate/main.ts",
    ],
    [{ "package.json": listing("./all/*") }, "all/a.ts all/.b.ts all/c/index.ts", "all/a.ts all/c/index.ts"],
    [{ "package.json": listing("**/*.on.ts") }, "a.on.ts b.ts c/d/e.on.ts", "a.on.ts c/d/e.on.ts"],
    [{ "package.json": listing("{a,b}/*/") }, "a/x/index.ts a/y.ts c/z/index.ts", "a/x/index.ts"],
    [{ "package.json": listing("all", "-all/b.ts") }, "all/a.ts all/b.ts", "all/a.ts"],
    [{ "package.json": listing("*.ts", "!*.ts", "+b.ts") }, "a.ts b.ts", "b.ts"],
    [{ "package.json": listing("node_modules/x/*.ts") }, "node_modules/x/a.ts", "node_modules/x/a.ts"],
    [{}, "index.ts extensions/gate.ts", "extensions/gate.ts"],
    [{ "prompts/plan.md": "" }, "index.ts helper.ts", "index.ts"],
    [{ "package.json": '{"main": "dist/x.js"}' }, "dist/x.js src/index.ts", "dist/x.js"],
    [{}, "index.mjs helper.js", "index.mjs"],
    [{ "package.json": "{}" }, "src/index.ts lint.config.js", "src/index.ts"],
    [{}, "a.ts b/index.ts b/helper.ts", "a.ts b/index.ts"],
  ];
  for (const [files, names, expected] of cases) {
    assert.equal(await entries(layout({ ...files, ...scripts(names) })), expected, names);
  }
});

test("a listed file that is missing is named, and the others are built", async () => {
  const warnings = new Set();
  const folder = layout({ "package.json": listing("a.ts", "dist/b.js"), "a.ts": EXTENSION });
  assert.equal(await entries(folder, warnings), "a.ts");
  assert.match([...warnings].join(), /names dist\/b\.js, which does not exist/);
});

test("a pin covers the files that were built, and an ignore file only if it leaves one out", () => {
  const files = { "all/a.ts": EXTENSION, "all/b.ts": EXTENSION, "package.json": listing("all") };
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  const pin = (pinned) =>
    `sha256:${sha256(JSON.stringify(Object.entries(pinned).map(([name, text]) => [name, sha256(text)])))}`;
  const folder = layout({ ...files, "all/.gitignore": "*.log" });
  assert.equal(digestOf(folder), pin(files));

  writeFileSync(join(folder, "all/.gitignore"), "b.ts");
  const { "all/b.ts": _, ...rest } = files;
  assert.equal(digestOf(folder), pin({ "all/.gitignore": "b.ts", ...rest }));
});

const IMPORTER = 'import word from "x"; export default () => word;';
const dependency = (folder, text) => ({ [`${folder}/package.json`]: "{}", [`${folder}/index.js`]: text });

async function linked(folder) {
  const warnings = new Set();
  const { chunks } = await bundle(await openSource(join(folder, "own"), warnings), warnings);
  return chunks.map(({ code }) => code).join("\n");
}

test("dependencies that a package manager has linked are built", async () => {
  const word = 'export default "from a dependency";';
  const inStore = (base) => ({
    ...dependency(`${base}node_modules/.pnpm/x@1/node_modules/x`, 'export { default } from "y";'),
    ...dependency(`${base}node_modules/.pnpm/y@1/node_modules/y`, word),
  });
  const storeLink = (base) => ({
    [`${base}node_modules/.pnpm/x@1/node_modules/y`]: "../../y@1/node_modules/y",
  });
  const layouts = [
    [inStore("own/"), { "own/node_modules/x": ".pnpm/x@1/node_modules/x", ...storeLink("own/") }],
    [inStore(""), { "own/node_modules/x": "../../node_modules/.pnpm/x@1/node_modules/x", ...storeLink("") }],
    [dependency("member", word), { "node_modules/x": "../member" }],
    [dependency("own/vendor", word), { "own/node_modules/x": "../vendor" }],
  ];
  for (const [files, links] of layouts) {
    assert.match(await linked(layout({ "own/index.ts": IMPORTER, ...files }, links)), /from a dependency/);
  }
});

test("a link out of a package is refused, and its target is named", async () => {
  const outside = {
    ...dependency("other", EXTENSION),
    ...dependency("other/node_modules/x", EXTENSION),
    "other/all/a.ts": EXTENSION,
  };
  const importer = { "own/index.ts": IMPORTER };
  const cases = [
    [importer, { "own/node_modules/x": "../../other" }],
    [importer, { "own/node_modules/x": "../../other/node_modules/x" }],
    [importer, { "own/node_modules": "../other/node_modules" }],
    [
      { ...importer, ...dependency("own/node_modules/x", 'export { default } from "y";') },
      { "own/node_modules/y": "../../other" },
    ],
    [{ "own/package.json": listing("a.ts", "all"), "own/a.ts": EXTENSION }, { "own/all": "../other/all" }],
    [{ "own/extensions/a.ts": EXTENSION }, { "own/extensions/b.ts": "../../other/all/a.ts" }],
    [{ "own/extensions/a.ts": EXTENSION }, { "own/extensions/.gitignore": "../../other/index.js" }],
  ];
  for (const [files, links] of cases) {
    const refused = linked(layout({ ...outside, ...files }, links));
    await assert.rejects(refused, /\/other\b.* is outside the extension's package/, JSON.stringify(links));
  }
});

test("a package's skills may lie anywhere, since they are not built", async () => {
  const folder = layout({ "own/extensions/a.ts": EXTENSION, "other/a.md": "" }, { "own/skills": "../other" });
  assert.equal(await entries(join(folder, "own")), "extensions/a.ts");
});
