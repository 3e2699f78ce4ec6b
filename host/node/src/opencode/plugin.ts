// The plugin for OpenCode, which runs the extensions in the user's configuration.

import { messageOf } from "../error.ts";
import { Host, type HostOptions } from "../host.ts";
import { type BusEvent, type Client, dataOf, type Hooks, type MessageInfo, type PluginInput } from "./api.ts";
import { Conversations } from "./conversations.ts";
import { Notices } from "./notices.ts";
import { Tools } from "./tools.ts";

export type { Hooks, PluginInput };
export type PluginOptions = Pick<HostOptions, "binary" | "config">;

/** Only the agent's own requests describe the working folder. Those for titles and summaries do not. */
const ENVIRONMENT = "<env>";

/** It does not reject, since OpenCode would go on without it. A failure blocks prompts and calls instead. */
export async function server(input: PluginInput, options: PluginOptions = {}): Promise<Hooks> {
  const notices = new Notices(input.client);
  const host = new Host({ ...options, onDiagnostic: (text) => notices.log(text.trimEnd(), "warning") });
  const tools = new Tools(notices);
  const conversations = new Conversations(host, input, notices, (registered) => tools.learn(registered));
  // The first prompt tries again, and then there is someone to tell.
  await conversations.survey().catch((error) => notices.log(messageOf(error), "error"));

  /** OpenCode shows no more of a prompt's failure than that there was one. */
  async function stopping<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      notices.error(`${what} was stopped: ${messageOf(error)}`);
      throw new Error(`Carrel stopped ${what}: ${messageOf(error)}`);
    }
  }

  return {
    // A getter, because OpenCode mostly reads it after the first `session_start`, which may add tools.
    get tool() {
      return tools.offer(async (name, args, context) => {
        const { calls } = await conversations.enter(context.sessionID);
        return calls.run(name, args, context);
      });
    },
    "tool.definition": ({ toolID }, definition) => tools.describe(toolID, definition),

    async "tool.execute.before"(use, { args }) {
      const { calls } = await stopping("the call", () => conversations.enter(use.sessionID));
      await calls.before(use, args);
    },
    async "tool.execute.after"(use, output) {
      const { calls } = await stopping("the result", () => conversations.enter(use.sessionID));
      if (output) await calls.after(use, use.args, output);
    },
    // The only hook before the user's own `!` command, which must not run past a refused `user_bash` guard.
    async "shell.env"({ sessionID }) {
      if (sessionID) await stopping("the command", () => conversations.enter(sessionID));
    },

    "chat.message": ({ sessionID }, { message, parts }) =>
      stopping("the prompt", async () => {
        const { id, prompts } = await conversations.enter(sessionID);
        await prompts.receive(message, parts, id === sessionID ? "interactive" : "rpc");
      }),
    "experimental.chat.messages.transform": (_input, { messages }) =>
      stopping("the request", async () => {
        const sessionID = messages.at(-1)?.info.sessionID;
        if (!sessionID) return;
        const { calls, prompts } = await conversations.enter(sessionID);
        await calls.filterHistory(messages);
        prompts.addTo(sessionID, messages);
      }),
    "experimental.chat.system.transform": ({ sessionID }, { system }) =>
      stopping("the request", async () => {
        if (!sessionID || !system.some((text) => text.includes(ENVIRONMENT))) return;
        const conversation = await conversations.enter(sessionID);
        await conversation.prompts.start(sessionID, system);
        if (conversation.id === sessionID) await conversation.begin();
      }),
    async "chat.params"({ sessionID, agent, message }) {
      const { session, prompts } = await conversations.enter(sessionID);
      if (agent === "title" && session.isSubscribed("tool_result")) await checkTitle(input.client, message);
      if (agent !== message.agent || !prompts.isWaiting(message)) return;
      if (session.isSubscribed("before_agent_start"))
        throw new Error("Carrel could not find the system prompt for `before_agent_start`; update Carrel");
    },

    event: ({ event }) => hear(conversations, event, notices),
    dispose: () => conversations.close(),
  };
}

export default { id: "carrel", server };

/** A title is made from the history up to the first prompt, which passes no hook on that way. */
async function checkTitle(client: Client, { id, sessionID }: MessageInfo): Promise<void> {
  const history = await dataOf(client.session.messages({ path: { id: sessionID } }), "the history");
  const prompt = history.findIndex(({ info }) => info.id === id);
  if (history.slice(0, prompt).some(({ parts }) => parts.some(({ type }) => type === "tool")))
    throw new Error("Carrel stopped the request for a title, which would show a command's output unfiltered");
}

function hear(conversations: Conversations, { type, properties }: BusEvent, notices: Notices): void {
  switch (type) {
    case "message.updated": {
      const { info } = properties;
      const conversation = conversations.find(info.sessionID);
      if (conversation?.id === info.sessionID) conversation.transcript.addMessage(info);
      break;
    }
    case "message.part.updated": {
      const conversation = conversations.find(properties.part.sessionID);
      conversation?.transcript.addPart(properties.part);
      conversation?.calls.notice(properties.part);
      break;
    }
    case "session.idle": {
      const conversation = conversations.find(properties.sessionID);
      conversation?.calls.cancel(properties.sessionID);
      if (conversation?.id === properties.sessionID) conversation.settle();
      break;
    }
    case "session.deleted":
      conversations.forget(properties.info.id).catch((error) => notices.error(messageOf(error)));
  }
}
