// The members of `ctx.ui` and `pi` that only Pi's terminal has. In any other mode Pi does nothing for
// these, and so does Carrel. Their work is in ./terminal, which the builder links only into an extension
// that mentions one of them.

import * as session from "carrel:extension/session@1.0.0";
import * as terminal from "carrel:extension/terminal@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import * as ui from "carrel:extension/ui@1.0.0";
import type { ExtensionUIContext, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, wait } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { reportError } from "../runtime/report.ts";
import {
  describeTerminal,
  onTerminalEvents,
  receiveEvents,
  redescribeTerminal,
} from "../runtime/terminal.ts";
import { reportIgnored, unsupported } from "../runtime/unsupported.ts";
import { hasHelper, helper } from "./helpers.ts";
import { fromHost, parse, parseOptional, toHost } from "./json.ts";
import type { Event, Renderers } from "./terminal/host.ts";
import type { Drawing } from "./terminal/index.ts";

const renderers: Renderers = { tool: new Map(), message: new Map(), entry: new Map() };

/** The linked code is in the extension's bundle, where it can import nothing of the SDK's. */
const SDK = {
  terminal,
  ui,
  renderers,
  callOn,
  wait,
  ownContext,
  describeTerminal,
  isRefusal,
  parse,
  toHost,
  reportError,
  reportIgnored,
  unsupported,
};

export type Sdk = typeof SDK;

let started: Drawing | undefined;

const NOT_OFFERED = "this agent does not let extensions use its terminal";

function isTerminal(handle: Context): boolean {
  return callOn(handle, session.getInfo).mode === "tui";
}

/** Whether Pi would act on a member that takes keys or gives an answer. It throws if this agent cannot. */
export function usesTerminal(handle: Context, member: string): boolean {
  if (!isTerminal(handle)) return false;
  if (!describeTerminal()) throw unsupported(`ctx.ui.${member}`, `is not available: ${NOT_OFFERED}`);
  return true;
}

/** As `usesTerminal`, for what only draws. Nothing rests on that, so it is only reported. */
function draws(handle: Context, what: string): boolean {
  if (!isTerminal(handle)) return false;
  if (!describeTerminal()) reportIgnored(`${what} has no effect: ${NOT_OFFERED}`);
  return describeTerminal() !== undefined;
}

function start(member: string): Drawing {
  started ??= helper("terminal", member).start(SDK);
  return started;
}

/** Has Pi's packages see the agent's theme, keys and terminal from now on, if the extension uses them. */
function startIfLinked(): Drawing | undefined {
  return started ?? (hasHelper("terminal") && describeTerminal() ? start("ctx.ui") : undefined);
}

onTerminalEvents((json) => {
  if (json === undefined) return started?.end();
  const events = parse<Event[]>(json);
  for (const event of events) if (event.type === "changed") redescribeTerminal(event.description);
  (events.some(({ type }) => type === "row") ? startIfLinked() : started)?.hear(events);
});

export function notDrawn(what: string): void {
  if (isTerminal(ownContext())) reportIgnored(`${what} has no effect: Pi needs its answer at once`);
}

export function addRenderer(
  kind: "message" | "entry",
  type: string,
  renderer: (...args: never[]) => unknown,
): void {
  draws(ownContext(), kind === "message" ? "pi.registerMessageRenderer" : "pi.registerEntryRenderer");
  callOn(ownContext(), terminal.addRenderer, kind, type);
  renderers[kind].set(type, renderer as never);
  receiveEvents();
}

/** Gives the options that announce them. A definition of Pi's own, passed on unchanged, Pi draws itself. */
export function addToolRenderers(tool: ToolDefinition): object {
  if (!(tool.renderCall || tool.renderResult) || !hasHelper("terminal"))
    return { renderShell: tool.renderShell };
  draws(ownContext(), "a tool's own renderCall or renderResult");
  renderers.tool.set(tool.name, tool);
  receiveEvents();
  return {
    rendersCall: !!tool.renderCall,
    rendersResult: !!tool.renderResult,
    renderShell: tool.renderShell,
  };
}

/** Shows a widget that is a component. Any other content removes such a widget. */
export function setComponentWidget(handle: Context, ...args: Parameters<Drawing["setWidget"]>): void {
  if (typeof args[1] !== "function") started?.setWidget(...args);
  else if (draws(handle, "ctx.ui.setWidget with a component")) start("ctx.ui.setWidget").setWidget(...args);
}

/** Where Pi's packages look for the theme. */
const THEME = Symbol.for("@earendil-works/pi-coding-agent:theme");

/** The theme outside a terminal. */
let chosenTheme: Theme | undefined;

export function theme(): Theme {
  const drawing = startIfLinked();
  if (drawing) return drawing.theme;
  if (!chosenTheme) helper("theme", "ctx.ui.theme").initTheme();
  return chosenTheme as Theme;
}

Object.defineProperty(globalThis, THEME, {
  get: theme,
  set(value: Theme) {
    chosenTheme = value;
  },
});

export function terminalMembers(handle: Context, callId: () => number) {
  startIfLinked();
  const has = (member: string): boolean => usesTerminal(handle, member);
  const drawing = (member: string): Drawing | undefined =>
    has(member) ? start(`ctx.ui.${member}`) : undefined;
  // With no factory these ask for Pi's own, which is what there is until the extension has drawn.
  const fixture = (member: string, factory: unknown): Drawing | undefined =>
    factory && draws(handle, `ctx.ui.${member}`) ? start(`ctx.ui.${member}`) : started;
  return {
    custom: async (factory, options) => drawing("custom")?.custom(factory, options, callId()) as never,
    setHeader: (factory) => fixture("setHeader", factory)?.setHeader(factory),
    setFooter: (factory) => fixture("setFooter", factory)?.setFooter(factory),
    setEditorComponent: (factory) => (factory ? drawing("setEditorComponent") : started)?.setEditor(factory),
    getEditorComponent: () => (has("getEditorComponent") ? started?.editorFactory() : undefined),
    onTerminalInput: (listener) => drawing("onTerminalInput")?.listen(listener) ?? (() => {}),
    addAutocompleteProvider: (factory) => drawing("addAutocompleteProvider")?.addCompletions(factory),
    getEditorText: () => (has("getEditorText") ? fromHost(callOn(handle, terminal.getEditorText)) : ""),
    getToolsExpanded: () => has("getToolsExpanded") && describeTerminal()?.toolsExpanded === true,
    // A theme's file is the agent's to read.
    getAllThemes: () =>
      has("getAllThemes")
        ? callOn(handle, terminal.listThemes).map((name) => ({ name, path: undefined }))
        : [],
    getTheme: (name) => drawing("getTheme")?.themeOf(parseOptional(callOn(handle, terminal.getTheme, name))),
    setTheme(chosen) {
      if (!draws(handle, "ctx.ui.setTheme"))
        return { success: false, error: "there is no terminal to have a theme" };
      const isName = typeof chosen === "string";
      const name = isName ? chosen : start("ctx.ui.setTheme").nameOf(chosen);
      if (name === undefined) {
        const error =
          "ctx.ui.setTheme takes only a theme that Pi has, and not one that the extension has made";
        reportIgnored(error);
        return { success: false, error };
      }
      if (!callOn(handle, terminal.setTheme, name, isName))
        return { success: false, error: `Theme not found: ${name}` };
      // The news of it would come after the extension's next use of the theme.
      const description = parseOptional<ReturnType<typeof describeTerminal>>(
        callOn(handle, terminal.describe),
      );
      if (description) redescribeTerminal(description);
      if (description) started?.hear([{ type: "changed", description }]);
      return { success: true };
    },
  } satisfies Partial<ExtensionUIContext>;
}
