// `carrel add` and `carrel update`, with packages from loopback registries.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { carrel } from "../carrel.ts";
import { Registries, write } from "./registries.ts";
import { saying, User } from "./user.ts";

const FIRST = { "index.ts": saying("bird", '"heron"') };
const SECOND = { "index.ts": saying("bird", '"egret" + pi.getSessionName()') };
const LEAVES_A_MARK = "touch $HOME/ran";

let registries: Registries;
const users: User[] = [];

before(async () => {
  registries = await Registries.start();
  // The build tools come from the real registry, which the users below do not have.
  const user = newUser();
  write(user.cwd, FIRST);
  carrel(["build", join(user.cwd, "index.ts")]);
});

after(() => {
  registries.close();
  for (const user of users) user.remove();
});

function newUser(): User {
  const user = new User(registries);
  users.push(user);
  return user;
}

function packagesOf(user: User): string[] {
  return readdirSync(join(user.home, ".local/share/carrel/packages"));
}

test("a package from npm is locked, and stays as approved until an update is accepted", async () => {
  const user = newUser();
  registries.publish("helper", "1.0.0", {}, { scripts: { postinstall: LEAVES_A_MARK } });
  registries.publish("bird", "1.0.0", FIRST, { dependencies: { helper: "^1" } });
  const added = await user.carrel("add npm:bird", "y\n");
  assert.match(added.out, /version +1\.0\.0[\s\S]*It will be granted:\n {2}ui .*\n[\s\S]*Added `bird`/);
  assert.match(added.err, /install scripts of its dependencies were not run: helper/);
  assert.equal(user.read("ran"), undefined);
  assert.match(
    user.read(`.local/share/carrel/packages/${packagesOf(user)}/package-lock.json`) ?? "",
    /sha512-/,
  );
  assert.match(await user.ok("carrel update"), /nothing to update/);

  registries.publish("bird", "1.1.0", SECOND);
  const declined = await user.carrel("update", "n\n");
  assert.match(declined.out, /^bird {2}1\.0\.0 → 1\.1\.0\n {2}session\.read .* NEW/);
  assert.match(await user.ok("carrel run", "/bird\n"), /bird says heron/);
  await user.ok("carrel update --yes");
  assert.match(await user.ok("carrel run", "/bird\n"), /bird says egret/);
  assert.equal(packagesOf(user).length, 1);

  await user.ok("carrel add npm:bird@1.0.0 --yes");
  assert.match(await user.ok("carrel update"), /nothing to update/);
  await user.ok("carrel remove bird");
  assert.deepEqual(packagesOf(user), []);
});

test("a package from Git is locked to a commit, and its npm settings are not obeyed", async () => {
  const user = newUser();
  const settings = JSON.stringify({ dependencies: { helper: "^1" }, scripts: { prepare: LEAVES_A_MARK } });
  const npmrc = "ignore-scripts=false\nregistry=http://127.0.0.1:9/\n";
  const first = registries.commit("bird", "v1", { ...FIRST, "package.json": settings, ".npmrc": npmrc });
  const second = registries.commit("bird", "v2", SECOND);
  const url = `git:http://${registries.host}/bird.git`;
  assert.match(await user.ok(`carrel add ${url}@v1 --yes`), new RegExp(`version +${first}`));
  assert.match(await user.ok("carrel run", "/bird\n"), /bird says heron/);
  assert.match(
    await user.ok(`carrel add ${url} --yes`),
    new RegExp(`version +${second}[^]*session.read.*NEW`),
  );
  assert.equal(user.read("ran"), undefined);
});

test("a component from an OCI registry is locked to its digest, and checked against that", async () => {
  const user = newUser();
  const component = readFileSync(join(users[0].cwd, "index.wasm"));
  const [manifest, layer] = registries.push("birds/bird", "1", component);
  const place = `oci:${registries.host}/birds/bird`;
  assert.match(await user.ok(`carrel add ${place}:1 --yes`), new RegExp(`version +${manifest}`));
  assert.match(await user.ok("carrel run", "/bird\n"), /bird says heron/);

  registries.served.set(`/v2/birds/bird/blobs/${layer}`, Buffer.from("something else"));
  assert.match((await user.carrel(`add ${place}@${manifest} --yes`)).err, /does not match its digest/);
});

test("what cannot be added says why, and changes nothing", async () => {
  const user = newUser();
  registries.publish("scripted", "1.0.0", FIRST, { scripts: { postinstall: LEAVES_A_MARK } });
  registries.publish("native", "1.0.0", { ...FIRST, "build/fast.node": "" });
  registries.publish("broken", "1.0.0", { "index.ts": "export default (" });
  registries.publish("thrower", "1.0.0", {
    "index.ts": 'export default () => { throw new Error("no luck"); };',
  });
  registries.publish("by-git", "1.0.0", FIRST, {
    dependencies: { other: `git+http://${registries.host}/bird.git` },
  });
  registries.push("image", "latest", Buffer.from(""), "application/vnd.oci.image.layer.v1.tar+gzip");
  const before = user.configurations();
  const causes = {
    "npm:missing": /cannot fetch npm:missing: .*not found in the registry/,
    "npm:scripted@9": /that version .* not found/,
    "npm:scripted": /has the install script `postinstall`/,
    "npm:native": /has a native addon, build\/fast\.node/,
    "npm:broken": /cannot build[\s\S]*index\.ts/,
    "npm:thrower": /does not start in the sandbox: .*no luck/,
    "npm:by-git": /has a dependency from Git/,
    [`git:http://${registries.host}/missing.git`]: /repository was not found/,
    [`git:http://${registries.host}/bird.git@v9`]: /`v9` was not found/,
    [`oci:${registries.host}/missing`]: /not found in the registry/,
    [`oci:${registries.host}/image`]: /not a WebAssembly component/,
  };
  for (const [origin, cause] of Object.entries(causes)) {
    const { status, err } = await user.carrel(`add ${origin} --yes`);
    assert.match(err, cause);
    assert.equal(status, 1);
  }
  assert.deepEqual([user.configurations(), packagesOf(user)], [before, []]);

  await user.ok("carrel add npm:scripted --anyway --yes");
  assert.equal(user.read("ran"), undefined);
});
