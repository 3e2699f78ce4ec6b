import { BlockList, isIP, isIPv4, isIPv6 } from "../net/addresses.ts";
import { Server } from "../net/server.ts";
import { parseArguments, Socket } from "../net/socket.ts";
import { missingModule } from "../support/missing.ts";

function connect(...args: unknown[]): Socket {
  return new Socket(parseArguments(args)[0]).connect(...args);
}

export default missingModule("net", undefined, {
  BlockList,
  Server,
  Socket,
  Stream: Socket,
  connect,
  createConnection: connect,
  createServer: (...args: ConstructorParameters<typeof Server>): Server => new Server(...args),
  getDefaultAutoSelectFamily: (): boolean => true,
  isIP,
  isIPv4,
  isIPv6,
});
