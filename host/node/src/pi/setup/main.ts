// Usage: node main.ts PI_PACKAGE_FOLDER REQUEST
//
// What `carrel setup pi` and `carrel doctor` ask of Pi's settings. It prints its answer as JSON.

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { type Change, Editor, parse, takeBack } from "./changes.ts";
import { read, replace } from "./files.ts";
import { loadedBy, type Native, type Pi, type Place } from "./native.ts";

type Request = { cwd: string; trustsProject: boolean; journal: string } & (
  | { action: "list" }
  | { action: "handOver"; sources: string[]; bridge: string }
  | { action: "undo"; dryRun: boolean }
);

/** What was done to one file of settings. It is stored before the file is changed. */
interface Edited {
  agentDir: string;
  /** The project, unless the file is the user's. */
  project: string | null;
  /** As it was before the first change, or null if there was no file. */
  original: string | null;
  changes: Change[];
}

interface Storage {
  withLock(scope: "global" | "project", work: (text: string | undefined) => undefined): void;
}

const FORMAT = 1;

const pi: Pi = await import(pathToFileURL(join(process.argv[2], "dist/index.js")).href);
const request: Request = JSON.parse(process.argv[3]);
const place: Place = {
  cwd: request.cwd,
  agentDir: pi.getAgentDir(),
  trustsProject: request.trustsProject || undefined,
};

function fileOf({ agentDir, project }: Pick<Edited, "agentDir" | "project">): string {
  return join(project ? join(project, pi.CONFIG_DIR_NAME) : agentDir, "settings.json");
}

/** Pi's own way to write would take a step for each list, and would not replace the file in one. */
function underLock({ agentDir, project }: Edited, work: (text: string | undefined) => undefined): void {
  const manager = pi.SettingsManager.create(project ?? place.cwd, agentDir, { projectTrusted: false });
  (manager as unknown as { storage: Storage }).storage.withLock(project ? "project" : "global", work);
}

function readJournal(): Edited[] {
  const { format = FORMAT, files = [] } = JSON.parse(read(request.journal) ?? "{}");
  if (format !== FORMAT) throw new Error(`${request.journal} is from a newer Carrel; use that one`);
  return files;
}

function writeJournal(files: Edited[]): void {
  if (files.length > 0) replace(request.journal, JSON.stringify({ format: FORMAT, files }));
  else rmSync(request.journal, { force: true });
}

function edit(project: string | null, work: (editor: Editor) => void): void {
  const journal = readJournal();
  const fresh: Edited = { agentDir: place.agentDir, project, original: null, changes: [] };
  underLock(fresh, (text) => {
    const editor = new Editor(parse(text));
    work(editor);
    if (editor.changes.length === 0) return;
    const known = journal.find((edited) => fileOf(edited) === fileOf(fresh));
    if (known) known.changes.push(...editor.changes);
    else journal.push({ ...fresh, original: text ?? null, changes: editor.changes });
    writeJournal(journal);
    replace(fileOf(fresh), JSON.stringify(editor.settings, null, 2));
  });
}

function turnOff(editor: Editor, { source, files, project, isInProjectSettings }: Native): void {
  const { origin, source: entry } = files[0].metadata;
  // No filter applies to a package that is one file.
  if (origin === "package") {
    if (statSync(source).isFile()) editor.remove(entry);
    else editor.silence(entry);
    return;
  }
  for (const { path } of files) {
    // Pi goes by the first mention of a file, and the user's list comes before what it finds in a project.
    if (project && !isInProjectSettings) editor.add("extensions", path);
    editor.add("extensions", `-${path}`);
  }
}

async function list(): Promise<object> {
  const { native, bridges, missing } = await loadedBy(pi, place);
  const settings = fileOf({ agentDir: place.agentDir, project: null });
  return { version: pi.VERSION, settings, native, bridges: bridges.map(({ source }) => source), missing };
}

async function handOver(sources: string[], bridge: string): Promise<object> {
  const { native, bridges } = await loadedBy(pi, place);
  const others = bridges.filter(({ source }) => source !== bridge);
  const leaving = [...native.filter(({ source }) => sources.includes(source)), ...others];
  // The bridge comes first, so that nothing is ever off without it.
  edit(null, (editor) => {
    for (const each of leaving) if (!each.isInProjectSettings) turnOff(editor, each);
    // Not among the packages, whose files some extensions read: no grant reaches Carrel's folders.
    editor.add("extensions", bridge);
  });
  const inProject = leaving.filter((each) => each.isInProjectSettings);
  if (inProject.length > 0) {
    edit(place.cwd, (editor) => {
      for (const each of inProject) turnOff(editor, each);
    });
  }
  return list();
}

function restore(edited: Edited): void {
  underLock(edited, (text) => {
    if (text === undefined) return;
    const [settings, original] = [parse(text), parse(edited.original ?? undefined)];
    takeBack(settings, edited.changes);
    for (const list of ["packages", "extensions"] as const)
      if (settings[list]?.length === 0 && !original[list]) delete settings[list];
    if (!isDeepStrictEqual(settings, original)) replace(fileOf(edited), JSON.stringify(settings, null, 2));
    else if (edited.original === null) rmSync(fileOf(edited));
    else replace(fileOf(edited), edited.original);
  });
}

function undo(dryRun: boolean): string[] {
  let journal = readJournal();
  // The bridge goes last.
  const ours = journal.filter(({ agentDir }) => agentDir === place.agentDir).reverse();
  for (const edited of dryRun ? [] : ours) {
    restore(edited);
    journal = journal.filter((other) => other !== edited);
    writeJournal(journal);
  }
  return ours.map(fileOf);
}

async function answer(): Promise<unknown> {
  if (request.action === "handOver") return handOver(request.sources, request.bridge);
  return request.action === "undo" ? undo(request.dryRun) : list();
}

try {
  console.log(JSON.stringify(await answer()));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
