// What the suite must know of an agent: how to run it offline, and how its model's API is spoken.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A tool call, in the agent's own names. */
export interface Call {
  name: string;
  input: object | string;
  namespace?: string;
}

export interface Run {
  home: string;
  /** The model's address, without a path. */
  url: string;
  prompt: string;
  /** Whether the user has allowed every tool. Otherwise the agent would ask, and nobody answers. */
  isTrusting: boolean;
}

export interface Driver {
  /** As in `carrel setup NAME`. */
  name: string;
  /** The user's own settings, from before Carrel was set up, by their paths from the home folder. */
  settings: Record<string, string>;
  /** One prompt, without a terminal. */
  command(run: Run): { program: string; args: string[]; env: Record<string, string> };
  /** Whether a request belongs to the conversation. Agents also ask for titles and counts. */
  isTurn(path: string, body): boolean;
  /** The server-sent events of an answer that makes this call, or without one says "done". */
  answer(id: string, call?: Call): object[];
  /** The tool results in a request, oldest first, each as text. */
  results(body): string[];
  /** Paths are absolute. */
  shell(command: string): Call;
  read(path: string): Call;
  write(path: string, content: string): Call;
  edit(path: string, oldText: string, newText: string): Call;
  /** A call of an extension's tool. */
  tool(name: string, input: object): Call;
}

export const PACKAGES = join(import.meta.dirname, "node_modules");
export const PLATFORM = `${process.platform}-${process.arch}`;

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A result that is a string, or a list of parts. */
export function textOf(content): string {
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
}
