// Usage: node in-node.js SCRIPT. Prints each case's result on a line.

import { play, SCRIPTS } from "./scripts/cases.js";

for (const work of Object.values(SCRIPTS[process.argv[2]])) console.log(await play(work));
