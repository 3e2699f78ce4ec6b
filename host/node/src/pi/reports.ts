// Tells the user what Carrel reports, and keeps the latest of it for `/carrel`.

import type { Failure, Report } from "../types.ts";
import type { Binding } from "./binding.ts";
import { print } from "./shared.ts";
import { labelled } from "./ui.ts";

/** Of each kind, for each extension. */
const KEPT = 5;
/** What may wait for a session to speak through, and the denials that are shown in one. */
const MOST_MESSAGES = 50;
const LONGEST_LINE = 500;

export interface Recent {
  denials: string[];
  errors: string[];
  log: string[];
}

export class Reports {
  readonly recent = new Map<string, Recent>();
  readonly #onReport: ((report: Report) => void) | undefined;
  readonly #collecting = new Set<{ event: string; list: Failure[] }>();
  readonly #denialsShown = new Set<string>();
  #waiting: ((binding: Binding) => void)[] = [];
  #binding: Binding | undefined;

  constructor(onReport: ((report: Report) => void) | undefined) {
    this.#onReport = onReport;
  }

  speakThrough(binding: Binding | undefined): void {
    this.#binding = binding;
    if (binding) for (const speak of this.#waiting.splice(0)) speak(binding);
  }

  take(report: Report): void {
    const { extension } = report;
    switch (report.type) {
      case "log":
        this.#keep(extension, "log", report.text);
        this.#print(labelled(extension, report.text));
        break;
      case "denied":
        this.#denied(extension, `${report.operation}: ${report.denial.message}`);
        break;
      case "restarted":
        this.warn(`\`${extension}\` was restarted, and its state was reset`);
        break;
      case "leftOut":
        this.#keep(extension, "errors", `${report.event}: ${report.message}`);
        this.warn(`going on without \`${extension}\`, which failed in ${report.event}: ${report.message}`);
        break;
      case "failure":
        this.#keep(extension, "errors", `${report.event}: ${report.message}`);
        this.#failed(report);
    }
    this.#onReport?.(report);
  }

  /** Keeps the failures of an event in `list`. Those still there at its `end` are raised. */
  collect(event: string): { list: Failure[]; end(): void } {
    const collector = { event, list: [] as Failure[] };
    this.#collecting.add(collector);
    const end = (): void => {
      this.#collecting.delete(collector);
      for (const failure of collector.list) this.#raise(failure);
    };
    return { list: collector.list, end };
  }

  warn(text: string): void {
    this.#speak(({ view }) => {
      if (view.hasUI) view.ui.notify(labelled("carrel", text), "warning");
      else this.#print(labelled("carrel", text));
    });
  }

  /** Printed at once, since Pi may exit over a flag that is now unknown before it has a session. */
  alarm(text: string): void {
    print(`${labelled("carrel", text)}\n`);
    this.#speak(({ view }) => view.ui.notify(labelled("carrel", text), "error"));
  }

  #denied(extension: string, text: string): void {
    this.#keep(extension, "denials", text);
    const warning = `\`${extension}\` was denied ${text}`;
    if (this.#denialsShown.size >= MOST_MESSAGES || this.#denialsShown.has(warning)) return;
    this.#denialsShown.add(warning);
    this.warn(warning);
  }

  #failed(failure: Failure): void {
    // The caller of a command or hook gets the error, and a tool's own is its result.
    const [kind] = failure.event.split(" ");
    if (kind === "command" || kind === "hook" || (kind === "tool" && failure.kind === "threw")) return;
    const collector = [...this.#collecting].find(({ event }) => event === failure.event);
    if (collector) collector.list.push(failure);
    else this.#raise(failure);
  }

  /** Outside a handler, a bus listener's throw is the one way into Pi's own reports of errors. */
  #raise(failure: Failure): void {
    this.#speak((binding) => {
      const error = errorOf(failure);
      if (binding.isAbandoned) return this.#print(error.message);
      const channel = `carrel:${failure.event}`;
      const stop = binding.pi.events.on(channel, () => {
        throw error;
      });
      binding.pi.events.emit(channel, undefined);
      stop();
    });
  }

  #speak(speak: (binding: Binding) => void): void {
    if (this.#binding) speak(this.#binding);
    else if (this.#waiting.length < MOST_MESSAGES) this.#waiting.push(speak);
  }

  #print(text: string): void {
    if (!this.#onReport) print(`${text}\n`);
  }

  #keep(extension: string, kind: keyof Recent, text: string): void {
    const recent = this.recent.get(extension) ?? { denials: [], errors: [], log: [] };
    const line = text.slice(0, LONGEST_LINE).replaceAll("\n", " ");
    recent[kind] = [...recent[kind].filter((each) => each !== line), line].slice(-KEPT);
    this.recent.set(extension, recent);
  }
}

/** With the guest's stack in place of the bridge's. */
export function errorOf({ extension, message, trace }: Failure): Error {
  const error = new Error(labelled(extension, message));
  error.stack = `Error: ${error.message}\n${trace ?? ""}`.trimEnd();
  return error;
}
