export class CompileError extends Error {}
export class LinkError extends Error {}
export class RuntimeError extends Error {}

for (const [name, { prototype }] of Object.entries({ CompileError, LinkError, RuntimeError })) {
  Object.defineProperty(prototype, "name", { value: name, writable: true, configurable: true });
}

/** The module is sound as far as we know, and Node might have run it. */
export class UnsupportedFeature extends CompileError {
  constructor(feature: string) {
    super(`WebAssembly that uses ${feature} cannot run in Carrel's sandbox`);
  }
}

export function trap(reason: string): never {
  throw new RuntimeError(reason);
}
