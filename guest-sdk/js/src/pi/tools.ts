import * as registry from "carrel:extension/registry@1.0.0";
import * as tools from "carrel:extension/tools@1.0.0";
import type { ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { callOn, text, wait } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { writeLog } from "../runtime/report.ts";
import type { Call } from "./call.ts";
import { COMMON_MEMBERS, contextFactory, type Scope } from "./context.ts";
import { stringify } from "./json.ts";

/** Callbacks that Pi makes synchronously, which no call into a sandbox can be. */
const SYNCHRONOUS_CALLBACKS = ["prepareLoadout", "reachesTools"] as const;

/** The fields of a definition that the agent gets as they are. */
const DATA_FIELDS = [
  "annotations",
  "constrainedSampling",
  "defaultActive",
  "executionMode",
  "exposure",
  "namespace",
  "outputSchema",
  "promptGuidelines",
  "promptSnippet",
] as const;

const definitions = new Map<string, ToolDefinition>();
let nestedCalls = 0;

function activeTools({ handle }: Scope): unknown[] {
  const active = callOn(handle, tools.getActiveTools);
  return JSON.parse(callOn(handle, tools.getAllTools)).filter(({ name }: ToolDefinition) =>
    active.includes(name),
  );
}

const createToolContext = contextFactory<ExtensionToolContext>({
  ...COMMON_MEMBERS,
  tools: activeTools,
  executeTool: (scope) => async (name: string, args: unknown, options?: { signal?: AbortSignal }) => {
    const origin = { context: scope.handle, call: scope.call.id, signal: options?.signal };
    const { isError, toolCallId, ...result } = JSON.parse(
      await wait(tools.executeTool, origin, text(name), stringify(args ?? {})),
    );
    const id = toolCallId ?? `nested-${++nestedCalls}`;
    return { toolCall: { type: "toolCall", id, name, arguments: args }, result, isError: isError === true };
  },
});

export function registerTool(tool: ToolDefinition): void {
  if (typeof tool?.name !== "string" || typeof tool.parameters !== "object" || !tool.parameters) {
    throw new TypeError("pi.registerTool takes an object with a name and a JSON Schema as its parameters");
  }
  const options: Record<string, unknown> = { preparesArguments: tool.prepareArguments ? true : undefined };
  for (const field of DATA_FIELDS) options[field] = tool[field];
  callOn(ownContext(), registry.registerTool, {
    name: text(tool.name),
    label: text(tool.label ?? tool.name),
    description: text(tool.description ?? ""),
    parameters: stringify(tool.parameters),
    options: stringify(options),
  });
  definitions.set(tool.name, tool);
  for (const callback of SYNCHRONOUS_CALLBACKS) {
    if (tool[callback])
      writeLog("warning", `${callback} of the tool ${tool.name} will never be called in Carrel`);
  }
}

function definition(name: string): ToolDefinition {
  const tool = definitions.get(name);
  if (!tool) throw new Error(`there is no tool named ${name}`);
  return tool;
}

export function runTool(call: Call, name: string, toolCallId: string, args: string): unknown {
  const onUpdate = (partial: unknown): void => call.reportProgress(partial);
  return definition(name).execute(
    toolCallId,
    JSON.parse(args),
    call.signal,
    onUpdate,
    createToolContext(ownContext(), call),
  );
}

export function prepareArguments(_call: Call, request: { tool: string; arguments: unknown }): unknown {
  return definition(request.tool).prepareArguments?.(request.arguments) ?? request.arguments;
}
