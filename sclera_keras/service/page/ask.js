// Asking before something that cannot be undone.

import { byId } from "./dom.js";

/** Resolves to whether the user pressed `yes`. The `title` is a list of parts. */
export function ask({ title, lines, yes, no = "Cancel", kind = "danger" }) {
  const dialog = byId("confirm");
  byId("confirm-title").replaceChildren(...title);
  byId("confirm-text").replaceChildren(...lines);
  byId("no").textContent = no;
  Object.assign(byId("yes"), { textContent: yes, className: kind });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

byId("no").onclick = () => byId("confirm").close();
byId("yes").onclick = () => byId("confirm").close("yes");
