// Where the extension's own files are, as it runs.

export interface Place {
  url: string;
  filename: string;
  dirname: string;
}

/** The folder that holds the embedded files, with no slash at its end. */
export function embeddedFolder(): string {
  return "/.carrel/embedded";
}

export function fileUrl(path: string): string {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

/** `path` is absolute, or a file's path below the embedded folder. */
export function place(path: string): Place {
  const filename = path.startsWith("/") ? path : `${embeddedFolder()}/${path}`;
  return { url: fileUrl(filename), filename, dirname: filename.slice(0, filename.lastIndexOf("/")) || "/" };
}
