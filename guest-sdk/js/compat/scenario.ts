// What a scenario says. It is played in Pi's RPC mode or in a terminal, once natively and once through Carrel.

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
  /** Fields of the response's data that are known to differ. */
  omits?: string[];
}

export interface Conditions {
  /** Grants beyond those that the source appears to need. `~` is the scratch home. */
  allow?: string[];
  /** As in the configuration. */
  confine?: false;
  flags?: Record<string, string>;
  /** A script that prepares the working folder. Programs put in `~/bin` are on the PATH. */
  setup?: string;
  /** A script that undoes what `setup` did outside the scratch home. */
  cleanup?: string;
}

export interface Scenario extends Conditions {
  steps: Step[];
  /** A script that runs after Pi has quit. Its output is part of the trace. */
  after?: string;
  /** Text that Pi's own trace must hold, which shows that the extension's purpose was triggered. */
  shows: string[];
  /** UI that a timer repeats. Only whether it appeared is compared. */
  animates?: RegExp;
}

/** What the user does, in the order of the fields, and then what has to come of it. */
export interface TerminalStep {
  /** A prompt or a command, with its Enter. */
  say?: string;
  type?: string;
  /** Keys, by tmux's names. */
  press?: string[];
  replies?: Reply[];
  /** Text that comes on the screen. The colour of a string is compared too. */
  until?: string | RegExp;
  /** Text that leaves it. */
  gone?: string;
  /** What Pi writes to the terminal. */
  writes?: RegExp;
  /** The screen keeps changing, so it is not compared whole. */
  moves?: true;
}

export interface TerminalScenario extends Conditions {
  /** More of Pi's settings. */
  settings?: object;
  inTerminal: TerminalStep[];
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
