// Tells the user what Carrel reports, and keeps the latest of it for `/carrel`.

import type { Denial, Failure, Report } from "../types.ts";
import type { Binding } from "./binding.ts";
import { isPiCommand, print } from "./shared.ts";
import { labelled, OWN_NAME } from "./ui.ts";

/** Of each kind, for each extension. */
const KEPT = 5;
/** The refusals that are shown for one extension, which could else fill the screen by trying many files. */
const MOST_REFUSALS = 50;
/** What may wait for a session to speak through: the refusals of a few such extensions. */
const MOST_WAITING = 1000;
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
  /** The refusals that the user has seen, by extension. */
  readonly #shown = new Map<string, Set<string>>();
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
        this.#denied(extension, `${report.operation}: ${report.denial.message}`, report.denial);
        break;
      case "refused":
        this.#refused(extension, "was refused", `${report.operation}: ${report.message}`);
        break;
      case "restarted":
        this.#show(`\`${extension}\` was restarted, and its state was reset`);
        break;
      case "leftOut":
        this.#keep(extension, "errors", `${report.event}: ${report.message}`);
        this.#show(`going on without \`${extension}\`, which failed in ${report.event}: ${report.message}`);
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

  /** Something that an extension gave, and that the bridge has not passed on to Pi. */
  ignored(extension: string, what: string): void {
    const message = "the bridge does not pass that on to Pi";
    if (this.#shown.get(extension)?.has(`${what}: ${message}`)) return;
    this.take({ type: "refused", extension, operation: what, message });
  }

  /** After a reload the user needs to see whether what was refused still is. */
  forgetShown(): void {
    this.#shown.clear();
  }

  warn(text: string): void {
    this.#show(text);
    this.#onReport?.({ type: "log", extension: OWN_NAME, level: "warning", text });
  }

  /** Printed at once, since Pi may exit over a flag that is now unknown before it has a session. */
  alarm(text: string): void {
    this.#print(labelled(OWN_NAME, text));
    this.#speak(({ view }) => view.ui.notify(labelled(OWN_NAME, text), "error"));
    this.#onReport?.({ type: "log", extension: OWN_NAME, level: "error", text });
  }

  /** Says why something did not go on. */
  stopped(event: string, text: string): void {
    this.#speak(({ view }) => {
      if (view.hasUI) return view.ui.notify(labelled(OWN_NAME, text), "error");
      this.#print(labelled(OWN_NAME, text));
      // An embedder learns of it through `onError`, where Pi's own command would only print it again.
      if (!isPiCommand())
        this.#raise({ extension: OWN_NAME, event, kind: "threw", message: text, trace: null });
    });
    this.#onReport?.({ type: "log", extension: OWN_NAME, level: "error", text });
  }

  #show(text: string): void {
    this.#speak(({ view }) => {
      if (view.hasUI) view.ui.notify(labelled(OWN_NAME, text), "warning");
      else this.#print(labelled(OWN_NAME, text));
    });
  }

  /** Packages look for their settings in each folder up to the root, and mostly find nothing. */
  #denied(extension: string, text: string, { absent }: Denial): void {
    if (absent) this.#keep(extension, "denials", text);
    else this.#refused(extension, "was denied", text);
  }

  #refused(extension: string, verb: string, text: string): void {
    this.#keep(extension, "denials", text);
    const shown = this.#shown.get(extension) ?? new Set();
    if (shown.size > MOST_REFUSALS || shown.has(text)) return;
    this.#shown.set(extension, shown.add(text));
    if (shown.size <= MOST_REFUSALS) this.#show(`\`${extension}\` ${verb} ${text}`);
    else
      this.#show(
        `\`${extension}\` has been refused more than ${MOST_REFUSALS} things; /carrel has the latest`,
      );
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
      if (binding.isStale) return this.#print(error.message);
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
    else if (this.#waiting.length < MOST_WAITING) this.#waiting.push(speak);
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
