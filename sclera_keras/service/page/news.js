// What became of a change to the gallery, for someone who has left the screen that began it.

import { kept } from "./api.js";
import { byId, paragraph } from "./dom.js";

const unanswered = kept("unanswered");
const underWay = new Map(); // each request, and what it is for

export function tell(...parts) {
  byId("news-text").append(paragraph(...parts));
  byId("news").hidden = false;
}

export function clear() {
  byId("news-text").replaceChildren();
  byId("news").hidden = true;
}

/** Await a `request`. If the page is left first, it says on its return that this `change` has no known outcome. */
export async function tracked(change, request) {
  underWay.set(request, change);
  try {
    return await request;
  } finally {
    underWay.delete(request);
  }
}

addEventListener("beforeunload", (event) => underWay.size && event.preventDefault());
addEventListener("pagehide", () => underWay.size && unanswered.set([...underWay.values()].join(", and ")));
if (unanswered.get()) tell(`The page was left during ${unanswered.get()}. It is not known whether that was done: look under People.`);
unanswered.forget();
byId("dismiss").onclick = clear;
