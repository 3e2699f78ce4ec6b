// The names in Pi's SDK that have to do with a second session. Importing one costs nothing: Pi's session
// code is loaded on first use.

type Sessions = typeof import("./session/index.ts");

function sessions(name: string): Sessions {
  return carrelSandbox.linking.helper("sessions", name);
}

export function createAgentSession(options?: never): Promise<unknown> {
  return sessions("createAgentSession").createAgentSession(options);
}

export function createExtensionRuntime(): unknown {
  return sessions("createExtensionRuntime").createExtensionRuntime();
}

/** A class that is loaded when it is used. `prototypeOf` gives what the extension sees as its prototype. */
function lazyClass(name: keyof Sessions, prototypeOf = (real: object): object => real): unknown {
  const load = (): (new (...args: unknown[]) => object) => sessions(name)[name] as never;
  // A bound function can be constructed, and has no `prototype` that a proxy would have to report.
  return new Proxy(Object.bind(null), {
    construct: (_, args, target) => Reflect.construct(load(), args, target),
    get(_, key) {
      if (key === Symbol.hasInstance) return (value: unknown) => value instanceof load();
      return key === "prototype" ? prototypeOf(load().prototype) : Reflect.get(load(), key);
    },
  });
}

/** In Pi, a change to this prototype changes the user's own session. */
function withPatchesReported(prototype: object): object {
  return new Proxy(prototype, {
    defineProperty(target, key, descriptor) {
      carrelSandbox.linking.reportUnsupported(
        `changing AgentSession.prototype.${String(key)} has no effect on the agent's own session`,
      );
      return Reflect.defineProperty(target, key, descriptor);
    },
  });
}

export const AgentSession: unknown = /* @__PURE__ */ lazyClass("AgentSession", withPatchesReported);
export const DefaultResourceLoader: unknown = /* @__PURE__ */ lazyClass("DefaultResourceLoader");
export const ModelRuntime: unknown = /* @__PURE__ */ lazyClass("ModelRuntime");
