// Pi's `DefaultResourceLoader`, for a session in the sandbox. Pi's would search the disk, install packages
// and load native code. This one takes what the parent has loaded, and runs the extension's own factories.

import { readFileSync } from "node:fs";
import { createEventBus } from "pi:core/event-bus.js";
import { createExtensionRuntime, loadExtensionFromFactory } from "pi:core/extensions/loader.js";
import { loadSkills } from "pi:core/skills.js";
import type * as Pi from "@earendil-works/pi-coding-agent";

type Options = Partial<ConstructorParameters<typeof Pi.DefaultResourceLoader>[0]> & { cwd: string };
type Loaded<Name extends keyof Pi.ResourceLoader> = ReturnType<Pi.ResourceLoader[Name]>;

const { subagents, unsupported } = carrelSandbox.linking;

const PATHS_TO_LOAD = [
  "additionalExtensionPaths",
  "additionalPromptTemplatePaths",
  "additionalThemePaths",
] as const;

/** Pi takes a prompt or the path of one. */
function promptText(given: string): string {
  return /^\/[^\n]*\.\w+$/.test(given) ? readFileSync(given, "utf8") : given;
}

function overridden<Value>(base: Value, override?: (base: Value) => Value): Value {
  return override ? override(base) : base;
}

export class DefaultResourceLoader implements Pi.ResourceLoader {
  /** Pi's has this, and packages set it to have their factories run afresh, as they always are here. */
  loaded = false;
  readonly #options: Options;
  #extensions: Pi.LoadExtensionsResult = { extensions: [], errors: [], runtime: createExtensionRuntime() };
  #skills: Loaded<"getSkills"> = { skills: [], diagnostics: [] };
  #prompts: Loaded<"getPrompts"> = { prompts: [], diagnostics: [] };
  #agentsFiles: Loaded<"getAgentsFiles"> = { agentsFiles: [] };
  #systemPrompt: string | undefined;
  #appendSystemPrompt: string[] = [];

  constructor(options: Options) {
    this.#options = options;
  }

  /** Whether Pi's would load the user's extensions. */
  get hasExtensions(): boolean {
    return !this.#options.noExtensions;
  }

  async reload(): Promise<void> {
    const options = this.#options;
    for (const name of PATHS_TO_LOAD.filter((each) => options[each]?.length))
      throw unsupported(
        `The option ${name} of DefaultResourceLoader`,
        `is not offered, and names ${options[name]}`,
      );
    const parent = subagents.inheritance(options.cwd);
    this.#extensions = overridden(await this.#runFactories(), options.extensionsOverride);
    const skills = { skills: options.noSkills ? [] : parent.skills, diagnostics: [] };
    this.#skills = overridden(
      this.#withSkills(skills, options.additionalSkillPaths ?? []),
      options.skillsOverride,
    );
    const prompts: Loaded<"getPrompts"> = {
      prompts: options.noPromptTemplates ? [] : parent.prompts,
      diagnostics: [],
    };
    this.#prompts = overridden(prompts, options.promptsOverride);
    const agentsFiles = options.noContextFiles ? [] : parent.contextFiles;
    this.#agentsFiles = overridden({ agentsFiles }, options.agentsFilesOverride);
    const systemPrompt = options.systemPrompt ? promptText(options.systemPrompt) : parent.systemPrompt;
    this.#systemPrompt = overridden(systemPrompt, options.systemPromptOverride);
    const appended = options.appendSystemPrompt?.map(promptText) ?? parent.appendSystemPrompt;
    this.#appendSystemPrompt = overridden(appended, options.appendSystemPromptOverride);
    this.loaded = true;
  }

  extendResources({
    skillPaths = [],
    promptPaths = [],
    themePaths = [],
  }: Parameters<Pi.ResourceLoader["extendResources"]>[0]): void {
    if (promptPaths.length + themePaths.length > 0)
      throw unsupported("Adding prompts or themes to a subagent");
    const skills = this.#withSkills(
      this.#skills,
      skillPaths.map(({ path }) => path),
    );
    this.#skills = overridden(skills, this.#options.skillsOverride);
  }

  getExtensions(): Pi.LoadExtensionsResult {
    return this.#extensions;
  }

  getSkills(): Loaded<"getSkills"> {
    return this.#skills;
  }

  getPrompts(): Loaded<"getPrompts"> {
    return this.#prompts;
  }

  /** A subagent draws nothing. */
  getThemes(): Loaded<"getThemes"> {
    return { themes: [], diagnostics: [] };
  }

  getAgentsFiles(): Loaded<"getAgentsFiles"> {
    return this.#agentsFiles;
  }

  getSystemPrompt(): string | undefined {
    return this.#systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    return this.#appendSystemPrompt;
  }

  // The prompts come as text.
  getSystemPromptSource(): undefined {
    return undefined;
  }

  getAppendSystemPromptSources(): never[] {
    return [];
  }

  #withSkills(base: Loaded<"getSkills">, skillPaths: string[]): Loaded<"getSkills"> {
    if (skillPaths.length === 0) return base;
    const { cwd, agentDir = cwd } = this.#options;
    const { skills, diagnostics } = loadSkills({ cwd, agentDir, skillPaths, includeDefaults: false });
    return { skills: [...base.skills, ...skills], diagnostics: [...base.diagnostics, ...diagnostics] };
  }

  async #runFactories(): Promise<Pi.LoadExtensionsResult> {
    const { cwd, eventBus = createEventBus(), extensionFactories = [] } = this.#options;
    const result: Pi.LoadExtensionsResult = { extensions: [], errors: [], runtime: createExtensionRuntime() };
    for (const [index, given] of extensionFactories.entries()) {
      const { name, factory } = typeof given === "function" ? { name: index + 1, factory: given } : given;
      const path = `<inline:${name}>`;
      try {
        result.extensions.push(await loadExtensionFromFactory(factory, cwd, eventBus, result.runtime, path));
      } catch (error) {
        result.errors.push({ path, error: (error as Error).message });
      }
    }
    return result;
  }
}
