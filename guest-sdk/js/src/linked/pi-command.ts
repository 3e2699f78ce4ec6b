// `pi -p` and `pi --mode json`, as a child that is no process: the agent runs it as a subagent.

import type { ChildEvent, Invocation } from "carrel:extension/programs@1.0.0";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "pi:cli/args.js";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type * as Pi from "@earendil-works/pi-coding-agent";
import type { Feed } from "../pi/feeds.ts";
import type { StandIn } from "../runtime/programs.ts";

type Args = ReturnType<typeof Pi.parseArgs>;
type Event = { type: string; message?: AssistantMessage };

const { subagents, unsupported } = carrelSandbox.linking;

/** Options that are fields of a task as they are. */
const PASSED = `excludeTools model models name noContextFiles noPromptTemplates noSession noSkills provider
  thinking tools`.split(/\s+/);
/** Options that are read below, or that ask for what a subagent is like anyway. */
const TAKEN = `appendSystemPrompt diagnostics extensions fileArgs messages mode noBuiltinTools noExtensions
  noThemes noTools offline print resumeFlags systemPrompt unknownFlags verbose`.split(/\s+/);
const SPELLINGS: Record<string, string> = {
  projectTrustOverride: "approve",
  promptTemplates: "prompt-template",
  skills: "skill",
  themes: "theme",
};
/** The signals that Pi catches, and the status with which it then ends. */
const STATUSES: Record<string, number> = { SIGHUP: 129, SIGTERM: 143 };

function refuseOthers(args: Args, folder: string): void {
  const mistake = args.diagnostics.find(({ type }) => type === "error");
  if (mistake) throw new Error(mistake.message);
  if (args.mode === "rpc")
    throw unsupported("pi --mode rpc", "is not offered for a subagent; use --mode json");
  for (const [name, value] of Object.entries(args)) {
    if (value === undefined || PASSED.includes(name) || TAKEN.includes(name)) continue;
    const option = SPELLINGS[name] ?? name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw unsupported(`pi --${option}`, "is not offered for a subagent");
  }
  for (const given of args.extensions ?? []) {
    const path = resolve(folder, given);
    const spellings = [path, join(path, "index.ts"), join(path, "index.js")];
    if (!carrelSandbox.entries.some(({ file }) => spellings.some((each) => each.endsWith(`/${file}`))))
      throw unsupported(
        `pi --extension ${given}`,
        "is not offered: a subagent runs only the extension that starts it",
      );
  }
}

/** Pi takes either. The file is read here, under the extension's own grants. */
function textOrFile(given: string, folder: string): string {
  const path = resolve(folder, given);
  return /^(\.*\/[^\n]*|\S+)$/.test(given) && existsSync(path) ? readFileSync(path, "utf8") : given;
}

function attachment(given: string, folder: string): string {
  const path = resolve(folder, given);
  const text = readFileSync(path, "utf8");
  if (text.includes("\0"))
    throw unsupported(`pi @${given}`, "is not offered: a subagent takes only text files");
  return `<file name="${path}">\n${text}\n</file>\n`;
}

function taskOf(args: Args, { cwd, variables }: Invocation, input: string): object {
  const folder = resolve(cwd ?? ".");
  refuseOthers(args, folder);
  const [first = "", ...rest] = args.messages;
  const files = args.fileArgs.map((file) => attachment(file, folder)).join("");
  const opening = input.trim() + files + first;
  return {
    ...Object.fromEntries(Object.entries(args).filter(([name]) => PASSED.includes(name))),
    prompts: [opening, ...rest].filter(Boolean),
    folder,
    noTools: args.noTools ? "all" : args.noBuiltinTools ? "builtin" : undefined,
    noExtensions: args.noExtensions && !args.extensions?.length,
    systemPrompt: args.systemPrompt && textOrFile(args.systemPrompt, folder),
    appendSystemPrompt: args.appendSystemPrompt?.map((each) => textOrFile(each, folder)),
    flags: Object.fromEntries(args.unknownFlags),
    variables: Object.fromEntries(variables),
  };
}

export class PiCommand implements StandIn {
  readonly #args: Args;
  readonly #invocation: Invocation;
  readonly #input: Uint8Array[] = [];
  /** As Pi does, it reads its input to the end before it begins. */
  readonly #inputEnded = Promise.withResolvers<void>();
  readonly #killed = new AbortController();
  /** What is left to tell, once it has ended. */
  readonly #ending: ChildEvent[] = [];
  #feed: Feed<Event> | undefined;
  #lastMessage: AssistantMessage | undefined;

  constructor(args: string[], invocation: Invocation) {
    this.#args = parseArgs(args);
    this.#invocation = invocation;
  }

  writeInput(data: Uint8Array): void {
    this.#input.push(data.slice());
  }

  closeInput(): void {
    this.#inputEnded.resolve();
  }

  kill(signal: string): void {
    if (this.#ending.length > 0) return;
    const code = STATUSES[signal] ?? null;
    this.#ending.push({ tag: "exited", val: { code, signal: code ? null : signal, timedOut: false } });
    this.#killed.abort();
    this.#inputEnded.resolve();
    this.#feed?.close();
  }

  async nextEvent(): Promise<ChildEvent> {
    await this.#inputEnded.promise;
    while (this.#ending.length === 0) {
      try {
        const lines = await this.#read();
        if (lines) return { tag: "out", val: new TextEncoder().encode(lines) };
      } catch (error) {
        this.#end("", `Error: ${(error as Error).message}`);
      }
    }
    return this.#ending.length > 1 ? (this.#ending.shift() as ChildEvent) : this.#ending[0];
  }

  async #read(): Promise<string | undefined> {
    this.#feed ??= subagents.start(
      taskOf(this.#args, this.#invocation, Buffer.concat(this.#input).toString()),
    );
    const events = await this.#feed.read({ signal: this.#killed.signal });
    if (!events) return void this.#finish();
    if (this.#args.mode === "json") return events.map((event) => `${JSON.stringify(event)}\n`).join("");
    this.#lastMessage = events.findLast(({ type }) => type === "message_end")?.message ?? this.#lastMessage;
    return undefined;
  }

  #finish(): void {
    const last = this.#lastMessage?.role === "assistant" ? this.#lastMessage : undefined;
    const { stopReason, errorMessage, content = [] } = last ?? {};
    if (stopReason === "error" || stopReason === "aborted") {
      this.#end("", errorMessage || `Request ${stopReason}`);
      return;
    }
    const text = content.map((part) => (part.type === "text" ? `${part.text}\n` : "")).join("");
    this.#end(
      text,
      stopReason === "length" ? "The answer was cut off at the model's output limit." : undefined,
    );
  }

  #end(output: string, complaint?: string): void {
    if (this.#ending.length > 0) return;
    const encoder = new TextEncoder();
    if (output) this.#ending.push({ tag: "out", val: encoder.encode(output) });
    if (complaint) this.#ending.push({ tag: "err", val: encoder.encode(`${complaint}\n`) });
    this.#ending.push({ tag: "exited", val: { code: complaint ? 1 : 0, signal: null, timedOut: false } });
  }
}
