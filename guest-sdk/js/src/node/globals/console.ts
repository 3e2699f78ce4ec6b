import console from "../modules/console.ts";
import { provide } from "../support/globals.ts";

provide({ console });
