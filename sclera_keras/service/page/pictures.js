// The photographs that are about to be sent, and the ways in which they arrive.

import { byId, counted, element, icon } from "./dom.js";

let chosen = []; // each a file, the address of its thumbnail, and whether it `isBad`
let onLeftOut = null;

export const files = () => chosen.map(({ file }) => file);

/** They take the place of any that is marked as bad. */
export function add(newFiles) {
  drop(({ isBad }) => isBad);
  for (const file of newFiles) chosen.push({ file: namedApart(file), url: URL.createObjectURL(file) });
  draw();
}

/** The service tells files apart by name, and all that are pasted have the same one. */
function namedApart(file) {
  let name = file.name;
  for (let copy = 2; files().some((other) => other.name === name); copy += 1) name = file.name.replace(/(\.\w+)?$/, ` (${copy})$1`);
  return name === file.name ? file : new File([file], name, { type: file.type });
}

export function mark(badFile) {
  for (const picture of chosen) picture.isBad = picture.file === badFile;
  draw();
}

export function clear() {
  drop(() => true);
}

function drop(isUnwanted) {
  for (const { url } of chosen.filter(isUnwanted)) setTimeout(() => URL.revokeObjectURL(url), 5000); // it may be loading
  chosen = chosen.filter((picture) => !isUnwanted(picture));
  draw();
}

function thumbnail({ file, url }) {
  if (!file.type.startsWith("image/")) return icon("file");
  return element("img", { src: url, alt: "", onerror: (event) => event.target.replaceWith(icon("file")) });
}

function draw() {
  const item = (picture) => {
    const onclick = () => {
      drop((other) => other === picture);
      byId("submit").focus();
      onLeftOut();
    };
    const button = element("button", { type: "button", "aria-label": `Leave out ${picture.file.name}`, onclick }, icon("bad"));
    return element("li", { class: picture.isBad ? "bad" : "" }, thumbnail(picture), element("span", {}, picture.file.name), button);
  };
  byId("pictures").replaceChildren(...chosen.map(item));
  byId("picture-count").textContent = chosen.length ? `${counted(chosen.length, "photograph")} chosen` : "";
}

/** Call `onFiles` with whatever is chosen, dropped or pasted, anywhere on the page, and `onLeftOut` when one is taken away. */
export function listen({ onFiles, ...others }) {
  ({ onLeftOut } = others);
  const input = byId("files");
  const hover = (isOver) => byId("drop").classList.toggle("over", isOver);
  const receive = (event, list) => {
    if (!list.length) return;
    event.preventDefault(); // or the browser would leave the page, to show the file
    onFiles([...list]);
  };
  byId("choose").onclick = () => input.click();
  input.onchange = (event) => {
    receive(event, input.files);
    input.value = ""; // so that the same file can be chosen again
  };
  document.addEventListener("paste", (event) => receive(event, event.clipboardData.files));
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    hover(true);
  });
  document.addEventListener("dragleave", () => hover(false));
  document.addEventListener("drop", (event) => {
    hover(false);
    receive(event, event.dataTransfer.files);
  });
}
