// The full screen that someone faces at the camera: the preview, a line of guidance, and the dot.

import { kept } from "./api.js";
import { button, byId, element, say, shape } from "./dom.js";
import { unlessAborted } from "./time.js";

const stage = byId("stage");
const speaking = kept("speaking");
let opener = null;

/** Without `onClose` there is no way out. `kind` is `form`, `sample` or `kiosk`. */
export function open({ title, kind, onClose }) {
  if (stage.hidden) opener = document.activeElement;
  byId("page").inert = true;
  reset();
  stage.hidden = false;
  stage.dataset.kind = kind;
  byId("stage-title").replaceChildren(...title);
  byId("switch-camera").hidden = true;
  Object.assign(byId("close-camera"), { hidden: !onClose, onclick: onClose });
  stage.onkeydown = ({ key }) => key === "Escape" && onClose?.();
  stage.focus();
}

export function close() {
  if (stage.hidden) return;
  reset();
  stage.hidden = true;
  byId("page").inert = false;
  byId("video").srcObject = null;
  if (document.fullscreenElement) document.exitFullscreen();
  opener?.focus();
}

/** So that the dot can travel further. A browser allows it only just after a touch or a key. */
export function fillScreen() {
  if (!document.fullscreenElement) document.documentElement.requestFullscreen?.().catch(() => {});
}

/** Leave nothing of the last person. */
export function reset() {
  hideDot();
  guide("");
  byId("irises").replaceChildren();
  byId("notice").replaceChildren();
  byId("notice-extras").replaceChildren();
}

/** The preview of a camera that faces its user is mirrored, as people expect. Someone behind the screen must be told where to look. */
export function face(camera) {
  byId("viewfinder").classList.toggle("mirrored", !camera.facesAway);
  if (camera.facesAway && !speaking.get()) byId("speak").checked = true;
}

export const isSpeaking = () => byId("speak").checked;

function speak(text) {
  window.speechSynthesis?.cancel();
  if (text && isSpeaking()) window.speechSynthesis?.speak(Object.assign(new SpeechSynthesisUtterance(text), { lang: "en" }));
}

export function guide(text) {
  if (byId("guidance").textContent === text) return;
  byId("guidance").textContent = text;
  speak(text);
}

export function ring(eyes, { width, height }) {
  byId("irises").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const circle = (eye) => shape("circle", { cx: eye.x, cy: eye.y, r: eye.radius, class: eye.usable ? "usable" : "" });
  byId("irises").replaceChildren(...eyes.map(circle));
}

/** A target is towards the person's own right, and up. They face the screen, so their right is its right. */
export function showDot([x, y]) {
  const way = [["down", "", "up"][y + 1], ["left", "", "right"][x + 1]].filter(Boolean).join(" and ") || "straight ahead";
  Object.assign(byId("dot").dataset, { x, y });
  stage.dataset.step = "follow";
  byId("irises").replaceChildren();
  say(byId("direction"), `Look ${way}`);
  guide(`Look ${way}`);
  byId("dot").hidden = false;
}

export function hideDot() {
  stage.dataset.step = "aim";
  byId("dot").hidden = true;
}

/** Show a `card` in place of the preview. It is read out, and the `extras` are not. */
export function announce(card, ...extras) {
  reset();
  stage.dataset.step = "notice";
  byId("notice").replaceChildren(card);
  byId("notice-extras").replaceChildren(...extras);
  speak([...card.querySelectorAll("h2, p")].map((line) => line.textContent).join(". "));
}

/** Resolves when the user agrees to a `question`. To disagree is to close the stage. */
export async function confirm(question, label, signal) {
  const agreed = new Promise((resolve) => announce(element("h2", {}, ...question), button(label, resolve, { class: "primary" })));
  stage.focus(); // not the button: a key that was meant for the form must not press it
  await unlessAborted(agreed, signal);
  reset();
  stage.focus();
}

byId("speak").checked = speaking.get() === "true";
byId("speak").onchange = () => {
  speaking.set(isSpeaking());
  speak(byId("guidance").textContent);
};
