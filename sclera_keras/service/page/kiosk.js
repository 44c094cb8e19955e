// The page for a kiosk's token: look, follow, a greeting or a next step, and then it clears itself.

import { aim, look } from "./aiming.js";
import { untilBack, upload } from "./api.js";
import { openCamera } from "./camera.js";
import { button, byId, card, element, idText, paragraph, sentence } from "./dom.js";
import { answerChallenge } from "./following.js";
import { differ } from "./frames.js";
import { overview, shrunkTo } from "./regions.js";
import * as stage from "./stage.js";
import { countDown, duration, pause, unlessAborted } from "./time.js";

const INVITATION = "Look into the camera to begin";
const SHOWN_MS = { greeting: 4000, advice: 8000 };
const RETRY_MS = 5000;
const WATCH_MS = 500;
const GLIMPSE = shrunkTo(48);
const MISSES = { toIdle: 3, toLeave: 2 }; // looks in a row that find nobody. One may be a blink.
const STEPPED_BACK = 0.6; // of the iris's width

let running = null;

export function start(service) {
  stop();
  running = new AbortController();
  stage.open({ title: ["Eye recognition"], kind: "kiosk" });
  byId("stage").addEventListener("click", stage.fillScreen, { signal: running.signal });
  run(service.reads_vessels, running.signal);
}

export function stop() {
  if (running) stage.close();
  running?.abort();
  running = null;
}

/** Whatever goes wrong, it says so, waits, and starts again with the camera. */
async function run(readsVessels, stopped) {
  while (!stopped.aborted) {
    const shift = new AbortController();
    const end = () => shift.abort();
    stopped.addEventListener("abort", end, { signal: shift.signal });
    const awake = navigator.wakeLock?.request().catch(() => null);
    try {
      await serve(readsVessels, shift.signal);
    } catch (problem) {
      end();
      if (!stopped.aborted) await sitOut(problem, stopped).catch(() => {});
    }
    (await awake)?.release();
  }
}

function sitOut(problem, signal) {
  if (problem.isOutage) {
    stage.announce(card("warning", "Out of service for now", paragraph("This screen will come back by itself. Please ask for help.")));
    return unlessAborted(untilBack(), signal);
  }
  if (problem.status === 429) {
    const timer = element("p", { role: "timer", class: "timer" });
    stage.announce(card("warning", "Too many failed attempts", paragraph(`Wait ${duration(problem.retryAfter)}, or ask for help.`)), timer);
    return countDown(timer, Math.max(problem.retryAfter, 1), signal);
  }
  stage.announce(card("warning", "Out of service for now", paragraph(sentence(problem.message)), paragraph("Please ask for help.")));
  return pause(RETRY_MS, signal);
}

async function serve(readsVessels, signal) {
  const camera = await openCamera({ signal, zoom: readsVessels });
  const untilMovement = watcher(camera, signal);
  const send = (frames, fields) => upload("identify", frames, fields, { signal });
  const advise = (problem) => {
    if (problem.code === "gave_up") return null;
    if (!["lost", "too_slow"].includes(problem.code)) throw problem;
    return { reason: problem.code, advice: problem.message };
  };
  stage.face(camera);
  for (let mayBeThere = false; ; ) {
    stage.reset();
    stage.guide(INVITATION);
    if (!mayBeThere) await untilMovement();
    const answer = await aim(camera, { readsVessels, maxMisses: MISSES.toIdle, signal })
      .then((region) => region && answerChallenge({ camera, region, signal }, { send }))
      .catch(advise);
    camera.takesPhotos = false;
    mayBeThere = Boolean(answer);
    if (answer) await conclude(answer, camera, signal);
  }
}

function cardFor({ match, id, reason, advice }) {
  if (match) return card("good", "Welcome", paragraph(idText(id)));
  if (reason) return card("warning", "Please try again", paragraph(sentence(advice)));
  return card("bad", "Not recognised", paragraph("Try again, or ask for help."));
}

/** Show an `answer`, and clear it. Whoever stays is not challenged again unless they ask, as failures shut the kiosk. */
async function conclude(answer, camera, outer) {
  const turn = new AbortController();
  const { signal } = turn;
  outer.addEventListener("abort", () => turn.abort(), { signal });
  const again = (label) => button(label, () => turn.abort(), { class: "primary" });
  const show = async () => {
    stage.announce(cardFor(answer), ...(answer.match ? [] : [again("Try again")]));
    await pause(answer.match ? SHOWN_MS.greeting : SHOWN_MS.advice, signal);
    stage.announce(element("h2", {}, "Step back for the next person"), again("Start again"));
  };
  try {
    await Promise.all([show(), untilGone(camera, signal)]);
  } catch (problem) {
    if (!signal.aborted || outer.aborted) throw problem;
  } finally {
    turn.abort();
    byId("stage").focus();
  }
}

async function untilGone(camera, signal) {
  const untilMovement = watcher(camera, signal);
  let widest = 0;
  for (let misses = 0; misses < MISSES.toLeave; ) {
    await (misses ? pause(WATCH_MS, signal) : untilMovement());
    const { width } = await look(camera, overview, signal);
    widest = Math.max(widest, width);
    misses = width > STEPPED_BACK * widest ? 0 : misses + 1;
  }
}

/** Gives a function that waits until the picture differs from when it last returned. The first call does not wait. */
function watcher(camera, signal) {
  let last = null;
  return async () => {
    for (;;) {
      const { canvas } = await camera.picture(GLIMPSE);
      if (!last || differ(canvas, last)) return void (last = canvas);
      await pause(WATCH_MS, signal);
    }
  };
}
