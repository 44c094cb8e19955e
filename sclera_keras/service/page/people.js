// The list of enrolled IDs, and its search.

import { call, kept } from "./api.js";
import * as changes from "./changes.js";
import { button, byId, counted, element, idText, sentence } from "./dom.js";
import * as importing from "./importing.js";
import * as news from "./news.js";
import * as person from "./person.js";

const PAGE = 50;
const TYPING_MS = 200;

const list = byId("people-list");
const keptSearch = kept("search");
let shown = PAGE;
let loading = null;
let typing = null;
let lastRow = null; // the one that was last acted on, which the focus returns to

/** Tells of `replace`, with the ID as its `detail`. */
export const events = new EventTarget();

export async function refresh() {
  const search = byId("search").value;
  loading?.abort();
  const { signal } = (loading = new AbortController());
  try {
    const { eyes, total } = await call("GET", "ids", { query: { search, limit: shown }, signal });
    draw(eyes);
    byId("more").hidden = eyes.length >= total;
    const none = search.trim() ? "No ID contains that." : "Nobody is enrolled yet.";
    byId("people-count").textContent = total ? `${counted(total, "person", "people")}${search.trim() ? " found" : ""}.` : none;
  } catch (problem) {
    if (!signal.aborted) byId("people-count").textContent = sentence(problem.message);
  }
}

/** The page stays where it was, and the focus stays in the list. */
function draw(entries) {
  const wasInList = list.contains(document.activeElement) || document.activeElement === document.body;
  const top = scrollY;
  list.replaceChildren(...entries.map(row));
  const next = list.children[Math.min(lastRow, entries.length - 1)]?.firstChild ?? byId("search");
  if (lastRow !== null && wasInList) next.focus({ preventScroll: true });
  scrollTo({ top, behavior: "instant" });
}

export function clear() {
  loading?.abort();
  clearTimeout(typing);
  [shown, lastRow] = [PAGE, null];
  list.replaceChildren();
  byId("people-count").textContent = "";
  byId("people-status").replaceChildren();
}

export function forgetSearch() {
  byId("search").value = "";
  keptSearch.forget();
}

const tell = (...parts) => (byId("people").hidden ? parts.length && news.tell(...parts) : byId("people-status").replaceChildren(...parts));

const refreshIfShown = () => byId("people").checkVisibility() && refresh();

function row({ id, photographs }, index) {
  const show = () => {
    lastRow = index;
    const onReplace = (detail) => events.dispatchEvent(new CustomEvent("replace", { detail }));
    person.open(id, { tell, onChange: refreshIfShown, onReplace });
  };
  const remove = async () => {
    lastRow = index;
    const outcome = await changes.remove(id, tell);
    if (!outcome) return;
    await refreshIfShown();
    tell(...outcome);
  };
  return element(
    "li",
    {},
    element("button", { type: "button", class: "name", "aria-label": `Show ${id}`, onclick: show }, idText(id), element("span", { class: "soft" }, counted(photographs, "picture"))),
    button("Remove", remove, { class: "remove", "aria-label": `Remove ${id}` }),
  );
}

byId("more").onclick = () => {
  shown += PAGE;
  refresh();
};
byId("search").value = keptSearch.get() ?? "";
byId("search").oninput = () => {
  clearTimeout(typing);
  keptSearch.set(byId("search").value);
  byId("people-status").replaceChildren();
  [shown, lastRow] = [PAGE, null];
  typing = setTimeout(refresh, TYPING_MS);
};
importing.events.addEventListener("ended", refreshIfShown);
