// Before the dot: finding the eyes, and guiding their owner until a picture would do.

import { check, Problem } from "./api.js";
import { fileOf } from "./camera.js";
import { CLOSER, GOOD_WIDTH, Guide, MIN_WIDTH } from "./guide.js";
import { around, isAtEdge, overview, placed } from "./regions.js";
import * as stage from "./stage.js";
import { pause } from "./time.js";

const PAUSE_MS = { near: 150, far: 500 };
const GIVE_UP_MS = 120_000;
const LOOKS_BETWEEN_OVERVIEWS = 4; // another eye may have come into the picture
const FAR_WIDTH = 0.75 * MIN_WIDTH; // so small an iris needs no closer look

/** The service's check of one region, with the nearest person's `eyes` in the whole picture's pixels. */
export async function look(camera, choose, signal) {
  const { canvas, region, whole } = await camera.picture(choose);
  const answer = await check([await fileOf(canvas, "camera.jpg")], signal);
  const eyes = answer.eyes.filter(({ person }) => person === 0).map((eye) => placed(eye, region));
  return { ...answer, eyes, whole, isCrowded: eyes.length < answer.eyes.length, width: 2 * (eyes[0]?.radius ?? 0) };
}

/**
 * Resolves to the eyes' region, for `camera.picture`, once someone is ready; or to null after `maxMisses` looks in a row
 * that find nobody. With `alone`, it waits until nobody else is in the picture.
 */
export async function aim(camera, { readsVessels, alone, maxMisses = Infinity, signal }) {
  const began = Date.now();
  let guide = new Guide(readsVessels);
  let eyes = [];
  let misses = 0;
  camera.takesPhotos = false;
  for (let round = 0; Date.now() - began < GIVE_UP_MS; round += 1) {
    const isTracking = eyes.length && round % LOOKS_BETWEEN_OVERVIEWS;
    let seen = await look(camera, isTracking ? around(eyes, readsVessels) : overview, signal);
    if (seen.width < GOOD_WIDTH && seen.width * camera.photoGain >= MIN_WIDTH && camera.photoGain > 1 && !camera.takesPhotos) {
      [camera.takesPhotos, guide, eyes] = [true, new Guide(readsVessels), []];
      continue;
    }
    const isCrowded = alone && seen.isCrowded;
    const isFar = readsVessels && seen.width > 0 && seen.width < FAR_WIDTH;
    if (seen.width && !isTracking && !isCrowded && !isFar) {
      await camera.focusOn(seen.eyes[0].x / seen.whole.width, seen.eyes[0].y / seen.whole.height);
      seen = await look(camera, around(seen.eyes, readsVessels), signal);
    }
    const advice = guide.advise(seen, Date.now());
    const isCutOff = seen.width > 0 && seen.eyes.every((eye) => isAtEdge(eye, seen.whole));
    const words = (isCrowded && "One person at a time") || (isFar && CLOSER) || (isCutOff && "Bring your eye to the middle") || advice;
    stage.ring(seen.eyes, seen.whole);
    if (!words) return around(seen.eyes, readsVessels);
    eyes = isCrowded || isFar ? [] : seen.eyes;
    misses = seen.width ? 0 : misses + 1;
    if (misses >= maxMisses) return null;
    if (!misses || maxMisses === Infinity) stage.guide(words); // a kiosk does not talk to an empty room
    await pause(eyes.length ? PAUSE_MS.near : PAUSE_MS.far, signal);
  }
  throw new Problem({ code: "gave_up", message: "no good picture came in two minutes" });
}
