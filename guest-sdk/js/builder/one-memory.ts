// Leaves a component with one linear memory, so that twice as many instances fit in a process.
//
// The engine imports a module loader for the time of the snapshot. Afterwards componentize-qjs
// plugs that import with a component whose functions trap, and which has a memory only because
// they take strings. Here they get the numbers that those strings are passed as, so the engine's
// code is untouched and a call still traps.

import {
  bytes,
  COMPONENT_HEADER,
  componentOf,
  MODULE_HEADER,
  name,
  type Section,
  section,
  sectionsOf,
  vector,
} from "./binary.ts";

const LOADER = "local:init/module-loader";
/** An address and a length for each string, and an address for the result. */
const FUNCTIONS = [
  { title: "resolve", parameters: [..."abcde"] },
  { title: "load", parameters: [..."abc"] },
];

const CORE = { type: 1, function: 3, export: 7, code: 10 };
const SECTION = { module: 1, core: 2, component: 4, instance: 5, alias: 6, type: 7, canon: 8, import: 10 };
const EXPORT_SECTION = 11;
const SORT = { function: 0x01, instance: 0x05 };
const [I32, U32] = [0x7f, 0x79];

type LoaderFunction = (typeof FUNCTIONS)[number];

/** A vector with one item for each function. */
function forEach(encode: (each: LoaderFunction, index: number) => Buffer): Buffer {
  return vector(FUNCTIONS.map(encode));
}

/** `(func (param "a" u32) …)` */
function functionType({ parameters }: LoaderFunction): Buffer {
  return bytes(0x40, vector(parameters.map((each) => bytes(name(each), U32))), 0x01, 0x00);
}

/** `(instance (type (func …)) (export "resolve" (func (type 0))) …)` */
function loaderType(): Buffer {
  const declarations = FUNCTIONS.flatMap((each, index) => [
    bytes(0x01, functionType(each)),
    bytes(0x04, 0x00, name(each.title), SORT.function, index),
  ]);
  return bytes(0x42, vector(declarations));
}

/** `(module (func (export "resolve") (param i32 …) unreachable) …)` */
function trappingModule(): Buffer {
  const types = forEach(({ parameters }) => bytes(0x60, vector(parameters.map(() => I32)), vector([])));
  const functions = forEach((_, index) => bytes(index));
  const exports = forEach(({ title }, index) => bytes(name(title), 0x00, index));
  const code = forEach(() => vector([0x00, 0x00, 0x0b]));
  return bytes(
    MODULE_HEADER,
    section(CORE.type, types),
    section(CORE.function, functions),
    section(CORE.export, exports),
    section(CORE.code, code),
  );
}

/** Instantiates that module, lifts its functions, and exports them as the loader. */
function plug(): Buffer {
  const aliases = forEach(({ title }) => bytes(0x00, 0x00, 0x01, 0, name(title)));
  const lifts = forEach((_, index) => bytes(0x00, 0x00, index, vector([]), index));
  const members = forEach(({ title }, index) => bytes(0x00, name(title), SORT.function, index));
  return bytes(
    COMPONENT_HEADER,
    section(SECTION.module, trappingModule()),
    section(SECTION.core, vector([bytes(0x00, 0, vector([]))])),
    section(SECTION.alias, aliases),
    section(SECTION.type, forEach(functionType)),
    section(SECTION.canon, lifts),
    section(SECTION.instance, vector([bytes(0x01, members)])),
    section(EXPORT_SECTION, vector([bytes(0x00, name(LOADER), SORT.instance, 0, 0x00)])),
  );
}

function expected(found: Section | undefined, isRight = true): Section {
  if (found && isRight) return found;
  throw new Error("componentize-qjs has changed how it plugs its module loader");
}

export function withOneMemory(component: Buffer): Buffer {
  const outer = sectionsOf(component);
  const nested = outer.filter(({ id }) => id === SECTION.component);
  const engine = expected(nested[0], nested.length === 2);
  const inner = sectionsOf(engine.body);
  const type = inner[inner.findIndex(({ id, body }) => id === SECTION.import && body.includes(LOADER)) - 1];
  // The section before an import holds its type, and nothing else.
  const isLoaderType = type?.id === SECTION.type && type.body[0] === 1 && type.body.includes("referrer");
  expected(type, isLoaderType).body = vector([loaderType()]);
  engine.body = componentOf(inner);
  expected(nested[1], nested[1].body.includes(LOADER)).body = plug();
  return componentOf(outer);
}
