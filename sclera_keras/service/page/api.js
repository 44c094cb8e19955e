// Calls to the service. Addresses are relative, so a proxy may put it under any path.

import { pause } from "./dom.js";

const TIMEOUT_MS = 120_000;
const POLL_MS = 1500;
const TOKEN_KEY = "sclera-keras-token";

/** Tells of `signed-out`, `offline` and `online`. */
export const events = new EventTarget();

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** An error's `code` and `message`, and whatever else its answer had. */
export class Problem extends Error {
  constructor(fields) {
    super();
    Object.assign(this, fields);
  }
}

let isWatching = false;

async function watchUntilBack() {
  if (isWatching) return;
  isWatching = true;
  events.dispatchEvent(new Event("offline"));
  do await pause(POLL_MS);
  while (!(await fetch("healthz").then((answer) => answer.ok, () => false)));
  isWatching = false;
  events.dispatchEvent(new Event("online"));
}

function problemOf(request) {
  const retryAfter = Number(request.getResponseHeader("Retry-After"));
  if (request.status === 401) events.dispatchEvent(new Event("signed-out"));
  if (request.response?.code) return new Problem({ ...request.response, retryAfter });
  // What follows is from a proxy, or from nobody.
  if (request.status === 413) return new Problem({ code: "too_large", message: "the files are too large" });
  watchUntilBack();
  return new Problem({ code: "offline", message: "the server cannot be reached" });
}

/** With XMLHttpRequest, since fetch does not tell how an upload is going. */
export function call(method, path, { body, onProgress, signal } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, path);
    request.responseType = "json";
    request.timeout = TIMEOUT_MS;
    request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(new Problem({ code: "cancelled" }));
      else if (request.status === 200 && request.response) resolve(request.response);
      else reject(problemOf(request));
    };
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

export function upload(route, files, fields, options) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const file of files) body.append("photographs", file);
  return call("POST", `v1/${route}`, { ...options, body });
}
