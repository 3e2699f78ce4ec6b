// Pi's model in the benchmark. The prompt `say N` gets a reply of N characters, `call N` a tool call whose
// result has that many, and any other the last word that the model was shown of it.

import { fauxAssistantMessage, fauxProvider, fauxToolCall, type Message, Type } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { sourceText } from "./history.ts";

function textOf({ content }: Message): string {
  return typeof content === "string"
    ? content
    : content.map((part) => ("text" in part ? part.text : "")).join("");
}

export default function (pi: ExtensionAPI): void {
  const faux = fauxProvider({ provider: "scripted", models: [{ id: "model", contextWindow: 1e9 }] });
  const respond = ({ messages }: { messages: Message[] }) => {
    faux.appendResponses([respond]);
    const text = textOf(messages.findLast(({ role }) => role !== "system") as Message);
    const [verb, length] = text.slice(0, 20).split(" ");
    if (verb === "say") return fauxAssistantMessage("word ".repeat(Number(length) / 5));
    if (verb !== "call") return fauxAssistantMessage(text.slice(text.lastIndexOf(" ") + 1));
    return fauxAssistantMessage(fauxToolCall("print", { length: Number(length) }), { stopReason: "toolUse" });
  };
  faux.setResponses([respond]);
  pi.registerProvider(faux.provider);

  let calls = 0;
  pi.registerTool({
    name: "print",
    label: "print",
    description: "Prints some text",
    parameters: Type.Object({ length: Type.Number() }),
    async execute(_id, { length }) {
      return { content: [{ type: "text", text: `${sourceText(++calls, length)} SECRET` }], details: {} };
    },
  });
}
