import { Collator } from "../intl/collator.ts";
import { provide } from "../support/globals.ts";

const standard = new Collator();

function localeCompare(this: string, other: string, ...args: ConstructorParameters<typeof Collator>): number {
  return (args.length === 0 ? standard : new Collator(...args)).compare(this, other);
}

provide({ localeCompare }, String.prototype);
