// The `pi` object that an extension's factory gets.

import * as history from "carrel:extension/history@1.0.0";
import * as messages from "carrel:extension/messages@1.0.0";
import * as models from "carrel:extension/models@1.0.0";
import * as registry from "carrel:extension/registry@1.0.0";
import * as session from "carrel:extension/session@1.0.0";
import * as tools from "carrel:extension/tools@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { callOn, text, wait } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { events } from "./bus.ts";
import { registerCommand, registerShortcut } from "./commands.ts";
import { runningCommandId } from "./context.ts";
import { on } from "./events.ts";
import { exec } from "./exec.ts";
import { optionalFromHost, optionalText, parse, stringify, stringifyOptional, toHost } from "./json.ts";
import { offerApi } from "./offers.ts";
import { addRenderer, notDrawn } from "./terminal.ts";
import { registerTool } from "./tools.ts";

const declaredFlags = new Set<string>();

/** `pi` belongs to the session that activated it, even while a command runs on in the next. */
function own<Args extends unknown[], Result>(
  hostFunction: (ctx: Context, ...args: Args) => Result,
  ...args: Args
): Result {
  return callOn(ownContext(), hostFunction, ...args);
}

function registerFlag(
  name: string,
  options: { description?: string; type: string; default?: unknown },
): void {
  const { type, default: value } = options;
  if (value !== undefined && typeof value !== type) {
    throw new TypeError(`the default of the flag ${name} must be a ${type}`);
  }
  const typed: registry.FlagValue =
    typeof value === "boolean" ? { tag: "boolean", val: value } : { tag: "text", val: text(value) };
  own(registry.registerFlag, {
    name: text(name),
    description: text(options.description ?? ""),
    kind: type === "boolean" ? "boolean" : "text",
    defaultValue: value === undefined ? null : typed,
  });
  declaredFlags.add(name);
  // Pi has no values for flags until all extensions have loaded, so they look for their own here.
  const given = own(registry.getFlag, name)?.val;
  if (given === value || given === undefined || given === false) return;
  process.argv.push(`--${name}`, ...(given === true ? [] : [given]));
}

export const api: ExtensionAPI = {
  on: on as unknown as ExtensionAPI["on"],
  registerTool: registerTool as ExtensionAPI["registerTool"],
  registerCommand,
  registerShortcut,
  registerFlag,
  events,
  exec,

  getFlag: (name) => (declaredFlags.has(name) ? own(registry.getFlag, name)?.val : undefined),
  sendMessage: (message, options) =>
    own(messages.sendMessage, runningCommandId(), stringify(message), stringify(options ?? {})),
  sendUserMessage: (content, options) =>
    own(messages.sendUserMessage, runningCommandId(), stringify(content), stringify(options ?? {})),
  appendEntry: (customType, data) => own(history.appendEntry, text(customType), stringifyOptional(data)),
  appendUsage: (usage) => own(history.appendUsage, stringify(usage)),
  setLabel: (entryId, label) => own(history.setLabel, text(entryId), optionalText(label)),
  setSessionName: (name) => own(session.setSessionName, toHost(name ?? "")),
  getSessionName: () => optionalFromHost(own(session.getSessionName)),
  getActiveTools: () => own(tools.getActiveTools),
  getAllTools: () => parse(own(tools.getAllTools)),
  setActiveTools: (names) => own(tools.setActiveTools, Array.from(names, text)),
  getCommands: () => parse(own(tools.getCommands)),
  setModel: (model) =>
    wait(
      models.setModel,
      { context: ownContext(), call: runningCommandId() },
      text(model.provider),
      text(model.id),
    ),
  getThinkingLevel: () => own(models.getThinkingLevel) as ReturnType<ExtensionAPI["getThinkingLevel"]>,
  setThinkingLevel: (level) => own(models.setThinkingLevel, text(level)),

  registerMessageRenderer: (type, renderer) => addRenderer("message", type, renderer),
  registerEntryRenderer: (type, renderer) => addRenderer("entry", type, renderer),
  registerToolRenderer: () => notDrawn("pi.registerToolRenderer"),
  registerMarkdownTransformer: () => notDrawn("pi.registerMarkdownTransformer"),

  ...offerApi,
};
