// `process.env` as Pi's own code sees it. That code tries some thirty variables to learn which
// terminal it is in. There is none here, and the user would be warned of a denial for each.

/**
 * At first, those that change what Pi's helpers and tools do. Listing adds all that are granted,
 * which is how Pi's shell tool hands them to a command.
 */
const visible = new Set<string | symbol>(["HOME", "PATH", "PI_CODING_AGENT_DIR", "PI_OFFLINE"]);

/** Pi's code reads these only when the extension has asked it for a provider's key. */
const CREDENTIAL = /_(KEY|TOKEN)$|^(ANTHROPIC|AWS|GCLOUD|GOOGLE)_/;

function isVisible(name: string | symbol): boolean {
  return visible.has(name) || CREDENTIAL.test(String(name));
}

export const piVariables: NodeJS.ProcessEnv = new Proxy(
  {},
  {
    get: (_, name) => (isVisible(name) ? Reflect.get(process.env, name) : undefined),
    has: (_, name) => isVisible(name) && name in process.env,
    set: (_, name, value) => visible.add(name) && Reflect.set(process.env, name, value),
    getOwnPropertyDescriptor: (_, name) =>
      isVisible(name) ? Reflect.getOwnPropertyDescriptor(process.env, name) : undefined,
    ownKeys() {
      const names = Object.keys(process.env);
      for (const name of names) visible.add(name);
      return names;
    },
  },
);
