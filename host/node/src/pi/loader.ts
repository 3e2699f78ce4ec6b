// A resource loader for one session: another loader's resources, and then Carrel.

import {
  DefaultResourceLoader,
  type EventBus,
  type ExtensionRuntime,
  type LoadExtensionsResult,
  type ResourceLoader,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { Binding } from "./binding.ts";
import type { Link } from "./link.ts";

export interface LoaderOptions {
  link: Link;
  cwd: string;
  agentDir: string;
  eventBus: EventBus | undefined;
  /** The tools that the session gets from the embedder. */
  customTools: string[];
}

/** `base` has been loaded, and may serve other sessions too. */
export async function sandboxedLoader(
  base: ResourceLoader,
  options: LoaderOptions,
  reason?: string,
): Promise<ResourceLoader> {
  let extensions = await withCarrel(base.getExtensions(), options, reason);
  const own: Partial<ResourceLoader> = {
    getExtensions: () => extensions,
    async reload(reloadOptions) {
      await base.reload(reloadOptions);
      extensions = await withCarrel(base.getExtensions(), options, "reload");
    },
  };
  return new Proxy(base, {
    get(target, key) {
      const value = Reflect.get(Object.hasOwn(own, key) ? own : target, key);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

async function withCarrel(
  native: LoadExtensionsResult,
  options: LoaderOptions,
  reason?: string,
): Promise<LoadExtensionsResult> {
  const { link, cwd, agentDir, eventBus, customTools } = options;
  link.nativeTools = [...customTools, ...native.extensions.flatMap(({ tools }) => [...tools.keys()])];
  link.session?.update({ tools: link.reservedTools() });
  // An otherwise empty loader is the one way to have Pi run a factory.
  const loader = new DefaultResourceLoader({
    cwd,
    agentDir,
    eventBus,
    settingsManager: SettingsManager.inMemory(),
    extensionFactories: [{ name: "carrel", factory: (pi) => new Binding(pi, link).load(reason) }],
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
  });
  await loader.reload();
  const own = loader.getExtensions();
  if (own.extensions.length !== 1) throw new Error(`Pi did not load Carrel: ${own.errors[0]?.error}`);
  own.runtime.mcpServers = native.runtime.mcpServers;
  own.runtime.pendingNamespaces = native.runtime.pendingNamespaces;
  return {
    ...native,
    extensions: [...native.extensions, ...own.extensions],
    runtime: both(native.runtime, own.runtime),
  };
}

/**
 * Each extension's `pi` is tied to its loader's runtime, and a session binds just one. This binds the
 * native extensions' as Pi would have, and the session's own as well.
 */
function both(native: ExtensionRuntime, own: ExtensionRuntime): ExtensionRuntime {
  const invalidate = (message?: string): void => {
    own.invalidate(message);
    native.invalidate(message);
  };
  return new Proxy(native, {
    get(target, key) {
      if (key === "invalidate") return invalidate;
      const value = Reflect.get(target, key);
      if (key === "pendingNativeProviderRegistrations" || key === "pendingVirtualModelRegistrations")
        return [...native[key], ...own[key]];
      return typeof value === "function" ? Reflect.get(own, key) : value;
    },
    set: (target, key, value) =>
      Reflect.set(target, key, value) && (typeof value !== "function" || Reflect.set(own, key, value)),
  });
}
