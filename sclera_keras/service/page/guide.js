// What to tell someone before a camera. It learns from their movements at which distance the picture is sharpest.

// Widths of the iris, in pixels.
export const GOOD_WIDTH = 140;
export const MIN_WIDTH = 60; // below it no vessels are read, and sharpness says nothing of the focus
const STEP = 1.12; // the least ratio of widths that counts as another distance
const LESS_SHARP = 0.02;
const PATIENCE_MS = { good: 3000, barely: 8000 }; // after which a usable picture will do

export const CLOSER = "Come closer";
const BACK = "Move back a little";
const STILL = "Hold still";
const LOOK = "Look at the camera, with the eye wide open";
const AT_ITS_BEST = "This is as sharp as this camera gets. Add light, or use another camera";
const REMEDIES = {
  no_iris: LOOK,
  overlaid: "Clean the lens",
  too_close: BACK,
  too_dark: "More light, please",
  noisy: "More light, please",
  blank: "Uncover the camera",
  burnt_out: "Less light, please",
  little_sclera: "Open the eye wide",
};

const mean = (numbers) => numbers.reduce((sum, number) => sum + number) / numbers.length;

const sightOf = (eyes, usable) => ({
  x: mean(eyes.map(({ x }) => x)),
  y: mean(eyes.map(({ y }) => y)),
  width: 2 * mean(eyes.map(({ radius }) => radius)),
  sharpness: Math.max(...eyes.map(({ sharpness }) => sharpness)),
  usable,
});

const areAlike = (ours, theirs) =>
  Math.hypot(ours.x - theirs.x, ours.y - theirs.y) < ours.width / 2 && Math.abs(Math.log(ours.width / theirs.width)) < Math.log(STEP);

/** Whether a `sight` is nearer than the `sharpest`, and the worse for it. */
const isPast = (sight, sharpest) =>
  sight.width > sharpest.width * STEP && (!sight.usable || sight.sharpness < sharpest.sharpness - LESS_SHARP);

export class Guide {
  #readsVessels;
  #sights = [];
  #last = null;
  #usableSince = null;

  constructor(readsVessels) {
    this.#readsVessels = readsVessels;
  }

  /** Takes the service's check of one person's `eyes`. Gives words for them, or none if it is time to begin. */
  advise({ eyes, usable, reason, advice }, now) {
    const sight = eyes.length ? sightOf(eyes, usable) : null;
    const isSteady = Boolean(sight && this.#last && areAlike(sight, this.#last));
    this.#last = sight;
    this.#usableSince = sight && usable ? (this.#usableSince ?? now) : null;
    if (reason in REMEDIES) return REMEDIES[reason];
    if (!sight) return LOOK;
    if (!this.#readsVessels && !usable) return reason === "too_small" ? CLOSER : STILL;

    this.#sights.push({ ...sight, isSteady });
    const hasWaited = usable && now - this.#usableSince > (advice ? PATIENCE_MS.barely : PATIENCE_MS.good);
    const move = this.#readsVessels && !hasWaited ? this.#moveFor(sight, advice) : "";
    if (move === CLOSER || move === BACK) return move;
    return isSteady ? move : STILL;
  }

  #moveFor(sight, advice) {
    const sights = this.#sights.filter(({ width }) => width >= MIN_WIDTH);
    if (!sights.length) return CLOSER;
    const sharpest = sights.reduce((best, each) => ((each.sharpness - best.sharpness || best.width - each.width) > 0 ? each : best));
    // A moving eye is blurred at any distance, so it says nothing of the lens.
    const isLensLimit = sights.some((each) => each.isSteady && isPast(each, sharpest));
    if (isPast(sight, sharpest)) return isLensLimit ? BACK : STILL;
    if (isLensLimit ? sight.width * STEP < sharpest.width : sight.width < GOOD_WIDTH) return CLOSER;
    if (sight.usable) return advice && !isLensLimit ? advice.charAt(0).toUpperCase() + advice.slice(1) : "";
    const hasBeenFurther = this.#sights.some(({ width }) => width * STEP < sharpest.width);
    return hasBeenFurther ? AT_ITS_BEST : BACK;
  }
}
