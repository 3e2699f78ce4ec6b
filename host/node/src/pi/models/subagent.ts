// A subagent that Pi runs: a session of its own in this process, with a new instance of the extension
// that started it, and with its parent's tools.

import { once } from "node:events";
import {
  type AgentSession,
  type AgentSessionEvent,
  type CreateAgentSessionOptions,
  DefaultResourceLoader,
  type ExtensionAPI,
  type ModelRuntime,
  resolveCliModel,
  resolveModelScopeWithDiagnostics,
  SessionManager,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { PI_TOOLS } from "../../generated/pi.ts";
import type { Fields } from "../../types.ts";
import type { Link } from "../link.ts";
import type { Budget } from "./budget.ts";
import type { Feed } from "./feed.ts";
import type { Parent } from "./parent.ts";
import type { Task } from "./task.ts";

/** What a subagent's link knows of where it comes from. */
export interface Origin {
  budget: Budget;
  /** 1 for a subagent of the user's session. */
  depth: number;
  variables: Record<string, string>;
  /** The folder of the user's session. Relative grants and deny rules start there, wherever it works. */
  root: string;
  folder: string;
}

export interface Launch {
  /** The parent's. */
  link: Link;
  parent: Parent;
  extension: string;
  task: Task;
  origin: Origin;
  modelRuntime: ModelRuntime;
}

export async function runSubagent(launch: Launch, feed: Feed): Promise<void> {
  const { link, parent, extension, task, origin, modelRuntime } = launch;
  const { agentDir, namespace, variables } = link.options;
  const { settings } = parent.resources();
  const { sessionManager, settingsManager } = parent.session;
  const isStored = !task.noSession && sessionManager.getSessionFile() !== undefined;
  const extensions = link.session?.extensions.filter(({ name }) => name === extension && !task.noExtensions);
  const runtime = await link.options.createRuntime(
    {
      ...(await chosenModel(launch)),
      ...chosenTools(launch),
      cwd: parent.folder,
      agentDir,
      modelRuntime,
      settingsManager: SettingsManager.inMemory(settings, {
        projectTrusted: settingsManager.isProjectTrusted(),
      }),
      sessionManager: isStored
        ? SessionManager.create(parent.folder, sessionManager.getSessionDir())
        : SessionManager.inMemory(parent.folder),
      resourceLoader: () => loaderFor(launch),
      bindings: { mode: "json", onError: ({ error }) => link.reports.warn(`in a subagent: ${error}`) },
      carrel: {
        host: link.catalogue.host,
        extensions: extensions ?? [],
        namespace,
        variables,
        flags: chosenFlags(launch),
        onReport: (report) => link.reports.take(report),
      },
    },
    origin,
  );
  // Aborting the session would not end a command that its prompt has started.
  const closed = feed.closed.aborted ? Promise.resolve() : once(feed.closed, "abort");
  try {
    await Promise.race([converse(runtime.session, task, feed), closed]);
  } finally {
    await runtime.dispose();
  }
}

async function converse(session: AgentSession, task: Task, feed: Feed): Promise<void> {
  if (task.name) session.setSessionName(task.name);
  feed.push(session.sessionManager.getHeader() ?? {});
  session.subscribe((event) => feed.push(jsonEvent(event)));
  session.agent.subscribe(async () => {
    // The feed may have closed before the run began, when there was nothing to abort.
    if (feed.closed.aborted) void session.abort();
    await feed.room();
  });
  for (const prompt of task.prompts) {
    if (!feed.closed.aborted) await session.prompt(prompt);
  }
}

/** As `pi --mode json` writes it, with no copy of the message so far. */
function jsonEvent(event: AgentSessionEvent): object {
  if (event.type !== "message_update" || event.message.role !== "assistant") return event;
  const update = event.assistantMessageEvent;
  const call = update.type === "toolcall_start" ? update.partial.content[update.contentIndex] : undefined;
  const named = call?.type === "toolCall" ? { id: call.id, toolName: call.name } : {};
  const assistantMessageEvent = { ...update, partial: undefined, ...named };
  return { type: event.type, usage: event.message.usage, assistantMessageEvent };
}

async function chosenModel({ task, modelRuntime, parent }: Launch): Promise<CreateAgentSessionOptions> {
  const { model: cliModel, provider: cliProvider, thinking } = task;
  if (cliModel) {
    const found = resolveCliModel({ cliModel, cliProvider, cliThinking: thinking, modelRuntime });
    if (!found.model) throw new Error(found.error ?? `there is no model \`${cliModel}\``);
    return { model: found.model, thinkingLevel: thinking ?? found.thinkingLevel };
  }
  if (cliProvider) throw new Error("a subagent's `provider` needs a `model` too");
  if (task.models) {
    const { scopedModels } = await resolveModelScopeWithDiagnostics(task.models, modelRuntime);
    const [first] = scopedModels;
    if (!first) throw new Error(`no model with a key matches \`${task.models.join(",")}\``);
    return { scopedModels, model: first.model, thinkingLevel: thinking ?? first.thinkingLevel };
  }
  const hasDefault = parent.session.settingsManager.getDefaultModel() !== undefined;
  return { model: hasDefault ? undefined : parent.session.model, thinkingLevel: thinking };
}

function chosenTools({ link, parent, extension, task }: Launch): CreateAgentSessionOptions {
  const withheld = parent.withheld();
  for (const name of task.tools?.filter((name) => withheld.includes(name)) ?? []) {
    const operation = `a subagent's tool \`${name}\``;
    link.reports.take({
      type: "refused",
      extension,
      operation,
      message: "its parent does not have that tool",
    });
  }
  const active = parent.session.getActiveToolNames();
  const isOwn = (name: string): boolean => PI_TOOLS.includes(name);
  const proxy = (definition: ToolDefinition): ToolDefinition => ({
    ...definition,
    defaultActive: active.includes(definition.name) && !(task.noTools && isOwn(definition.name)),
    async execute(toolCallId, input, signal, onUpdate) {
      const call = { toolCallId, toolName: definition.name, input: input as Fields };
      const { result, isError } = await parent.call(call, signal, onUpdate);
      return isError ? { ...result, isError } : result;
    },
  });
  return {
    customTools: parent
      .tools()
      .filter(({ name }) => isOwn(name) || !task.noExtensions)
      .map(proxy),
    tools: task.tools,
    noTools: task.noTools,
    excludeTools: [...withheld, ...(task.excludeTools ?? [])],
  };
}

/** Only the extension's own flags reach the subagent, since no other extension runs in it. */
function chosenFlags({ link, parent, extension, task }: Launch): Task["flags"] {
  const own = link.session?.registrations.flags.filter((flag) => flag.extension === extension) ?? [];
  for (const name of Object.keys(task.flags ?? {})) {
    if (own.some((flag) => flag.name === name)) continue;
    if (!parent.session.extensionRunner.getFlags().has(name)) throw new Error(`Unknown option: --${name}`);
    link.reports.ignored(extension, `another extension's flag --${name} for a subagent`);
  }
  return task.flags;
}

/** It finds nothing by itself, so it neither runs native extensions nor installs packages. */
async function loaderFor({ link, parent, task }: Launch): Promise<DefaultResourceLoader> {
  const given = parent.resources();
  const loader = new DefaultResourceLoader({
    cwd: parent.folder,
    agentDir: link.options.agentDir,
    settingsManager: SettingsManager.inMemory({}, { projectTrusted: false }),
    extensionFactories: [{ name: "parent", factory: (pi) => askParent(pi, parent) }],
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
    skillsOverride: () => ({ skills: task.noSkills ? [] : given.skills, diagnostics: [] }),
    promptsOverride: () => ({ prompts: task.noPromptTemplates ? [] : given.prompts, diagnostics: [] }),
    agentsFilesOverride: () => ({ agentsFiles: task.noContextFiles ? [] : given.contextFiles }),
    systemPromptOverride: () => task.systemPrompt ?? given.systemPrompt,
    appendSystemPromptOverride: () => task.appendSystemPrompt ?? given.appendSystemPrompt,
  });
  await loader.reload();
  return loader;
}

/** Lent tools meet the parent's gates and filters as they run. This takes the subagent's own there too. */
function askParent(pi: ExtensionAPI, parent: Parent): void {
  const isOwn = (name: string): boolean =>
    pi.getAllTools().find((tool) => tool.name === name)?.sourceInfo.source !== "sdk";
  const runner = parent.session.extensionRunner;
  pi.on("tool_call", (event) =>
    isOwn(event.toolName) ? parent.started().then(() => runner.emitToolCall(event)) : undefined,
  );
  pi.on("tool_result", (event) => (isOwn(event.toolName) ? runner.emitToolResult(event) : undefined));
}
