import streams from "../modules/stream-web.ts";
import { provide } from "../support/globals.ts";

provide(streams);
