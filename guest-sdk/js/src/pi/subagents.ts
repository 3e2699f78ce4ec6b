// The host's subagents, for the two ways to one: `createAgentSession`, and starting `pi`.

import type { Invocation } from "carrel:extension/programs@1.0.0";
import * as host from "carrel:extension/subagents@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { AgentToolResult, PromptTemplate, Skill, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { takeSubagentPid } from "../node/support/pids.ts";
import { fromImport, isRefusal } from "../runtime/errors.ts";
import { call, callOn } from "../runtime/imports.ts";
import { context } from "../runtime/instance.ts";
import { provideLauncher, type StandIn } from "../runtime/programs.ts";
import { withoutNoting } from "../runtime/variables.ts";
import { Feed } from "./feeds.ts";
import { assignFolder } from "./folder.ts";
import { helper } from "./helpers.ts";
import { parse, parseOptional, stringify } from "./json.ts";

export interface Inheritance {
  tools: Omit<ToolDefinition, "execute">[];
  /** The tools that the parent does not use, or does not have. */
  withheld: string[];
  settings: object;
  contextFiles: { path: string; content: string }[];
  skills: Skill[];
  prompts: PromptTemplate[];
  systemPrompt?: string;
  appendSystemPrompt: string[];
}

export type ToolEvent =
  { partial: AgentToolResult<unknown> } | { result: AgentToolResult<unknown>; isError: boolean };

function open<Event>(hostFunction: (ctx: Context, json: string) => number, request: object): Feed<Event> {
  const handle = context();
  return new Feed(handle, callOn(handle, hostFunction, stringify(request)));
}

export const subagents = {
  inheritance: (folder: string): Inheritance => parse(call(host.getInheritance, folder)),
  start: <Event>(task: object): Feed<Event> => open(host.startSubagent, task),
  callTool: (request: object): Feed<ToolEvent> => open(host.openSubagentTool, request),
};

/** In a subagent, takes the folder and variables that `pi` was started with. Only the extension's own code sees them. */
export function takeAssignment(): void {
  try {
    const assignment = parseOptional<{ variables: object; folder?: string }>(call(host.getAssignment));
    if (!assignment) return;
    takeSubagentPid();
    withoutNoting(() => Object.assign(process.env, assignment.variables));
    if (assignment.folder) assignFolder(assignment.folder);
  } catch (error) {
    // It could not have started a subagent either.
    if (!isRefusal(error, "denied")) throw error;
  }
}

/** Pi's arguments, if this would start a Pi that works on a prompt. */
function promptingArguments({ program, arguments: words }: Invocation): string[] | undefined {
  const isOwnScript = program === process.execPath && words[0] === process.argv[1];
  if (!isOwnScript && !/(^|\/)pi$/.test(program)) return undefined;
  const args = isOwnScript ? words.slice(1) : words;
  return args.some((word) => /^(-p|--print|--mode(=.*)?)$/.test(word)) ? args : undefined;
}

provideLauncher((handle: Context, invocation: Invocation, real: () => number): StandIn | number => {
  const args = promptingArguments(invocation);
  if (!args) return real();
  try {
    callOn(handle, host.getInheritance, ".");
  } catch (refusal) {
    if (!isRefusal(refusal, "denied", "unsupported")) throw refusal;
    // The user may have granted the program instead.
    try {
      return real();
    } catch (thrown) {
      throw isRefusal(fromImport(thrown), "denied") ? refusal : thrown;
    }
  }
  return new (helper("piCommand", "Starting pi").PiCommand)(args, invocation);
});
