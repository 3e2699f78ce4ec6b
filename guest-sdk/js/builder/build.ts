// From an extension's source to a component. None of the extension's code runs.

import { assets } from "./assets.ts";
import { customSection } from "./binary.ts";
import { bundle } from "./bundle.ts";
import { factsOf } from "./facts.ts";
import { type Input, sha256 } from "./inputs.ts";
import { apparentNeeds } from "./needs.ts";
import { openSource, type Part } from "./package.ts";
import { distanceFromTested, TESTED } from "./pi-in-use.ts";
import { PI_VERSION } from "./pi-packages.ts";
import { snapshot } from "./snapshot.ts";
import { subscribedEvents } from "./subscriptions.ts";

export interface Report {
  format: 1;
  /** The package's folder, which the inputs' paths start from. */
  root: string;
  inputs: Input[];
  warnings: string[];
}

function jsonSection(name: string, value: object): Buffer {
  return customSection(name, Buffer.from(JSON.stringify(value)));
}

/** Stands for the author's files alone, so that it outlives the cache and this version of the SDK. */
function sourceDigest(inputs: Input[]): string {
  const files = inputs.flatMap((input) =>
    input.kind === "file" && !input.unpinned ? [[input.path, input.sha256]] : [],
  );
  return `sha256:${sha256(JSON.stringify(files))}`;
}

export async function build(path: string, part: Part = {}): Promise<{ component: Buffer; report: Report }> {
  const warnings = new Set<string>();
  const source = await openSource(path, warnings, part);
  const linked = await bundle(source, warnings);
  const embedded = new Map([...assets(source, linked, warnings), ...linked.embedded]);
  const inputs = source.inputs.all();
  const used = new Set(linked.files);
  const texts = new Map([...linked.texts].filter(([path]) => used.has(path)));
  const capabilities = apparentNeeds(linked.files.map((file) => texts.get(file) ?? ""));
  const facts = await factsOf(source, linked);
  const events = await subscribedEvents(texts);
  if (facts.resources) {
    if (!events?.includes("resources_discover")) events?.push("resources_discover");
    if (!capabilities.some(({ grant }) => grant === "context.edit"))
      capabilities.push({ grant: "context.edit", reason: "the package has skills, prompts or themes" });
  }
  if (distanceFromTested(PI_VERSION) > 0) {
    warnings.add(
      `it is linked with Pi ${PI_VERSION}, and this Carrel was tested up to ${TESTED.newest.join(".")}; ` +
        "if it misbehaves, update Carrel",
    );
  }
  const component = Buffer.concat([
    await snapshot(linked, facts),
    ...(source.manifest ? [jsonSection("carrel:manifest", source.manifest)] : []),
    jsonSection("carrel:needs", { format: 1, capabilities, events }),
    jsonSection("carrel:source", {
      format: 1,
      digest: sourceDigest(inputs),
      firstDigest: sourceDigest(inputs.filter((input) => !("added" in input))),
    }),
    ...[...embedded].map(([name, content]) => customSection(`carrel:file:${name}`, content)),
  ]);
  return { component, report: { format: 1, root: source.inputs.root, inputs, warnings: [...warnings] } };
}
