// Calls to the service. Addresses are relative, so a proxy may put it under any path.

import { pause } from "./time.js";

const TIMEOUT_MS = 120_000;
const POLL_MS = 1500;
const DECODERS_WORDS = /(damaged or cut off[^(]*) \(.*\)$/s;

/** Tells of `signed-out`, `offline` and `online`. */
export const events = new EventTarget();

/** A text that outlasts a reload, until the tab is closed. */
export const kept = (name) => ({
  get: () => sessionStorage.getItem(`sclera-keras-${name}`),
  set: (value) => sessionStorage.setItem(`sclera-keras-${name}`, value),
  forget: () => sessionStorage.removeItem(`sclera-keras-${name}`),
});

export const token = kept("token");

/** An error's `code` and `message`, and whatever else its answer had. */
export class Problem extends Error {
  constructor(fields) {
    super();
    Object.assign(this, fields);
  }

  /** The server is away or unwell. What was asked may or may not have been done. */
  get isOutage() {
    return this.code === "offline" || this.status >= 500;
  }
}

let watching = null;

/** Resolves when the server is well again. */
export const untilBack = () => (watching ??= watch());

async function watch() {
  events.dispatchEvent(new Event("offline"));
  do await pause(POLL_MS);
  while (!(await fetch("healthz", { signal: AbortSignal.timeout(TIMEOUT_MS) }).then((answer) => answer.ok, () => false)));
  watching = null;
  events.dispatchEvent(new Event("online"));
}

function problemOf(request) {
  const { status, response } = request;
  const retryAfter = Number(request.getResponseHeader("Retry-After"));
  if (status === 401) events.dispatchEvent(new Event("signed-out"));
  if (response?.code) return new Problem({ ...response, message: response.message.replace(DECODERS_WORDS, "$1"), status, retryAfter });
  // What follows is from a proxy, or from nobody.
  if (status === 413) return new Problem({ code: "too_large", message: "the files are too large", status });
  untilBack();
  return new Problem({ code: "offline", message: "the server cannot be reached" });
}

/** With XMLHttpRequest, since fetch does not tell how an upload is going. */
export function call(method, route, { query, json, body, onProgress, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, `v1/${route}${query ? `?${new URLSearchParams(query)}` : ""}`);
    request.responseType = "json";
    request.timeout = TIMEOUT_MS;
    request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(signal.reason);
      else if (request.status === 200 && request.response) resolve(request.response);
      else reject(problemOf(request));
    };
    signal?.addEventListener("abort", abort);
    request.send(json ? JSON.stringify(json) : body);
  });
}

export function upload(route, files, fields, options) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const file of files) body.append("photographs", file);
  return call("POST", route, { ...options, body });
}

export const check = (files, signal) => upload("check", files, {}, { signal });

/** The one of `files` that a `problem` is about, if any. */
export const fileAtFault = (problem, files) => files.find(({ name }) => problem.message.startsWith(`${name}: `));
