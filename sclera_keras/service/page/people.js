// The enrolled IDs: searching them, and removing one.

import { call } from "./api.js";
import { byId, counted, element, idText, sentence } from "./dom.js";

const PAGE = 50;
const TYPING_MS = 200;

let shown = PAGE;
let loading = null;
let typing = null;

/** Any `news` is said before the count. */
export async function refresh(...news) {
  const search = byId("search").value;
  loading?.abort();
  loading = new AbortController();
  try {
    const { eyes, total } = await call("GET", `v1/ids?${new URLSearchParams({ search, limit: shown })}`, { signal: loading.signal });
    byId("people-list").replaceChildren(...eyes.map(row));
    byId("more").hidden = eyes.length >= total;
    const none = search ? "No ID contains that." : "Nobody is enrolled yet.";
    tell(...news, total ? `${counted(total, "person", "people")}${search ? " found" : ""}.` : none);
  } catch (problem) {
    if (problem.code !== "cancelled") tell(...news, sentence(problem.message));
  }
}

export function forget() {
  loading?.abort();
  shown = PAGE;
  byId("search").value = "";
  byId("people-list").replaceChildren();
  tell();
}

const tell = (...parts) => byId("people-status").replaceChildren(...parts);

function row({ id, photographs }) {
  const button = element("button", { type: "button", "aria-label": `Remove ${id}`, onclick: () => confirmRemoval(id) }, "Remove");
  return element("li", {}, idText(id), element("span", { class: "soft" }, counted(photographs, "picture")), button);
}

function confirmRemoval(id) {
  byId("confirm-id").textContent = id;
  byId("remove").onclick = async () => {
    byId("confirm").close();
    byId("search").focus();
    tell("Removing…");
    try {
      await call("DELETE", `v1/ids?${new URLSearchParams({ id })}`);
      refresh(idText(id), " was removed. ");
    } catch (problem) {
      refresh(idText(id), ` was not removed: ${problem.message}. `);
    }
  };
  byId("confirm").showModal();
}

byId("keep").onclick = () => byId("confirm").close();
byId("more").onclick = () => {
  shown += PAGE;
  refresh();
};
byId("search").oninput = () => {
  clearTimeout(typing);
  shown = PAGE;
  typing = setTimeout(refresh, TYPING_MS);
};
