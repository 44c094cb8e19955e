// A challenge: moving the dot, taking a frame at each of its stops, and answering.

import { call, check, Problem } from "./api.js";
import { fileOf } from "./camera.js";
import { bestOf } from "./frames.js";
import * as stage from "./stage.js";
import { pause } from "./time.js";

const NOTICE_MS = 1200;
const ARRIVAL_MS = 500; // for the eye to reach the dot, and its picture to reach the page
const LISTENING_MS = 1200; // more, where the directions are spoken
const SHOTS = 3;
const BETWEEN_SHOTS_MS = 140;
const SHOOTING_MS = 400; // a slow camera takes fewer shots
const SENDING_MS = 3000;
const MAX_LOST = 2; // frames. With more, the person has left or moved.

async function frameAt(target, name, { camera, region, signal }) {
  stage.showDot(target);
  await pause(ARRIVAL_MS + (stage.isSpeaking() ? LISTENING_MS : 0), signal);
  const end = Date.now() + SHOOTING_MS;
  const shots = [(await camera.picture(region)).canvas];
  while (shots.length < SHOTS && Date.now() + BETWEEN_SHOTS_MS < end) {
    await pause(BETWEEN_SHOTS_MS, signal);
    shots.push((await camera.picture(region)).canvas);
  }
  return fileOf(bestOf(shots), name);
}

/** Put a frame in `frames` for each of the `wanted` targets. Resolves to the checks of those that are of no use. */
async function pass(wanted, targets, frames, scene, notice) {
  stage.guide(notice);
  await pause(NOTICE_MS + (stage.isSpeaking() ? 2 * LISTENING_MS : 0), scene.signal);
  const checks = [];
  for (const index of wanted) {
    frames[index] = await frameAt(targets[index], `camera-${index + 1}.jpg`, scene);
    checks.push(check([frames[index]], scene.signal).then((answer) => ({ ...answer, index })));
    checks.at(-1).catch(() => {}); // it is awaited below, once the dot has stopped
  }
  stage.hideDot();
  stage.guide("Reading the eye…");
  return (await Promise.all(checks)).filter(({ usable }) => !usable);
}

/** As `pass`, going back once for a blink. Frames that could not match are never sent, so they cost no try. */
async function gather(wanted, targets, frames, scene, notice) {
  let lost = await pass(wanted, targets, frames, scene, notice);
  if (lost.length && lost.length <= MAX_LOST) lost = await pass(lost.map(({ index }) => index), targets, frames, scene, "Once more: follow the dot");
  if (lost.length) throw new Problem({ code: "lost", message: `the camera lost sight of the eye: ${lost[0].advice}` });
}

/**
 * Draw a challenge for someone who is ready, and resolve to the service's answer. The `scene` has the `camera`, the
 * eyes' `region` and a `signal`. `confirm` is awaited before anything is sent. `send` takes the frames and the fields.
 */
export async function answerChallenge(scene, { send, confirm }) {
  const { id, targets, seconds } = await call("POST", "challenges", { signal: scene.signal });
  const deadline = Date.now() + seconds * 1000 - SENDING_MS;
  const frames = [];
  const answer = () => {
    if (Date.now() > deadline) throw new Problem({ code: "too_slow", message: "that took too long" });
    stage.guide("Reading the eye…");
    return send([...frames], { challenge: id });
  };
  await gather([...targets.keys()], targets, frames, scene, "Keep your head still, and follow the dot with your eyes");
  await confirm?.();
  const first = await answer();
  if (first.reason !== "look_again") return first;
  await gather(first.retake, targets, frames, scene, "Once more: follow the dot");
  return answer();
}
