import { provide } from "../support/globals.ts";
import { structuredClone } from "../web/structured-clone.ts";

provide({ structuredClone });
