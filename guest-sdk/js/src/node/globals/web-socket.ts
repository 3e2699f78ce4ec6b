import { provide } from "../support/globals.ts";
import { WebSocket } from "../web/web-socket.ts";

provide({ WebSocket });
