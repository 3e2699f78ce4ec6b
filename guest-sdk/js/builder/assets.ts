// The files that code finds through `import.meta` or `__dirname`, which are embedded beside it.

import { lstatSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Bundle } from "./bundle.ts";
import type { Inputs } from "./inputs.ts";
import { ASKS_FOR_ITS_PLACE, portablePath } from "./loader.ts";
import type { Source } from "./package.ts";
import { PI, PI_ASSETS } from "./pi-packages.ts";

/** Prompts, templates and translations are far smaller. Screen recordings for a README are not. */
const LARGEST_FILE = 1024 * 1024;
const LARGEST_TOTAL = 16 * 1024 * 1024;
const NEVER_READ = /\.(node|map|d\.[cm]?ts)$|\/(package-lock\.json|pnpm-lock\.yaml|yarn\.lock)$/;
const CODE = /\.[cm]?[jt]sx?$/;

/** Every file below `folder`. Links are not followed, since they may loop or lead outside. */
function filesUnder(inputs: Inputs, folder: string, warnings: Set<string>): string[] {
  return inputs.list(folder).flatMap((name) => {
    const path = join(folder, name);
    const found = lstatSync(path);
    if (found.isSymbolicLink()) warnings.add(`${inputs.name(path)} is not embedded: it is a link`);
    return found.isDirectory() ? filesUnder(inputs, path, warnings) : found.isFile() ? [path] : [];
  });
}

/** Gives each file's content by its embedded path. */
export function assets(
  { inputs, entries, ownsFolder }: Source,
  bundle: Bundle,
  warnings: Set<string>,
): Map<string, Uint8Array> {
  const embedded = new Map<string, Uint8Array>();
  for (const [reader, files] of Object.entries(PI_ASSETS)) {
    if (!bundle.files.includes(join(PI, reader))) continue;
    for (const file of files)
      embedded.set(portablePath(inputs, join(PI, file)), readFileSync(join(PI, file)));
  }

  const asking = bundle.files.filter((path) => ASKS_FOR_ITS_PLACE.test(bundle.texts.get(path) ?? ""));
  const packages = new Set(asking.map((path) => inputs.packageOf(path) ?? inputs.root));
  let total = 0;
  for (const folder of packages) {
    const isOwn = folder === inputs.root;
    if (isOwn && !ownsFolder) {
      warnings.add("it may read files beside its source; to embed them, name its folder instead of the file");
    }
    for (const path of isOwn && !ownsFolder ? entries : filesUnder(inputs, folder, warnings)) {
      if (NEVER_READ.test(path) || (!isOwn && CODE.test(path))) continue;
      const { size } = statSync(path);
      if (size > LARGEST_FILE || total + size > LARGEST_TOTAL) {
        warnings.add(`${inputs.name(path)} is not embedded: a file may have 1 MiB, and all of them 16 MiB`);
        continue;
      }
      total += size;
      embedded.set(portablePath(inputs, path), inputs.read(path));
    }
  }
  return embedded;
}
