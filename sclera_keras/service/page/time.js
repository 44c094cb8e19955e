// Waiting.

import { counted } from "./dom.js";

/** As the `promise`, but it rejects as soon as the `signal` aborts. */
export function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

export const pause = (milliseconds, signal) => unlessAborted(new Promise((resolve) => setTimeout(resolve, milliseconds)), signal);

export const duration = (seconds) => (seconds < 90 ? counted(seconds, "second") : counted(Math.ceil(seconds / 60), "minute"));

/** Show the minutes and seconds that are left in a `node`, until there are none. */
export async function countDown(node, seconds, signal) {
  const end = Date.now() + seconds * 1000;
  for (let left = seconds; left > 0; left = Math.round((end - Date.now()) / 1000)) {
    node.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    await pause(1000, signal);
  }
}
