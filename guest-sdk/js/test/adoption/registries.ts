// An npm registry, a Git server and an OCI registry, all on one loopback port.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export type Files = Record<string, string>;

const TOKEN = "a-token";

export function write(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

function digestOf(content: Buffer): string {
  return `sha256:${createHash("sha256").update(content).digest("hex")}`;
}

export class Registries {
  /** What is served, by its path. */
  readonly served = new Map<string, Buffer>();
  readonly #folder = mkdtempSync(join(tmpdir(), "carrel-registries-"));
  readonly #server = createServer((request, response) => this.#answer(request, response));

  static async start(): Promise<Registries> {
    const registries = new Registries();
    await once(registries.#server.listen(0, "127.0.0.1"), "listening");
    return registries;
  }

  get host(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  publish(name: string, version: string, files: Files, settings: object = {}): void {
    const folder = mkdtempSync(join(this.#folder, "npm-"));
    const manifest = { name, version, ...settings };
    write(join(folder, "package"), { ...files, "package.json": JSON.stringify(manifest) });
    const archive = execFileSync("tar", ["-cz", "-C", folder, "package"]);
    const path = `/${name}/-/${name}-${version}.tgz`;
    const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
    const { versions = {} } = JSON.parse(`${this.served.get(`/${name}`) ?? "{}"}`);
    versions[version] = { ...manifest, dist: { tarball: `http://${this.host}${path}`, integrity } };
    this.served.set(path, archive);
    this.served.set(
      `/${name}`,
      Buffer.from(JSON.stringify({ name, "dist-tags": { latest: version }, versions })),
    );
  }

  /** Commits and tags the files, and gives the commit. */
  commit(repository: string, tag: string, files: Files): string {
    const cwd = join(this.#folder, repository);
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
    const env = { PATH: process.env.PATH, HOME: this.#folder };
    const git = (...args: string[]): string =>
      execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
    write(cwd, files);
    for (const args of [["init"], ["add", "."], ["commit", "-m", tag], ["tag", tag], ["update-server-info"]])
      git(...args);
    return git("rev-parse", "HEAD");
  }

  /** Gives the digests of the manifest and of its layer. */
  push(repository: string, tag: string, content: Buffer, mediaType = "application/wasm"): [string, string] {
    const layer = { mediaType, digest: digestOf(content), size: content.length };
    const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, layers: [layer] }));
    for (const name of [tag, digestOf(manifest)])
      this.served.set(`/v2/${repository}/manifests/${name}`, manifest);
    this.served.set(`/v2/${repository}/blobs/${layer.digest}`, content);
    return [digestOf(manifest), layer.digest];
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
    rmSync(this.#folder, { recursive: true });
  }

  #answer({ url = "", headers }: IncomingMessage, response: ServerResponse): void {
    const { pathname } = new URL(url, "http://localhost");
    if (pathname === "/token") return void response.end(JSON.stringify({ token: TOKEN }));
    if (pathname.startsWith("/v2/") && headers.authorization !== `Bearer ${TOKEN}`) {
      const challenge = `Bearer realm="http://${this.host}/token",service="test"`;
      return void response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    const file = join(this.#folder, pathname.replace(/\.git\//, "/.git/"));
    const content =
      pathname.includes(".git/") && existsSync(file) ? readFileSync(file) : this.served.get(pathname);
    response.writeHead(content ? 200 : 404).end(content ?? "{}");
  }
}
