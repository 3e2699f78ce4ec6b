// Made-up sessions, in the shape of a day's work.

/** A step is a prompt, a tool call, the file that it read, and an answer. */
const STEP_SIZE = 17_600;
const FILE_LENGTH = 15_000;
/** One step in this many has an extension's entry, and a message of its own for the model. */
const CUSTOM_EVERY = 25;
const TIMESTAMP = "2026-01-01T00:00:00.000Z";
const COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };

type Entry = Record<string, unknown>;

/** No two are the same, so nothing is saved by sharing them. */
export function sourceText(number: number, length: number): string {
  const line = `  const value${number} = await read("src/file.ts", { limit: 200 }); // check the "result"\n`;
  return line.repeat(Math.ceil(length / line.length));
}

export function history(size: number): Entry[] {
  const entries: Entry[] = [];
  const add = (fields: Entry): void => {
    const id = entries.length.toString(16).padStart(8, "0");
    entries.push({ ...fields, id, parentId: entries.at(-1)?.id ?? null, timestamp: TIMESTAMP });
  };
  const say = (role: string, part: object, more: object = {}): void =>
    add({ type: "message", message: { role, content: [part], timestamp: entries.length, ...more } });
  const text = (text: string): object => ({ type: "text", text });
  for (let step = 0; step < size / STEP_SIZE; step++) {
    const usage = { input: step, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: step + 1, cost: COST };
    const model = { api: "faux", provider: "scripted", model: "model", usage };
    const call = { type: "toolCall", id: `call${step}`, name: "read", arguments: { path: `file${step}` } };
    say("user", text(`step ${step}`));
    say("assistant", call, { ...model, stopReason: "toolUse" });
    say("toolResult", text(sourceText(step, FILE_LENGTH)), {
      toolCallId: call.id,
      toolName: "read",
      isError: false,
    });
    say("assistant", text("Done — next."), { ...model, stopReason: "stop" });
    if (step % CUSTOM_EVERY !== 0) continue;
    add({ type: "custom", customType: "note", data: { step } });
    add({ type: "custom_message", customType: "reminder", content: "Keep going.", display: false });
  }
  return entries;
}

export function sessionFile(entries: Entry[], cwd: string): string {
  const header = { type: "session", version: 3, id: "made-up", timestamp: TIMESTAMP, cwd };
  return [header, ...entries].map((line) => `${JSON.stringify(line)}\n`).join("");
}
