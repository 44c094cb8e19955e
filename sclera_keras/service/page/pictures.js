// The photographs that are about to be sent, and the ways in which they arrive.

import { byId, counted, element, icon } from "./dom.js";

let chosen = []; // each a file, and the address of its thumbnail

export const files = () => chosen.map(({ file }) => file);

export function add(newFiles) {
  chosen.push(...newFiles.map((file) => ({ file, url: URL.createObjectURL(file) })));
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
    };
    const button = element("button", { type: "button", "aria-label": `Leave out ${picture.file.name}`, onclick }, icon("bad"));
    return element("li", {}, thumbnail(picture), element("span", {}, picture.file.name), button);
  };
  byId("pictures").replaceChildren(...chosen.map(item));
  byId("picture-count").textContent = chosen.length ? `${counted(chosen.length, "photograph")} chosen` : "";
}

/** Call `onFiles` with whatever is chosen, dropped or pasted, anywhere on the page. */
export function listen(onFiles) {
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
