// The host makes the handshake and checks the certificate.

import { text } from "../../runtime/index.ts";
import { parseArguments, Socket, type SocketOptions, TLS } from "../net/socket.ts";
import { missingModule, notAvailable } from "../support/missing.ts";

interface TlsOptions extends SocketOptions {
  servername?: string;
  ALPNProtocols?: unknown;
  rejectUnauthorized?: boolean;
}

const HOST_DOES_TLS = "the host makes the handshake as it connects, and trusts NODE_EXTRA_CA_CERTS";

/** Ignoring one of these would trust someone else, or send something else. */
const UNSUPPORTED = `socket path ca cert key pfx secureContext checkServerIdentity ciphers secureProtocol
  maxVersion pskCallback`.split(/\s+/);

class TLSSocket extends Socket {
  readonly encrypted = true;
  authorized = false;
  alpnProtocol: string | false | null = null;
  servername: string | false = false;

  constructor(socket?: unknown, options?: SocketOptions) {
    if (socket) throw notAvailable("TLS over an open socket", HOST_DOES_TLS);
    super(options);
    this[TLS] = { serverName: null, protocols: [] };
  }

  getPeerCertificate(): never {
    throw notAvailable("TLSSocket.getPeerCertificate", HOST_DOES_TLS);
  }
}

function unsupportedOption(options: TlsOptions): string | undefined {
  if (options.rejectUnauthorized === false) return "rejectUnauthorized: false";
  if (Reflect.get(options, "minVersion") === "TLSv1.3") return "minVersion";
  if (options.ALPNProtocols && !Array.isArray(options.ALPNProtocols)) return "ALPNProtocols, as bytes,";
  return UNSUPPORTED.find((name) => Reflect.get(options, name));
}

function connect(...args: unknown[]): TLSSocket {
  const [options] = parseArguments<TlsOptions>(args);
  const unsupported = unsupportedOption(options);
  if (unsupported) throw notAvailable(`The option ${unsupported} of tls.connect`, HOST_DOES_TLS);
  const socket = new TLSSocket(undefined, options);
  socket.servername = options.servername || false;
  socket[TLS] = {
    serverName: options.servername ? text(options.servername) : null,
    protocols: ((options.ALPNProtocols ?? []) as unknown[]).map(text),
  };
  return socket.connect(...args);
}

export default missingModule("tls", HOST_DOES_TLS, { TLSSocket, connect });
