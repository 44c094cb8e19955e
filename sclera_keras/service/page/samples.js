// The demo's rendered eyes: photographs to send, and stand-ins for a camera.

import { Problem } from "./api.js";
import { byId, element } from "./dom.js";

const FRAME_MS = 60;
const TREMOR = 3; // pixels
const WAVED = 16; // pixels by which the photograph is moved after the dot

const addressOf = ({ name }) => `samples/${name}.jpg`;

async function fileOf(sample) {
  const answer = await fetch(addressOf(sample)).catch(() => null);
  if (!answer?.ok) throw new Problem({ code: "sample", message: "the sample cannot be fetched. Is the server running?" });
  return new File([await answer.blob()], `${sample.name}.jpg`, { type: "image/jpeg" });
}

/** A stream of an eye that turns to the dot; or, if it is not `isAlive`, of its photograph that is moved that way. */
async function streamOf(gazes, isAlive, signal) {
  const loaded = gazes.map(async (gaze) => [String(gaze.target), await createImageBitmap(await fileOf(gaze))]);
  const pictures = Object.fromEntries(await Promise.all(loaded));
  const margin = TREMOR + WAVED;
  const canvas = element("canvas", { width: pictures["0,0"].width - 2 * margin, height: pictures["0,0"].height - 2 * margin });
  const tremor = () => Math.round(TREMOR * (2 * Math.random() - 1));
  const draw = () => {
    const { x, y } = byId("dot").hidden ? { x: 0, y: 0 } : byId("dot").dataset;
    const [picture, wave] = isAlive ? [pictures[[x, y]], 0] : [pictures["0,0"], WAVED];
    canvas.getContext("2d").drawImage(picture, tremor() - margin - wave * x, tremor() - margin - wave * y);
  };
  signal.throwIfAborted();
  const timer = setInterval(draw, FRAME_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return canvas.captureStream();
}

/** Offer those of `all` that suit a `task`. Each handler takes the sample's ID, and a function that gives the file or stream. */
export function offer(all, task, { onPhotograph, onStream }) {
  const tile = (sample, label, onclick) =>
    element("button", { type: "button", onclick }, element("img", { src: addressOf(sample), alt: "" }), label);
  const photographs = all.filter(({ use }) => use === (task === "enroll" ? "enroll" : "verify"));
  const tiles = photographs.map((sample) => tile(sample, sample.label, () => onPhotograph(sample.id, () => fileOf(sample))));
  const gazes = all.filter(({ use }) => use === "living");
  const ahead = task !== "enroll" && gazes.find(({ target }) => String(target) === "0,0");
  const standIn = (label, isAlive) => tile(ahead, label, () => onStream(ahead.id, (signal) => streamOf(gazes, isAlive, signal)));
  if (ahead) tiles.unshift(standIn("A living eye", true), standIn("Its photograph", false));
  byId("samples").hidden = !tiles.length;
  byId("sample-list").replaceChildren(...tiles);
}
