// Pi, as a Carrel session's agent.

import type { ExtensionAPI, ModelRegistry } from "@earendil-works/pi-coding-agent";
import type { Agent } from "../agent.ts";
import { CarrelError } from "../error.ts";
import type { Fields, Message, ModelRequest } from "../types.ts";
import type { Binding, View } from "./binding.ts";
import { hasControls, plainContent, usageRecord } from "./checks.ts";
import { askGrant } from "./granting.ts";
import type { Link } from "./link.ts";
import { renderSystemPrompt } from "./shapes.ts";
import { takeOver } from "./take-over.ts";
import { ask, nameOf, show } from "./ui.ts";

const OTHER_MODEL_TYPES = ["image", "classifier"] as const;

/** It outlasts each binding, and always acts on the current one. */
export function createAgent(link: Link): Agent {
  const binding = (): Binding => link.binding as Binding;
  const pi = (): ExtensionAPI => binding().pi;
  const view = (): View => binding().view;
  return {
    beforeStart: ({ session }) => link.beforeStart(session),
    registrationsChanged({ registrations }) {
      link.recovering.registered(registrations, link.catalogue.host.pid);
      if (!binding().running || binding().isAbandoned) return;
      binding().mirror.sync();
      binding().refresh();
    },
    report: ({ report }) => link.reports.take(report),
    nameChanged({ name }) {
      if (!binding().isAbandoned) binding().naming.write(name);
    },
    ask: ({ extension, dialog }, signal) => ask(view().ui, extension, dialog, signal),
    recover: ({ failure }, signal) => link.recovering.askAbout(failure, signal),
    askGrant: link.options.asksForGrants
      ? ({ question }, signal) => askGrant(binding(), question, signal)
      : undefined,
    show({ extension, notice }) {
      if (!show(view().ui, extension, notice))
        link.reports.ignored(extension, `the notice ${nameOf(notice)}`);
    },
    changeTerminal: ({ extension, client, change }) => link.terminal.change(extension, client, change),
    askTerminal: ({ client, question }, signal) => link.terminal.answer(client, question, signal),
    progress: ({ callId, partial }) => binding().tools.progress(callId, partial),
    publish({ channel, data }) {
      if (!binding().isAbandoned) binding().mirror.publish(channel, data);
    },
    abort() {
      if (!binding().isAbandoned) view().context.abort();
    },
    shutdown() {
      if (!binding().isAbandoned) view().context.shutdown();
    },
    takeOver: ({ extension, request }) => takeOver(binding(), extension, request),

    hasPendingMessages: () => view().context.hasPendingMessages(),
    contextUsage: () => view().context.getContextUsage(),
    entries: ({ selection }) =>
      selection === "all" ? view().sessionManager.getEntries() : view().sessionManager.getBranch(),
    entry: ({ id }) => view().sessionManager.getEntry(id),
    leafId: () => view().sessionManager.getLeafId(),
    header: () => view().sessionManager.getHeader() ?? {},
    systemPrompt: () => (binding().starting ?? view()).context.getSystemPrompt(),
    systemPromptOptions: () => binding().commands.context().getSystemPromptOptions(),
    renderSystemPrompt({ options }) {
      const { starting } = binding();
      return starting ? renderSystemPrompt(starting.event, options) : null;
    },
    appendEntry: ({ entry }) => append(pi(), entry),
    sendMessage({ extension, message, turn }) {
      if (hasControls(message.content)) link.reports.ignored(extension, "control characters in a message");
      // Pi calls a command's handler at once.
      link.models.isSending = true;
      try {
        send(pi(), message);
      } finally {
        link.models.isSending = false;
      }
      const isCommand =
        message.expand && typeof message.content === "string" && message.content.startsWith("/");
      if (turn && !isCommand) binding().idleness.expectRun();
    },

    tools: () => pi().getAllTools(),
    activeTools: () => pi().getActiveTools(),
    setActiveTools: ({ names }) => pi().setActiveTools(names),
    setShellVariables: ({ changes }) => binding().shellVariables.set(changes as [string, string | null][]),
    commands: () => pi().getCommands(),

    model: () => view().context.model,
    models: ({ catalogue }) => listModels(view(), catalogue),
    setModel({ provider, id }) {
      const model = view().modelRegistry.find(provider, id);
      return model ? pi().setModel(model) : false;
    },
    thinkingLevel: () => pi().getThinkingLevel(),
    setThinkingLevel: ({ level }) =>
      pi().setThinkingLevel(level as ReturnType<ExtensionAPI["getThinkingLevel"]>),
    callModel: ({ request }, signal) => callModel(view().modelRegistry, request, signal),
    ...link.models.answers(),
  };
}

function append(pi: ExtensionAPI, { type, ...entry }: Fields): void {
  if (type === "custom") pi.appendEntry(entry.customType as string, entry.data);
  else if (type === "label") pi.setLabel(entry.targetId as string, entry.label as string | undefined);
  else if (type === "usage") pi.appendUsage(usageRecord(entry));
  else throw new CarrelError("unsupported", `entries of the type \`${type}\``);
}

function send(
  pi: ExtensionAPI,
  { customType, display, details, triggerTurn, expand, ...message }: Message,
): void {
  const content = plainContent(message.content) as Parameters<ExtensionAPI["sendUserMessage"]>[0];
  const deliverAs = message.deliverAs ?? undefined;
  if (customType === null) {
    pi.sendUserMessage(content, {
      deliverAs: deliverAs === "nextTurn" ? "followUp" : deliverAs,
      expandPromptTemplates: expand,
    });
  } else {
    pi.sendMessage(
      { customType, content, display, details: details ?? undefined },
      { deliverAs, triggerTurn: triggerTurn ?? undefined },
    );
  }
}

async function listModels({ context, modelRegistry }: View, catalogue: string): Promise<object[]> {
  if (catalogue === "scoped")
    return context.scopedModels.map(({ model, thinkingLevel }) => ({ ...model, thinkingLevel }));
  if (catalogue === "all")
    return [
      modelRegistry.getAll(),
      ...OTHER_MODEL_TYPES.map((type) => modelRegistry.getModelsOfType(type)),
    ].flat();
  const others = await Promise.all(OTHER_MODEL_TYPES.map((type) => modelRegistry.getAvailableOfType(type)));
  return [modelRegistry.getAvailable(), ...others].flat();
}

/** The model is looked up by name, so its address and key are always Pi's. */
function callModel(registry: ModelRegistry, request: ModelRequest, signal: AbortSignal): Promise<unknown> {
  const { operation, provider, id } = request;
  const { simple, ...given } = request.options;
  const input = request.input as never;
  const options = { ...given, signal };
  const found = <Model>(model: Model | undefined): Model => {
    if (!model) throw new Error(`there is no model \`${provider}/${id}\` for \`${operation}\``);
    return model;
  };
  switch (operation) {
    case "complete": {
      const model = found(registry.find(provider, id));
      // Only the simple call turns `reasoning` into each provider's own option.
      const isSimple = simple ?? given.reasoning !== undefined;
      return isSimple
        ? registry.streamSimple(model, input, options).result()
        : registry.complete(model, input, options);
    }
    case "classify":
      return registry.classify(found(registry.findOfType("classifier", provider, id)), input, options);
    case "generateImages":
      return registry.generateImages(found(registry.findOfType("image", provider, id)), input, options);
    default:
      throw new CarrelError("unsupported", `the model operation \`${operation}\``);
  }
}
