// Tells the user what extensions and Carrel have to say: in a toast, and in OpenCode's log.

import { isMainThread } from "node:worker_threads";
import type { Level, Notice, Report } from "../types.ts";
import type { Client } from "./api.ts";

const OWN_LABEL = "Carrel";
/** An extension could else fill the screen by trying many files. The log has them all. */
const MOST_WARNINGS = 50;

export class Notices {
  readonly #client: Client;
  /** What has been shown, by the extension that it is about. */
  readonly #warnings = new Map<string, Set<string>>();

  constructor(client: Client) {
    this.#client = client;
  }

  show(extension: string, notice: Notice): void {
    const label = `extension ${extension}`;
    if (notice.type === "notify") this.#toast(label, notice.text, notice.level);
    else this.log(`OpenCode cannot show this: ${JSON.stringify(notice)}`, "info", label);
  }

  report(report: Report): void {
    const { extension } = report;
    switch (report.type) {
      case "log":
        this.log(report.text, report.level, `extension ${extension}`);
        break;
      case "denied": {
        const text = `was denied ${report.operation}: ${report.denial.message}`;
        // Packages look for their settings in each folder up to the root, and mostly find nothing.
        if (report.denial.absent) this.log(`\`${extension}\` ${text}`, "info");
        else this.warnOnce(extension, text);
        break;
      }
      case "refused":
        this.warnOnce(extension, `was refused ${report.operation}: ${report.message}`);
        break;
      case "restarted": {
        const remedy = "if it now blocks everything, start a new session or restart OpenCode";
        this.#toast(
          OWN_LABEL,
          `\`${extension}\` was restarted, and its state was reset; ${remedy}`,
          "warning",
        );
        break;
      }
      case "leftOut":
        this.warnOnce(extension, `is left out, as it failed in ${report.event}: ${report.message}`);
        break;
      case "failure":
        // A tool's own error is its result.
        if (report.kind === "threw" && report.event.startsWith("tool ")) break;
        this.warnOnce(extension, `failed in ${report.event}: ${report.message}`);
    }
  }

  warnOnce(extension: string, text: string): void {
    const shown = this.#warnings.get(extension) ?? new Set();
    const message = `\`${extension}\` ${text}`;
    if (shown.has(text) || shown.size >= MOST_WARNINGS) {
      this.log(message, "warning");
      return;
    }
    this.#warnings.set(extension, shown.add(text));
    this.#toast(OWN_LABEL, message, "warning");
  }

  error(text: string): void {
    this.#toast(OWN_LABEL, text, "error");
  }

  log(text: string, level: Level, label = OWN_LABEL): void {
    const body = {
      service: "carrel",
      level: level === "warning" ? "warn" : level,
      message: `[${label}] ${text}`,
    };
    // There is nowhere else to say that the log has failed.
    this.#client.app.log({ body }).catch(() => {});
  }

  #toast(title: string, message: string, level: Level): void {
    this.log(message, level, title);
    // The terminal interface runs plugins in a worker. Elsewhere there may be nobody to see a toast.
    if (isMainThread) process.stderr.write(`[${title}] ${message}\n`);
    const variant = level === "debug" ? "info" : level;
    this.#client.tui.showToast({ body: { title, message, variant } }).catch(() => {});
  }
}
