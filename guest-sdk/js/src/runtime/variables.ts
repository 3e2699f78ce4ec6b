// Lets the Pi layer hear of changes to `process.env`, which the Node layer owns.

type Listener = (name: string, value: string | undefined) => void;

let listener: Listener | undefined;

export function onVariable(heard: Listener): void {
  listener = heard;
}

/** Makes changes that are for the extension's own code alone. */
export function withoutNoting(change: () => void): void {
  const heard = listener;
  listener = undefined;
  try {
    change();
  } finally {
    listener = heard;
  }
}

/** `value` is undefined if the variable was deleted. */
export function noteVariable(name: string, value: string | undefined): void {
  listener?.(name, value);
}
