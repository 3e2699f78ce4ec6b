// Gives the SDK the engine's hooks: a stack limit, interrupts, rejections and a module loader.
//
// QuickJS has them all, as fields of its runtime, but componentize-qjs neither sets nor exports them.
// A runtime of our own would need a C compiler for WebAssembly on each author's machine. So the
// component gets one more small module, hooks.wat, which sets those fields.
// The offsets are those of the version in package.json, and are checked before use.

import { readFileSync } from "node:fs";
import wabt from "wabt";
import { HOOKS_MARK, LONGEST_NAME } from "../src/runtime/hooks.ts";
import { bytes, componentOf, name, Reader, type Section, sectionsOf, vector } from "./binary.ts";
import { clearUnread } from "./heap.ts";
import { check, exportedGlobal, imageOf, PAGE, withImage } from "./image.ts";

/** In quickjs.c, for wasm32: `JSRuntime`, `JSContext`, and the union at the end of `JSObject`. */
const RUNTIME = {
  stackTop: 632,
  stackLimit: 636,
  currentException: 640,
  interruptHandler: 656,
  rejectionTracker: 676,
  moduleNormalizer: 696,
  moduleLoader: 704,
};
const CONTEXT = { runtime: 8, evalInternal: 308 };
const OBJECT = { realm: 24, nativeFunction: 28, arrayData: 28, arrayLength: 32 };

const TAG = { object: 0xffff_ffffn, undefined: 3n, uninitialized: 4n, exception: 6n };
const COMPILE_MODULE = 1 | (1 << 5);

/** The linker gives the engine this much stack, at the start of memory: room for 4,000 calls. */
const LINKED_STACK = 16 * PAGE;
/** One as deep as Node's is added at the end of memory. Only the pages that are reached cost anything. */
const STACK = 48 * PAGE;
/** Below the limit, this much is left for the hooks, and as much again for native code that checks none. */
const STACK_MARGIN = PAGE;

const SECTION = { module: 1, coreInstance: 2, component: 4 };
const CORE_INSTANCE = 0x12;

/** The values in the list that `offerHooks` makes. Its mark is also in memory with nothing after it. */
function hooksIn(memory: Buffer): bigint[] {
  const mark = Buffer.from(BigUint64Array.from(HOOKS_MARK, BigInt).buffer);
  for (let at = memory.indexOf(mark, LINKED_STACK); at >= 0; at = memory.indexOf(mark, at + 1)) {
    const values = [0, 1, 2, 3, 4].map((index) => memory.readBigUInt64LE(at + mark.length + 8 * index));
    if (values.every((value) => value >> 32n === TAG.object)) return values;
  }
  check(false, "the list of hooks");
}

/** The numbers that hooks.wat names. */
function numbersIn(memory: Buffer): Record<string, number | bigint> {
  const word = (address: number): number => memory.readUInt32LE(address);
  const values = hooksIn(memory);
  const [call, nameBuffer] = values.map((value) => Number(value & 0xffff_ffffn));
  check(word(nameBuffer + OBJECT.arrayLength) === LONGEST_NAME + 1, "the length of an array");
  const context = word(call + OBJECT.realm);
  const runtime = word(context + CONTEXT.runtime);
  const exception = memory.readBigUInt64LE(runtime + RUNTIME.currentException);
  check(exception === TAG.uninitialized << 32n, "the current exception");
  check(LINKED_STACK - word(runtime + RUNTIME.stackTop) < PAGE, "the top of the stack");
  return {
    UNDEFINED: TAG.undefined << 32n,
    UNINITIALIZED: TAG.uninitialized << 32n,
    EXCEPTION: TAG.exception << 32n,
    COMPILE_MODULE,
    STACK_TOP: memory.length + STACK,
    LOWEST_FOR_HOOKS: memory.length + STACK_MARGIN,
    LOWEST_FOR_CODE: memory.length + 2 * STACK_MARGIN,
    ARRAY_DATA: OBJECT.arrayData,
    ARRAY_LENGTH: OBJECT.arrayLength,
    RUNTIME: runtime,
    CONTEXT: context,
    CALL: word(call + OBJECT.nativeFunction),
    EVAL: word(context + CONTEXT.evalInternal),
    NAME: word(nameBuffer + OBJECT.arrayData),
    NAME_CAPACITY: LONGEST_NAME + 1,
    ON_BUSY: values[2],
    ON_REJECTION: values[3],
    SOURCE_OF: values[4],
    STACK_LIMIT: runtime + RUNTIME.stackLimit,
    CURRENT_EXCEPTION: runtime + RUNTIME.currentException,
    INTERRUPT_HANDLER: runtime + RUNTIME.interruptHandler,
    REJECTION_TRACKER: runtime + RUNTIME.rejectionTracker,
    MODULE_NORMALIZER: runtime + RUNTIME.moduleNormalizer,
    MODULE_LOADER: runtime + RUNTIME.moduleLoader,
  };
}

async function assemble(numbers: Record<string, number | bigint>): Promise<Buffer> {
  const text = readFileSync(new URL("hooks.wat", import.meta.url), "utf8").replace(
    /\b[A-Z][A-Z_]+\b/g,
    (word) => String(numbers[word] ?? word),
  );
  return Buffer.from((await wabt()).parseWat("hooks.wat", text).toBinary({}).buffer);
}

/** The index of the instance of the first module, which has the memory, the table and the stack. */
function mainInstance(sections: Section[]): number {
  let index = 0;
  for (const { body } of sections.filter(({ id }) => id === SECTION.coreInstance)) {
    const reader = new Reader(body);
    for (let left = reader.unsigned(); left > 0; left--, index++) {
      const isInstantiation = reader.unsigned() === 0;
      if (isInstantiation && reader.unsigned() === 0) return index;
      // Its arguments or exports: each a name, a sort and an index.
      for (let items = reader.unsigned(); items > 0; items--) {
        reader.bytes(reader.unsigned() + 1);
        reader.unsigned();
      }
    }
  }
  check(false, "the engine's main instance");
}

export async function withHooks(component: Buffer): Promise<Buffer> {
  const outer = sectionsOf(component);
  const engine = outer.find(({ id }) => id === SECTION.component);
  check(engine !== undefined, "the engine");
  const inner = sectionsOf(engine.body);
  const modules = inner.filter(({ id }) => id === SECTION.module);
  const environment = bytes(name("env"), CORE_INSTANCE, mainInstance(inner));
  const memory = imageOf(modules[0].body);
  const numbers = numbersIn(memory);
  clearUnread(memory, exportedGlobal(modules[0].body, "__heap_base"), Number(numbers.RUNTIME));
  modules[0].body = withImage(modules[0].body, memory, memory.length + STACK);
  engine.body = componentOf([
    ...inner,
    { id: SECTION.module, body: await assemble(numbers) },
    { id: SECTION.coreInstance, body: vector([bytes(0x00, modules.length, vector([environment]))]) },
  ]);
  return componentOf(outer);
}
