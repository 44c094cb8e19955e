// One person's record, in a dialog: their templates, and all that can be done with them.

import { call } from "./api.js";
import * as changes from "./changes.js";
import { button, byId, element, idText, sentence } from "./dom.js";
import { duration } from "./time.js";

const SIDES = { left: "Left eye", right: "Right eye" };
const DOWNLOAD_MS = 60_000;

const dialog = byId("person");
let shown = null; // the ID, and the list's own `tell`, `onChange` and `onReplace`

const tellHere = (...parts) => byId("person-status").replaceChildren(...parts);

export function open(id, list) {
  shown = { id, ...list };
  byId("person-title").replaceChildren(idText(id));
  byId("new-id").value = id;
  byId("templates").replaceChildren();
  byId("locked").hidden = true;
  tellHere();
  dialog.showModal();
  load(shown).catch((problem) => tellHere(sentence(problem.message)));
}

/** It closes the dialog if the ID is gone. */
async function load(own) {
  const record = await changes.recordOf(own.id);
  if (own !== shown) return;
  if (!record) return dialog.close();
  byId("templates").replaceChildren(...record.templates.map((template) => row(template, record)));
  byId("locked").hidden = !record.locked_for;
  byId("locked-text").textContent = `Locked for ${duration(Math.ceil(record.locked_for))}, after failed attempts.`;
}

function row({ number, enrolled_at: enrolledAt, side }, record) {
  const date = enrolledAt ? new Date(enrolledAt).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }) : "Date not recorded";
  const words = element("span", {}, `${number}. ${SIDES[side] ?? "Side not known"}`, element("span", { class: "soft" }, date));
  const onclick = () => make((tell) => changes.removeTemplate(record, number, tell));
  return element("li", {}, words, button("Remove", onclick, { class: "remove", "aria-label": `Remove template ${number}` }));
}

/** Make a `change`. Its outcome is told in the dialog, or in the list if that has closed meanwhile. */
async function make(change) {
  const own = shown;
  const tell = (...parts) => (dialog.open && own === shown ? tellHere : own.tell)(...parts);
  const outcome = await change(tell);
  if (!outcome) return;
  await load(own).catch(() => {});
  if (dialog.open && !dialog.contains(document.activeElement)) byId("close-person").focus();
  tell(...outcome);
  own.onChange();
}

byId("rename").onsubmit = (event) => {
  event.preventDefault();
  const [id, newId] = [shown.id, byId("new-id").value];
  if (!newId.trim() || newId === id) return tellHere("Enter another ID first.");
  make((tell) => changes.rename(id, newId, tell));
};
byId("unlock").onclick = () => make((tell) => changes.unlock(shown.id, tell));
byId("replace").onclick = () => {
  dialog.close();
  shown.onReplace(shown.id);
};
byId("export").onclick = async () => {
  const { id } = shown;
  try {
    const record = await call("GET", "export", { query: { id } });
    const href = URL.createObjectURL(new Blob([JSON.stringify(record, null, 2)], { type: "application/json" }));
    element("a", { href, download: `${id}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    tellHere("Exported. The file holds their templates, so keep it private.");
  } catch (problem) {
    tellHere(`Nothing was exported: ${problem.message}.`);
  }
};
byId("close-person").onclick = () => dialog.close();
