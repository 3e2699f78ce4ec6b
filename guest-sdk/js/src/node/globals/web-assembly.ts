// `WebAssembly`. A module's functions are translated to JavaScript as they are first called.
//
// The host cannot run them, since JavaScript must see their memory as an `ArrayBuffer`. npm's polywasm
// works in the same way as src/wasm, but has no traps, and copies the globals that Emscripten's side
// modules share.

import { decode, type Parts } from "../../wasm/decode.ts";
import { CompileError, LinkError, RuntimeError } from "../../wasm/errors.ts";
import { type Imports, instantiate } from "../../wasm/link.ts";
import { Global, Memory, Table } from "../../wasm/objects.ts";
import { reporting } from "../../wasm/running.ts";
import { translate } from "../../wasm/translate.ts";
import { provide, tag } from "../support/globals.ts";

/** Code looks for a feature by compiling a module that is smaller than this, which must fail at once. */
const PROBE_SIZE = 4096;

const decoded = new WeakMap<object, Parts>();

function copyOf(source: unknown): Uint8Array {
  if (source instanceof ArrayBuffer) return new Uint8Array(source.slice(0));
  if (!ArrayBuffer.isView(source)) throw new TypeError("WebAssembly: Argument 0 must be a buffer source");
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
}

function check(bytes: Uint8Array, largest: number): Parts {
  const parts = decode(bytes);
  const { functions, bodies } = parts;
  if (bytes.length > largest) return parts;
  for (let index = functions.length - bodies.length; index < functions.length; index++)
    translate(parts, index);
  return parts;
}

function partsOf(module: unknown): Parts {
  const parts = decoded.get(module as object);
  if (!parts) throw new TypeError("WebAssembly: Argument 0 must be a WebAssembly.Module");
  return parts;
}

class Module {
  constructor(source: unknown) {
    decoded.set(
      this,
      reporting(() => check(copyOf(source), PROBE_SIZE)),
    );
  }

  static imports(of: Module): object[] {
    return partsOf(of).imports.map(({ module, name, kind }) => ({ module, name, kind }));
  }

  static exports(of: Module): object[] {
    return partsOf(of).exports.map(({ name, kind }) => ({ name, kind }));
  }

  static customSections(of: Module, wanted: string): ArrayBuffer[] {
    return partsOf(of).custom.flatMap(([name, content]) => (name === wanted ? [content.slice().buffer] : []));
  }
}

class Instance {
  readonly #exports: object;

  constructor(module: Module, imports?: Imports) {
    this.#exports = instantiate(partsOf(module), imports);
  }

  get exports(): object {
    return this.#exports;
  }
}

const functions = {
  validate(source: unknown): boolean {
    try {
      check(copyOf(source), Infinity);
      return true;
    } catch (error) {
      if (error instanceof CompileError) return false;
      throw error;
    }
  },
  compile: async (source: unknown): Promise<Module> => new Module(source),
  async instantiate(source: unknown, imports?: Imports): Promise<object> {
    const module = source instanceof Module ? source : new Module(source);
    // As in Node, its start does not run before the caller has gone on.
    await undefined;
    const instance = new Instance(module, imports);
    return module === source ? instance : { module, instance };
  },
  compileStreaming: async (response: Response | Promise<Response>): Promise<Module> =>
    new Module(await (await response).arrayBuffer()),
  instantiateStreaming: async (response: Response | Promise<Response>, imports?: Imports): Promise<object> =>
    functions.instantiate(await (await response).arrayBuffer(), imports),
};

const classes = { Global, Instance, Memory, Module, Table };
tag(Object.fromEntries(Object.entries(classes).map(([name, Kind]) => [`WebAssembly.${name}`, Kind])));
const WebAssembly = Object.defineProperty({ ...functions }, Symbol.toStringTag, { value: "WebAssembly" });
provide({ ...classes, CompileError, LinkError, RuntimeError }, WebAssembly);
provide({ WebAssembly });
