import * as registry from "carrel:extension/registry@1.0.0";
import * as tools from "carrel:extension/tools@1.0.0";
import type {
  ExecuteToolOptions,
  ExtensionToolContext,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { callOn, text, wait } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { reportIgnored, reportUnsupported } from "../runtime/unsupported.ts";
import type { Call } from "./call.ts";
import { COMMON_MEMBERS, contextFactory, type Scope } from "./context.ts";
import { parse, stringify, toHost } from "./json.ts";
import { refuse } from "./refuse.ts";
import { addToolRenderers } from "./terminal.ts";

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

const RENDERING_FIELDS = ["renderCall", "renderResult", "renderShell"] as const;

const KNOWN_FIELDS: string[] = [
  ...["name", "label", "description", "parameters", "execute", "prepareArguments"],
  ...SYNCHRONOUS_CALLBACKS,
  ...DATA_FIELDS,
  ...RENDERING_FIELDS,
];

const definitions = new Map<string, ToolDefinition>();
let nestedCalls = 0;

const NOT_DIRECTLY = refuse("ctx.tools[…]", "is not offered; use ctx.executeTool", ["execute"]);

/** The tools that `executeTool` can reach, which are not all active, nor all that are. */
function callableTools({ handle }: Scope): unknown[] {
  const active = callOn(handle, tools.getActiveTools);
  const isCallable = ({ name, exposure = "direct" }: ToolDefinition): boolean =>
    exposure === "direct" ? active.includes(name) : exposure === "codemode" || exposure === "deferred";
  const all = parse<ToolDefinition[]>(callOn(handle, tools.getAllTools));
  return all.filter(isCallable).map((tool) => ({ ...tool, ...NOT_DIRECTLY }));
}

const createToolContext = contextFactory<ExtensionToolContext>({
  ...COMMON_MEMBERS,
  tools: callableTools,
  executeTool: (scope) => async (name: string, args: unknown, options?: ExecuteToolOptions) => {
    if (options?.onUpdate)
      reportIgnored("the onUpdate of ctx.executeTool is never called: only the result crosses");
    const origin = { context: scope.handle, call: scope.call.id, signal: options?.signal };
    const { isError, toolCallId, ...result } = parse<Record<string, unknown>>(
      await wait(tools.executeTool, origin, text(name), stringify(args ?? {})),
    );
    const id = toolCallId ?? `nested-${++nestedCalls}`;
    return { toolCall: { type: "toolCall", id, name, arguments: args }, result, isError: isError === true };
  },
});

function reportUnusedFields(tool: ToolDefinition): void {
  for (const callback of SYNCHRONOUS_CALLBACKS) {
    if (tool[callback]) {
      reportUnsupported(`${callback} of the tool ${tool.name} is never called: Pi needs its answer at once`);
    }
  }
  // An instance of a class has fields for its own use.
  if (Object.getPrototypeOf(tool) !== Object.prototype) return;
  for (const [field, value] of Object.entries(tool)) {
    if (value !== undefined && !KNOWN_FIELDS.includes(field)) {
      reportIgnored(`\`${field}\` in a tool's definition is not a field that Pi or Carrel knows`);
    }
  }
}

export function registerTool(tool: ToolDefinition): void {
  if (typeof tool?.name !== "string" || typeof tool.parameters !== "object" || !tool.parameters) {
    throw new TypeError("pi.registerTool takes an object with a name and a JSON Schema as its parameters");
  }
  const options: Record<string, unknown> = { preparesArguments: tool.prepareArguments ? true : undefined };
  for (const field of DATA_FIELDS) options[field] = tool[field];
  Object.assign(options, addToolRenderers(tool));
  callOn(ownContext(), registry.registerTool, {
    name: text(tool.name),
    label: toHost(tool.label ?? tool.name),
    description: toHost(tool.description ?? ""),
    parameters: stringify(tool.parameters),
    options: stringify(options),
  });
  definitions.set(tool.name, tool);
  reportUnusedFields(tool);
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
    parse(args),
    call.signal,
    onUpdate,
    createToolContext(ownContext(), call),
  );
}

export function prepareArguments(_call: Call, request: { tool: string; arguments: unknown }): unknown {
  return definition(request.tool).prepareArguments?.(request.arguments) ?? request.arguments;
}
