// What a scenario says. It is played in Pi's RPC mode, once natively and once through Carrel.

/** What the scripted model answers: text, or one tool call. `hold` never answers. */
export type Reply = string | { tool: string; input: object } | { hold: true };

export interface Step {
  /** Text that the user types, which may be a command. */
  prompt?: string;
  /** Any other command of Pi's RPC mode. */
  rpc?: { type: string } & Record<string, unknown>;
  /** A script that runs in the working folder, outside Pi. Its output is part of the trace. */
  shell?: string;
  /** Queued for the model, which otherwise says "Done." */
  replies?: Reply[];
  /** Queued for dialogs. Null leaves one open, and a dialog with no answer is dismissed. */
  answers?: (string | boolean | null)[];
  /** The step lasts until Pi has printed this. A prompt for the model waits for its run anyway. */
  until?: string;
  /** The step ends with the run still going. */
  leavesRunning?: true;
}

export interface Scenario {
  /** Grants beyond those that the source appears to need. `~` is the scratch home. */
  allow?: string[];
  /** As in the configuration. */
  confine?: false;
  flags?: Record<string, string>;
  /** A script that prepares the working folder. Programs put in `~/bin` are on the PATH. */
  setup?: string;
  /** A script that undoes what `setup` did outside the scratch home. */
  cleanup?: string;
  steps: Step[];
  /** A script that runs after Pi has quit. Its output is part of the trace. */
  after?: string;
  /** Text that Pi's own trace must hold, which shows that the extension's purpose was triggered. */
  shows: string[];
  /** UI that a timer repeats. Only whether it appeared is compared. */
  animates?: RegExp;
}

export const REPOSITORY =
  "git init -q -b main . && git config user.name Test && git config user.email test@example.com\n echo one > file.txt && git add . && git commit -qm first";

/** One prompt, which the model answers with one tool call. */
export function toolCall(tool: string, input: object, rest: Step = {}): Step {
  return { prompt: `Use ${tool}.`, replies: [{ tool, input }], ...rest };
}

export function prompts(...texts: string[]): Step[] {
  return texts.map((prompt) => ({ prompt }));
}
