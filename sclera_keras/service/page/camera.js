// The viewfinder: each frame is checked by the service, and the first good one is the picture.

import { upload } from "./api.js";
import { byId, pause, say, shape } from "./dom.js";

const CHECK_PAUSE_MS = 200;
const RETRY_PAUSE_MS = 1500;
const SETTLE_MS = 700; // for the exposure and focus, and so that one picture differs from the next
const PATIENCE_MS = 6000; // after which a picture that is only just usable will do
const GIVE_UP_MS = 120_000;
const JPEG_QUALITY = 0.93;

const GUIDANCE = {
  no_eye: "Look at the camera, with the eye wide open",
  no_iris: "Look at the camera, with the eye wide open",
  overlaid: "Clean the lens",
  too_far: "Come closer",
  too_small: "Come closer",
  too_close: "Move back a little",
  too_dark: "More light, please",
  noisy: "More light, please",
  blank: "Uncover the camera",
  burnt_out: "Less light, please",
  blurred: "Hold still",
  little_sclera: "Open the eye wide",
  no_vessels: "Come closer, and hold still",
};
const FAILURES = {
  NotAllowedError: "The camera was not allowed. Allow it in the browser's settings for this site, or choose a file.",
  NotFoundError: "No camera was found. Choose a file instead.",
  NotReadableError: "The camera is busy, or cannot be started. Close whatever is using it, or choose a file.",
};
const NOT_SECURE = "The camera works only over HTTPS, or on localhost. Choose a file instead.";

const video = byId("video");
let session = null; // while it is open: what was asked for, how many are taken, and what stops it
let cameraIndex = null; // null for the one that faces the user

/** Take `wanted` pictures, giving each to `onPicture`, and then call `onDone`. With `alone`, none of two people. */
export async function openCamera(request) {
  closeCamera();
  if (!navigator.mediaDevices) return fail(NOT_SECURE);
  const own = (session = { ...request, taken: 0, stopper: new AbortController() });
  const { signal } = own.stopper;
  show(true);
  guide("Starting the camera…");
  byId("close-camera").focus();
  try {
    await start(signal);
  } catch (error) {
    if (!signal.aborted) fail(FAILURES[error.name] ?? "The camera cannot be started. Choose a file instead.");
    return;
  }
  await watch(own, signal);
}

export function closeCamera() {
  const hadFocus = byId("camera").contains(document.activeElement);
  session?.stopper.abort();
  session = null;
  video.srcObject = null;
  byId("irises").replaceChildren();
  say(byId("camera-error"), "");
  show(false);
  if (hadFocus) byId("open-camera").focus();
}

const cameras = async () => (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");

async function start(signal) {
  const chosen = cameraIndex === null ? null : (await cameras())[cameraIndex];
  const which = chosen ? { deviceId: { exact: chosen.deviceId } } : { facingMode: "user" };
  const stream = await navigator.mediaDevices.getUserMedia({ video: { ...which, width: 1920, height: 1080 } });
  const [track] = stream.getVideoTracks();
  if (signal.aborted) return track.stop();
  signal.addEventListener("abort", () => track.stop());
  track.onended = () => fail("The camera was disconnected. Open it again, or choose a file.");
  byId("viewfinder").classList.toggle("mirrored", track.getSettings().facingMode !== "environment");
  video.srcObject = stream;
  await video.play();
  byId("switch-camera").hidden = (await cameras()).length < 2;
}

async function watch(own, signal) {
  const began = Date.now();
  let usableSince = null;
  await pause(SETTLE_MS);
  while (!signal.aborted) {
    if (Date.now() - began > GIVE_UP_MS) return fail("No good picture came in two minutes. Try again, or choose a file.");
    const frame = await grab();
    const check = await upload("check", [frame], {}, { signal }).catch(() => null);
    if (signal.aborted) return;
    if (!check) {
      guide("Waiting for the server…");
      await pause(RETRY_PAUSE_MS);
      continue;
    }
    const isCrowded = own.alone && check.eyes.some((eye) => eye.person > 0);
    const isUsable = check.usable && !isCrowded;
    usableSince = isUsable ? (usableSince ?? Date.now()) : null;
    ring(check.eyes);
    if (isUsable && (!check.advice || Date.now() - usableSince > PATIENCE_MS)) {
      take(frame);
      await pause(SETTLE_MS);
    } else {
      guide(isCrowded ? "One person at a time" : guidanceFor(check));
      await pause(CHECK_PAUSE_MS);
    }
  }
}

function guidanceFor({ usable, reason, advice }) {
  if (usable) return advice.startsWith("come") ? "Nearly: a little closer" : `Nearly: ${advice}`;
  return GUIDANCE[reason] ?? advice;
}

async function grab() {
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
  return new File([jpeg], `camera-${(session?.taken ?? 0) + 1}.jpg`, { type: "image/jpeg" });
}

function take(frame) {
  const own = session;
  own.taken += 1;
  own.onPicture(frame);
  if (own.taken < own.wanted) return guide(`Got ${own.taken} of ${own.wanted}. Move a little`);
  closeCamera();
  own.onDone();
}

function ring(eyes) {
  byId("irises").setAttribute("viewBox", `0 0 ${video.videoWidth} ${video.videoHeight}`);
  const circle = (eye) => shape("circle", { cx: eye.x, cy: eye.y, r: eye.radius, class: eye.usable ? "usable" : "" });
  byId("irises").replaceChildren(...eyes.map(circle));
}

function guide(text) {
  if (byId("guidance").textContent !== text) byId("guidance").textContent = text; // a repeat would be read out again
}

function show(isOpen) {
  byId("camera").hidden = !isOpen;
  byId("drop").hidden = isOpen;
}

function fail(text) {
  closeCamera();
  say(byId("camera-error"), text);
  byId("choose").focus();
}

byId("close-camera").onclick = closeCamera;
byId("shutter").onclick = async () => {
  const own = session;
  const frame = video.videoWidth && (await grab());
  if (frame && session === own) take(frame);
};
byId("switch-camera").onclick = async () => {
  const { deviceId } = video.srcObject?.getVideoTracks()[0].getSettings() ?? {};
  const all = await cameras();
  cameraIndex = (all.findIndex((camera) => camera.deviceId === deviceId) + 1) % all.length;
  if (session) openCamera({ ...session, wanted: session.wanted - session.taken });
};
document.addEventListener("visibilitychange", () => document.hidden && session && closeCamera());
