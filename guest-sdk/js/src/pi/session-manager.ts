import * as history from "carrel:extension/history@1.0.0";
import * as messages from "carrel:extension/messages@1.0.0";
import * as session from "carrel:extension/session@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { SessionEntry, SessionHeader, SessionTreeNode } from "@earendil-works/pi-coding-agent";
import { callOn, text } from "../runtime/imports.ts";
import { workingFolder } from "./folder.ts";
import { helper } from "./helpers.ts";
import { optionalFromHost, optionalText, parse, stringify, stringifyOptional, toHost } from "./json.ts";
import { Entries } from "./lazy/index.ts";
import { refuse } from "./refuse.ts";

function labelsOf(entries: SessionEntry[]): Map<string, { label?: string; labelTimestamp?: string }> {
  const labels = new Map();
  for (const entry of entries) {
    if (entry.type !== "label") continue;
    if (entry.label) labels.set(entry.targetId, { label: entry.label, labelTimestamp: entry.timestamp });
    else labels.delete(entry.targetId);
  }
  return labels;
}

/** `ctx.sessionManager`. It asks the agent each time, so it can never be out of date. */
export class SessionManager {
  readonly #handle: Context;
  readonly #entries = new Entries<SessionEntry>();

  constructor(handle: Context) {
    this.#handle = handle;
  }

  getCwd(): string {
    return workingFolder(this.#handle);
  }

  getSessionId(): string {
    return callOn(this.#handle, session.getInfo).id;
  }

  getSessionFile(): string | undefined {
    return callOn(this.#handle, session.getInfo).file ?? undefined;
  }

  /** Empty for a session that is not stored, as in Pi. */
  getSessionDir(): string {
    return this.getSessionFile()?.replace(/\/[^/]*$/, "") ?? "";
  }

  isPersisted(): boolean {
    return this.getSessionFile() !== undefined;
  }

  getSessionName(): string | undefined {
    return optionalFromHost(callOn(this.#handle, session.getSessionName));
  }

  getHeader(): SessionHeader | null {
    return parse(callOn(this.#handle, history.getHeader));
  }

  getLeafId(): string | null {
    return callOn(this.#handle, history.getLeafId);
  }

  getLeafEntry(): SessionEntry | undefined {
    const id = this.getLeafId();
    return id === null ? undefined : this.getEntry(id);
  }

  getEntry(id: string): SessionEntry | undefined {
    return this.#entries.of(callOn(this.#handle, history.findEntry, text(id)))[0];
  }

  getEntries(): SessionEntry[] {
    return this.#entries.of(callOn(this.#handle, history.listEntries, "all"));
  }

  getEntryCount(): number {
    return this.getEntries().length;
  }

  getChildren(parentId: string): SessionEntry[] {
    return this.getEntries().filter((entry) => entry.parentId === parentId);
  }

  getBranch(fromId?: string): SessionEntry[] {
    if (!fromId) return this.#entries.of(callOn(this.#handle, history.listEntries, "branch"));
    const unvisited = new Map<string | null, SessionEntry>(
      this.getEntries().map((entry) => [entry.id, entry]),
    );
    const branch = [];
    for (let entry = unvisited.get(fromId); entry; entry = unvisited.get(entry.parentId)) {
      unvisited.delete(entry.id);
      branch.push(entry);
    }
    return branch.reverse();
  }

  getLabel(id: string): string | undefined {
    return labelsOf(this.getEntries()).get(id)?.label;
  }

  getTree(): SessionTreeNode[] {
    const entries = this.getEntries();
    const labels = labelsOf(entries);
    const nodes = new Map<string | null, SessionTreeNode>();
    const roots: SessionTreeNode[] = [];
    // A parent is always written before its children.
    for (const entry of entries) {
      const node = { entry, children: [], ...labels.get(entry.id) };
      (nodes.get(entry.parentId)?.children ?? roots).push(node);
      nodes.set(entry.id, node);
    }
    return roots;
  }

  buildContextEntries(): SessionEntry[] {
    return helper("history", "buildContextEntries").buildContextEntries(this.getBranch());
  }

  buildSessionContext(): unknown {
    return helper("history", "buildSessionContext").buildSessionContext(this.getBranch());
  }

  buildSessionProjection(): unknown {
    return helper("history", "buildSessionProjection").buildSessionProjection(this.getBranch());
  }

  // Pi's object is read-only by its type alone, and `newSession`'s `setup` may write to it.

  appendCustomEntry(customType: string, data?: unknown): string | null {
    callOn(this.#handle, history.appendEntry, text(customType), stringifyOptional(data));
    return this.getLeafId();
  }

  appendCustomMessageEntry(
    customType: string,
    content: unknown,
    display: boolean,
    details?: unknown,
  ): string | null {
    const message = stringify({ customType, content, display, details });
    callOn(this.#handle, messages.sendMessage, 0, message, stringify({ triggerTurn: false }));
    return this.getLeafId();
  }

  appendUsage(
    kind: string,
    provider: string,
    model: string,
    usage: unknown,
    note?: string,
  ): SessionEntry | undefined {
    callOn(this.#handle, history.appendUsage, stringify({ kind, provider, model, usage, note }));
    return this.getLeafEntry();
  }

  appendLabelChange(targetId: string, label: string | undefined): string | null {
    callOn(this.#handle, history.setLabel, text(targetId), optionalText(label));
    return this.getLeafId();
  }

  appendSessionInfo(name: string): string | null {
    callOn(this.#handle, session.setSessionName, toHost(name));
    return this.getLeafId();
  }
}

Object.assign(
  SessionManager.prototype,
  refuse("sessionManager", "is not offered: only the agent writes such entries", [
    "appendMessage",
    "appendCompaction",
    "appendContextEdit",
    "appendModelChange",
    "appendThinkingLevelChange",
    "branch",
    "branchWithSummary",
    "createBranchedSession",
    "resetLeaf",
    "_appendEntry",
    "_persist",
    "_rewriteFile",
  ]),
  refuse("sessionManager", "is not offered: only the agent chooses where sessions are stored", [
    "getCustomSessionDir",
    "newSession",
    "setSessionFile",
    "usesDefaultSessionDir",
  ]),
);
