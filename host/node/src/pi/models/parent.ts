// What a Pi session lends to a subagent. A subagent has no tools of the agent's: each call runs in its
// parent, with the parent's own tool, behind all the gates and filters that the parent has.

import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type AgentTool, runToolCall } from "@earendil-works/pi-agent-core";
import {
  AgentSession,
  type AgentToolResult,
  type ExtensionAPI,
  loadProjectContextFiles,
  type PromptTemplate,
  type Skill,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { CarrelError } from "../../error.ts";
import { failedMessage } from "../../generated/deltas.ts";
import { PI_TOOLS } from "../../generated/pi.ts";
import type { Fields } from "../../types.ts";
import type { Binding } from "../binding.ts";

/** These only look, so a parent that may read may lend them even if it does not use them. */
const SEARCHING = ["grep", "find", "ls"];
const WITH_PATH = ["read", "write", "edit", ...SEARCHING];
/** As long as a handler may take by default. */
const STARTING_MS = 30_000;

interface Resources {
  settings: ReturnType<ExtensionAPI["getSettings"]>;
  contextFiles: { path: string; content: string }[];
  skills: Skill[];
  prompts: PromptTemplate[];
  systemPrompt: string | undefined;
  appendSystemPrompt: string[];
}

export interface LentCall {
  toolCallId: string;
  toolName: string;
  input: Fields;
}

/** Pi gives an extension no way to its session, so this sees which one answers for `pi`. */
function sessionOf(pi: ExtensionAPI): AgentSession {
  const { prototype } = AgentSession;
  const { getAllTools } = prototype;
  let found: AgentSession | undefined;
  prototype.getAllTools = function (this: AgentSession) {
    found = this;
    return [];
  };
  try {
    pi.getAllTools();
  } finally {
    prototype.getAllTools = getAllTools;
  }
  // Without its gates there must be no subagent.
  if (!found?.agent.beforeToolCall || !found.agent.afterToolCall)
    throw new CarrelError("unsupported", "subagents under this version of Pi");
  return found;
}

function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}

export class Parent {
  readonly session: AgentSession;
  /** The subagent's. */
  readonly folder: string;
  readonly #binding: Binding;
  readonly #root: string;

  constructor(binding: Binding, folder = ".") {
    this.#binding = binding;
    this.session = sessionOf(binding.pi);
    this.#root = binding.view.context.cwd;
    const realRoot = realpathSync(this.#root);
    let real: string | undefined;
    try {
      real = realpathSync(resolve(this.#root, folder));
    } catch {
      // The error below does not say whether a folder outside exists.
    }
    if (!real || !isWithin(realRoot, real))
      throw new Error(`a subagent's folder must exist within ${this.#root}, and ${folder} does not`);
    this.folder = resolve(this.#root, relative(realRoot, real));
  }

  /** The tools that it lends now. */
  tools(): ToolDefinition[] {
    const active = this.session.getActiveToolNames();
    const names = new Set([...active, ...(active.includes("read") ? SEARCHING : [])]);
    const spawning = this.#spawningTools();
    // Other tools would work in the parent's folder, or start subagents that pass for the parent's.
    const isLent = ({ name, reachesTools, exposure }: ToolDefinition): boolean =>
      exposure !== "hidden" &&
      (name === "bash" ||
        WITH_PATH.includes(name) ||
        (this.folder === this.#root && !reachesTools && !spawning.includes(name)));
    return [...names].flatMap((name) => this.session.getToolDefinition(name) ?? []).filter(isLent);
  }

  /** The tools that a subagent must not get from anywhere else. */
  withheld(): string[] {
    const lent = this.tools().map(({ name }) => name);
    const active = this.session.getActiveToolNames();
    const unused = this.session.getAllTools().filter(({ name }) => !active.includes(name));
    return [...PI_TOOLS, ...unused.map(({ name }) => name)].filter((name) => !lent.includes(name));
  }

  /** The instructions that the parent was given, and those of the folders down to the subagent's. */
  resources(): Resources {
    const loader = this.session.resourceLoader;
    const { agentDir } = this.#binding.link.options;
    const below = this.folder === this.#root ? [] : loadProjectContextFiles({ cwd: this.folder, agentDir });
    const isBelow = ({ path }: { path: string }): boolean =>
      isWithin(this.#root, path) && relative(this.#root, path).includes(sep);
    return {
      settings: this.session.settingsManager.getSettings(),
      contextFiles: [...loader.getAgentsFiles().agentsFiles, ...below.filter(isBelow)],
      skills: loader.getSkills().skills,
      prompts: loader.getPrompts().prompts,
      systemPrompt: loader.getSystemPrompt(),
      appendSystemPrompt: loader.getAppendSystemPrompt(),
    };
  }

  /** Gates answer only once `session_start` is over, so a handler of that would wait for ever for a tool. */
  async started(): Promise<void> {
    const over = new AbortController();
    const late = sleep(STARTING_MS, undefined, { signal: over.signal }).then(() => {
      throw new Error(
        "a subagent cannot use tools until its parent has started; do not await it in session_start",
      );
    });
    await Promise.race([this.#binding.enter(this.#binding.view.context), late]).finally(() => over.abort());
  }

  async call(
    { toolCallId, toolName, input }: LentCall,
    signal: AbortSignal | undefined,
    onUpdate?: (partial: AgentToolResult<unknown>) => void,
  ): Promise<{ result: AgentToolResult<unknown>; isError: boolean }> {
    await this.started();
    this.#binding.ended.throwIfAborted();
    const { agent, extensionRunner } = this.session;
    const definition = this.tools().find(({ name }) => name === toolName);
    if (!definition) throw new Error(`the subagent's parent has no tool \`${toolName}\` to lend`);
    const tool: AgentTool = {
      ...definition,
      execute: (id, params, signal, update) =>
        definition.execute(id, params, signal, update, extensionRunner.createToolContext(id, signal)),
    };
    // Gates and running tools are told apart by this, so it must not be one of the parent's.
    const id = `subagent-${crypto.randomUUID()}-${toolCallId.replace(/[^\w-]/g, "").slice(0, 64)}`;
    const call = {
      type: "toolCall",
      id,
      name: toolName,
      arguments: this.#rebased(toolName, input) as never,
    } as const;
    const asker = failedMessage({ provider: "subagent", id: "subagent" }, "", false);
    const { result, isError } = await runToolCall(call, {
      tools: [tool],
      assistantMessage: { ...asker, content: [call], stopReason: "toolUse" },
      context: { messages: agent.state.messages, tools: agent.state.tools },
      beforeToolCall: agent.beforeToolCall,
      afterToolCall: agent.afterToolCall,
      signal,
      onUpdate,
    });
    return { result, isError };
  }

  /** The parent's tools and gates read a call from the parent's folder, so it is written for that. */
  #rebased(toolName: string, input: Fields): Fields {
    if (this.folder === this.#root) return input;
    if (toolName === "bash" && typeof input.command === "string") {
      const quoted = `'${this.folder.replaceAll("'", "'\\''")}'`;
      return { ...input, command: `cd ${quoted} || exit\n${input.command}` };
    }
    const path = input.path ?? (SEARCHING.includes(toolName) ? "." : undefined);
    if (typeof path !== "string") return input;
    const plain = path.replace(/^@/, "");
    const isAnchored = isAbsolute(plain) || /^(~(\/|$)|file:\/\/)/.test(plain);
    return isAnchored ? input : { ...input, path: resolve(this.folder, plain) };
  }

  #spawningTools(): string[] {
    const { extensions = [], registrations } = this.#binding.link.session ?? {};
    const spawners = extensions
      .filter(({ capabilities }) => capabilities.some(({ name }) => name === "agent.spawn"))
      .map(({ name }) => name);
    const tools = registrations?.tools.filter(({ extension }) => spawners.includes(extension));
    return tools?.map(({ name }) => name) ?? [];
  }
}
