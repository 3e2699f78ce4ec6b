// `createAgentSession`. The session is Pi's own, and runs in the sandbox, so that the extension's hooks and
// tools work in it as they do in Pi. Its model requests and its inherited tools are the agent's to run.

import { resolve } from "node:path";
import { createAgentSession as createPiSession } from "pi:core/sdk.js";
import { SessionManager } from "pi:core/session-manager.js";
import { SettingsManager } from "pi:core/settings-manager.js";
import type {
  AgentToolResult,
  CreateAgentSessionOptions,
  CreateAgentSessionResult,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { Inheritance } from "../../pi/subagents.ts";
import { ModelRuntime } from "./model-runtime.ts";
import { DefaultResourceLoader } from "./resource-loader.ts";

export { AgentSession } from "pi:core/agent-session.js";
export { createExtensionRuntime } from "pi:core/extensions/loader.js";
export { DefaultResourceLoader, ModelRuntime };

const { reportIgnored, reportUnsupported, subagents, unsupported } = carrelSandbox.linking;

/** The tools that Pi makes for every session. */
const BUILT_IN = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"];

const REQUEST_EVENTS = [
  "before_provider_headers",
  "before_provider_request",
  "after_provider_response",
  "provider_stream_event",
];

function inherited(tool: Inheritance["tools"][number], folder: string): ToolDefinition {
  return {
    ...tool,
    async execute(toolCallId, input, signal, onUpdate) {
      let outcome: AgentToolResult<unknown> | undefined;
      await subagents
        .callTool({ folder, toolCallId, toolName: tool.name, input })
        .each({ signal }, (event) => {
          if ("partial" in event) onUpdate?.(event.partial);
          else outcome = event.isError ? { ...event.result, isError: true } : event.result;
        });
      return outcome as AgentToolResult<unknown>;
    },
  };
}

export async function createAgentSession(
  options: CreateAgentSessionOptions = {},
): Promise<CreateAgentSessionResult> {
  const cwd = resolve(options.cwd ?? options.sessionManager?.getCwd() ?? ".");
  if (options.modelRuntime && !(options.modelRuntime instanceof ModelRuntime))
    throw unsupported(
      "A modelRuntime of the extension's own making",
      "is not offered; use ModelRuntime.create()",
    );
  const inheritance = subagents.inheritance(cwd);
  const resourceLoader = options.resourceLoader ?? new DefaultResourceLoader({ cwd });
  if (!options.resourceLoader) await resourceLoader.reload();
  if (!options.sessionManager)
    reportIgnored("createAgentSession was given no sessionManager, so its conversation is not stored");

  for (const event of REQUEST_EVENTS) {
    if (resourceLoader.getExtensions().extensions.some(({ handlers }) => handlers.has(event)))
      reportUnsupported(`a subagent's handler of ${event} is never called: the agent makes its requests`);
  }

  const registered = resourceLoader.getExtensions().extensions.flatMap(({ tools }) => [...tools.keys()]);
  const own = [...registered, ...(options.customTools ?? []).map(({ name }) => name)];
  // In Pi, the user's extensions would run in the session too. Here it gets their tools.
  const hasExtensions = resourceLoader instanceof DefaultResourceLoader && resourceLoader.hasExtensions;
  const lent = inheritance.tools
    .filter(({ name }) => !own.includes(name) && (hasExtensions || BUILT_IN.includes(name)))
    .map((tool) => (BUILT_IN.includes(tool.name) ? { ...tool, defaultActive: false } : tool));
  const withheld = BUILT_IN.filter((name) => !own.includes(name) && !lent.some((tool) => tool.name === name));
  for (const name of withheld.filter((each) => options.tools?.includes(each)))
    reportUnsupported(`a subagent is not given the tool ${name}, because its parent does not have it`);

  return createPiSession({
    ...options,
    cwd,
    resourceLoader,
    modelRuntime: options.modelRuntime ?? new ModelRuntime(),
    settingsManager: options.settingsManager ?? SettingsManager.inMemory(inheritance.settings),
    sessionManager: options.sessionManager ?? SessionManager.inMemory(cwd),
    customTools: [...lent.map((tool) => inherited(tool, cwd)), ...(options.customTools ?? [])],
    excludeTools: [...withheld, ...(options.excludeTools ?? [])],
  });
}
