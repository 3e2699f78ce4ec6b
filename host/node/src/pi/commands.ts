// The extensions' commands and shortcuts, and `/carrel`.

import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { hasKind, messageOf } from "../error.ts";
import type { Session } from "../session.ts";
import type { Registrations } from "../types.ts";
import type { Binding } from "./binding.ts";
import { errorOf } from "./reports.ts";
import { describe } from "./status.ts";
import { adopt, unconfined } from "./unconfined.ts";

const OWN = "carrel";
/** With this argument `/carrel` does nothing but hand over its context. */
const FOR_CONTEXT = "--context";

export class Commands {
  readonly #binding: Binding;
  readonly #running = new Set<Promise<unknown>>();
  #context: ExtensionCommandContext | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  registerOwn(): void {
    const { pi, link } = this.#binding;
    pi.registerCommand(OWN, {
      description:
        "Show each sandboxed extension's grants, denials, errors and memory; `adopt` sandboxes the rest",
      handler: async (args, context) => {
        this.#context = context;
        if (args === FOR_CONTEXT) return;
        await this.#binding.enter(context).catch(() => {});
        const [verb, ...names] = args.trim().split(/\s+/);
        if (verb === "adopt") return adopt(names, (await link.catalogue.host.info()).config, context);
        if (verb) throw new Error("type /carrel, or /carrel adopt [NAME]...");
        const text = await describe(link, await unconfined(context.cwd, context.isProjectTrusted()));
        if (context.hasUI) context.ui.notify(text, "info");
        else process.stderr.write(`${text}\n`);
      },
    });
  }

  register({ name, description, completesArguments }: Registrations["commands"][number]): void {
    const complete = async (prefix: string): Promise<{ value: string; label: string }[] | null> => {
      const items = await this.#binding.running?.completeCommand(name, prefix).catch(() => []);
      return items?.length
        ? items.map((item) => ({ ...item, label: String(item.label ?? item.value) }))
        : null;
    };
    this.#binding.pi.registerCommand(name === OWN ? `${name}:1` : name, {
      description,
      getArgumentCompletions: completesArguments ? complete : undefined,
      handler: (args, context) => {
        this.#context = context;
        const { models } = this.#binding.link;
        if (!models.isSending) models.renewBudgets();
        return this.#run(`/${name}`, context, (session) => session.runCommand(name, args));
      },
    });
  }

  registerShortcut({ key, description }: Registrations["shortcuts"][number]): void {
    this.#binding.pi.registerShortcut(key as Parameters<ExtensionAPI["registerShortcut"]>[0], {
      description,
      handler: () =>
        this.#run(`the shortcut ${key}`, this.#binding.view.context, (session) => session.runShortcut(key)),
    });
  }

  /** Pi lets only commands replace a session. Any command's context will do, so one is run if none has. */
  context(): ExtensionCommandContext {
    const { pi } = this.#binding;
    // Were the name another's too, Pi would have numbered both, and the text would go to the model.
    if (
      !this.#context &&
      pi.getCommands().some(({ name, source }) => name === OWN && source === "extension")
    ) {
      pi.sendUserMessage(`/${OWN} ${FOR_CONTEXT}`, { expandPromptTemplates: true });
    }
    if (!this.#context) throw new Error("Pi allows this only in a command just now");
    return this.#context;
  }

  /** Waits for the sandboxed commands that are running. */
  async finished(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  async #run(
    what: string,
    context: ExtensionContext,
    work: (session: Session) => Promise<void>,
  ): Promise<void> {
    const session = await this.#binding.enter(context);
    this.#binding.refresh();
    const running = work(session);
    this.#running.add(running);
    try {
      await running;
    } catch (error) {
      const { isActive, link } = this.#binding;
      const cause = hasKind(error, "extension") && error.failure ? errorOf(error.failure) : error;
      if (isActive && !hasKind(error, "aborted", "disposed", "stale")) throw cause;
      // After a quit or a dispose, that is what was asked for.
      if (hasKind(link.failure, "disposed")) return;
      link.reports.warn(`${what} did not finish, and its session was reloaded or left: ${messageOf(cause)}`);
    } finally {
      this.#running.delete(running);
    }
  }
}
