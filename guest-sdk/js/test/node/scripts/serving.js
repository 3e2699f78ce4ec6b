import { once } from "node:events";

/** Runs `work` with the port of `server`, and closes that afterwards. */
export async function serving(server, work) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    return await work(server.address().port);
  } finally {
    server.close();
    server.closeAllConnections?.();
  }
}
