import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import { eventsOf, outcomes, pick } from "./helpers.js";

const at = (path) => `http://${process.env.SERVER}${path}`;
const echo = async (init) => (await fetch(at("/echo?q=é"), init)).json();
const summary = (response) => pick(response, "status statusText ok url redirected type");

export default {
  "fetch sends each kind of body": () =>
    Promise.all(
      [
        undefined,
        { method: "post", body: "é", headers: { "X-Note": " spaced " } },
        { method: "PUT", body: new URLSearchParams({ a: "1 2" }) },
        { method: "PATCH", body: Buffer.from("..raw..").subarray(2, 5), headers: [["content-type", "a/b"]] },
        { method: "POST", body: new Blob(["blob"], { type: "text/x" }) },
        { method: "POST", body: Readable.toWeb(Readable.from([Buffer.from("streamed")])), duplex: "half" },
      ].map(echo),
    ),
  async "fetch sends a form"() {
    const form = new FormData();
    form.append("field", "a\nb");
    form.append("file", new Blob(["content"]), 'n"ame.txt');
    const { type, body } = await echo({ method: "POST", body: form });
    return body.replaceAll(type.split("boundary=")[1], "BOUNDARY").trim();
  },
  async "a response has its status, headers and body, once"() {
    const response = await fetch(new Request(at("/missing#part")));
    const copy = response.clone();
    const bodies = await outcomes([
      () => response.text(),
      () => response.bodyUsed,
      () => response.text(),
      () => copy.bytes(),
    ]);
    const empty = await fetch(new URL(at("/empty")));
    return [summary(response), response.headers.getSetCookie(), bodies, empty.body, await empty.text()];
  },
  "redirects are followed, shown or refused": () =>
    outcomes(
      ["follow", "manual", "error"].map(
        (redirect) => async () => summary(await fetch(at("/moved"), { redirect })),
      ),
    ),
  async "a body is streamed"() {
    let size = 0;
    for await (const piece of (await fetch(at("/large"))).body.pipeThrough(new TextDecoderStream()))
      size += piece.length;
    const reader = (await fetch(at("/endless"))).body.getReader();
    return [size, await reader.read(), await reader.cancel(), await reader.read()];
  },
  async "responses that are never read do not use up the requests"() {
    const statuses = new Set();
    for (let count = 0; count < 40; count++) statuses.add((await fetch(at("/missing"))).status);
    return [...statuses];
  },
  "fetch fails as in Node": () =>
    outcomes(
      [
        () => fetch(`http://${process.env.CLOSED}/`),
        () => fetch("not a url"),
        () => fetch(at("/echo"), { body: "x" }),
        () => fetch(at("/echo"), { signal: AbortSignal.abort() }),
        () => fetch(at("/silent"), { signal: AbortSignal.timeout(30) }),
        () =>
          fetch(at("/broken"))
            .then((response) => response.text(), Boolean)
            .then(Boolean, Boolean),
        async () => {
          const controller = new AbortController();
          const response = await fetch(at("/endless"), controller);
          setTimeout(() => controller.abort(new RangeError("my reason")), 10);
          return response.text();
        },
      ],
      (error) => [error.name, error.message, error.cause?.code],
    ),
  "Headers, Request and Response work without a network"() {
    const headers = new Headers({ B: "1", a: "2" });
    headers.append("b", "3");
    return outcomes([
      () => [...headers, headers.get("B"), headers.get("c"), headers.has("A")],
      () => headers.set("bad name", "x"),
      () => headers.set("x", "line\nbreak"),
      () => Response.json({ a: 1 }, { status: 201 }).json(),
      () => new Response("x", { status: 99 }),
      () => new Request(at("/"), { method: "POST", body: "sent" }).clone().text(),
      () => new File(["ab", new Uint8Array([99])], "f").slice(1).text(),
    ]);
  },
  async "http.request sends a request and streams the response"() {
    const [host, port] = process.env.SERVER.split(":");
    const request = http.request({
      host,
      port,
      path: "/echo?x",
      method: "post",
      auth: "me:pw",
      headers: { "X-Note": 5 },
      agent: new http.Agent(),
    });
    request.write("one ");
    const [response] = await once(request.end("two"), "response");
    const [missing] = await once(http.get(at("/missing")), "response");
    const [moved] = await once(http.get(new URL(at("/moved")), {}), "response");
    return [
      await json(response),
      pick(missing, "statusCode statusMessage"),
      missing.headers["set-cookie"],
      await text(missing),
      moved.resume().headers.location,
    ];
  },
  "http.request fails as in Node"() {
    const silent = http.get(at("/silent"), { timeout: 20 }).on("timeout", () => silent.destroy());
    const events = [
      silent,
      http.get(`http://${process.env.CLOSED}/`),
      http.get(at("/silent"), { signal: AbortSignal.timeout(20) }),
    ].map((request) => eventsOf(request, "response error close"));
    return outcomes([() => Promise.all(events), () => https.get(at("/echo"))]);
  },
  "addresses are recognised": () =>
    [
      "1.2.3.4",
      "1.2.3",
      "01.2.3.4",
      "256.0.0.1",
      "::",
      "::1",
      "a::b::c",
      "1:2:3:4:5:6:7:8",
      "::ffff:1.2.3.4",
      "fe80::1%eth0",
      "host",
      "",
    ].map(isIP),
};
