import path from "node:path";
import querystring from "node:querystring";
import url from "node:url";
import { outcomes, pick } from "./helpers.js";

const PATHS = [
  "",
  ".",
  "..",
  "/",
  "//a//b/",
  "a/../..",
  "/a/./b/../c.tar.gz",
  ".hidden",
  "a.",
  "dir.d/file",
  "/..",
];
const WINDOWS_PATHS = [
  "C:\\a\\..\\b\\c.txt",
  "c:/a/b",
  "C:\\",
  "\\\\server\\share\\file",
  "a\\b",
  "\\root",
  "file",
];
const ADDRESSES = [
  "HTTP://User:p%40@Example.COM:80/a/../b c/é?x=1 2&y=é#h ash",
  "https://münchen.example:8443",
  "http://[::1]:3000/",
  "file:///a/./b",
  "mailto:someone@example.com",
  "git+ssh://git@example.com/a.git",
];

export default {
  "path takes one path apart": () =>
    ["dirname", "basename", "extname", "normalize", "isAbsolute", "parse", "resolve"].map((name) =>
      PATHS.map((each) => path[name](each)),
    ),
  "path combines two": () =>
    ["join", "resolve", "relative"].map((name) =>
      PATHS.flatMap((from) => PATHS.map((to) => path[name](from, to))),
    ),
  "path's other members": () =>
    outcomes([
      () => [
        path.sep,
        path.delimiter,
        path.posix.join("a", "b"),
        path.basename("/a/b.md", ".md"),
        ["a/b"].map(path.dirname),
      ],
      () => [{ dir: "/d", name: "n", ext: "x" }, { root: "/", base: "b.c" }, { name: "n" }].map(path.format),
      () => path.join("a", undefined),
      () => path.resolve(null),
      () => path.dirname(5),
    ]),
  "Windows paths are recognised": () => [
    ["normalize", "isAbsolute", "basename", "dirname", "extname"].map((name) =>
      WINDOWS_PATHS.map((each) => path.win32[name](each)),
    ),
    path.win32.join("C:\\a", "..", "b/c"),
  ],
  "URLs are parsed": () =>
    ADDRESSES.map((text) =>
      pick(new URL(text), "href origin protocol username password host port pathname search hash"),
    ),
  "URLs are changed and resolved"() {
    const address = new URL("../c?a=1&a=2", "https://example.com/a/b/");
    address.searchParams.append("q", "x y&é");
    address.searchParams.delete("a", "1");
    address.port = 81;
    return outcomes([
      () => [
        address.href,
        JSON.stringify(address),
        [...address.searchParams],
        address.searchParams.size,
        address instanceof url.URL,
      ],
      () => [URL.canParse("nope"), URL.parse("nope"), String(new URLSearchParams({ a: "+", b: "" }))],
      () => new URL("/relative"),
    ]);
  },
  "file URLs and paths convert": () =>
    outcomes([
      () =>
        ["file:///a/.b/c.ts", "file:///a/../b", "file:///a%20b/%C3%A9", new URL("file://localhost/x/")].map(
          (each) => url.fileURLToPath(each),
        ),
      () => ["/a b/100%/#?é", "relative/", "/", "/back\\slash"].map((each) => url.pathToFileURL(each).href),
      () => url.fileURLToPath("https://example.com/"),
      () => url.fileURLToPath("file:///a%2Fb"),
      () => url.fileURLToPath("/no/scheme"),
    ]),
  "the old URL functions": () => [
    ["https://me:pw@Example.com:8080/p?a=1&a=2#h", "/just/path?x", "http://example.com"].map((text) => ({
      ...url.parse(text, true),
    })),
    url.format({ protocol: "https", hostname: "example.com", pathname: "p", query: { a: [1, 2] } }),
    [url.resolve("/one/two", "three"), url.resolve("http://example.com/a", "/b")],
  ],
  "the old URL functions, on untidy input": () =>
    outcomes([
      () =>
        [...ADDRESSES, "http:\\\\a\\b", "http://a/<'>?{|}", "//a/b"].map((text) => ({ ...url.parse(text) })),
      () => url.parse("//a/b", false, true).host,
      () => url.format(new URL("https://me@a/?q#h"), { auth: false, search: false, fragment: false }),
      () => url.format({ pathname: "a#b?c" }),
      () => [url.resolve("one/two", "../../three"), url.domainToUnicode("xn--mnchen-3ya.example")],
    ]),
  "query strings": () => [
    querystring.parse("a=1&b=2&c=3", null, null, { maxKeys: 2 }),
    querystring.stringify({ a: "x y" }, ";", ":", { encodeURIComponent: (text) => text }),
    querystring.parse("a=%ff%41"),
    querystring.parse("a=1&a=2&b=x+y%C3%A9&c&d=%zz=&&__proto__=p"),
    querystring.stringify({ a: [1, true], b: "x y&", c: null, d: [] }),
  ],
};
