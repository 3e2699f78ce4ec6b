import { Buffer } from "../support/buffer.ts";
import { provide } from "../support/globals.ts";

provide({ Buffer });
