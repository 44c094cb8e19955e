// What the browser can tell of a picture by itself.

const LATER_BY = 1.05; // a later frame is surer to have reached the dot, so an earlier one must be this much better
const CHANGED_LEVEL = 16; // of 255
const CHANGED_SHARE = 0.03;

/** Vessels show best in green. */
function greenOf(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const green = new Uint8Array(data.length / 4);
  for (let index = 0; index < green.length; index += 1) green[index] = data[4 * index + 1];
  return green;
}

const meanOf = (levels) => levels.reduce((sum, level) => sum + level, 0) / levels.length;

/** Contrast times fine detail. A blink takes away the first, and a blur the second. */
function meritOf(canvas) {
  const green = greenOf(canvas);
  const mean = meanOf(green);
  let [contrast, detail] = [0, 0];
  for (let index = 2; index < green.length; index += 1) {
    contrast += (green[index] - mean) ** 2;
    detail += (green[index] - green[index - 2]) ** 2;
  }
  return Math.sqrt(contrast * detail);
}

/** The best of some canvases that were taken in turn. */
export function bestOf(canvases) {
  const merits = canvases.map((canvas, index) => meritOf(canvas) * LATER_BY ** index);
  return canvases[merits.indexOf(Math.max(...merits))];
}

/** Whether something has moved between two small canvases. A change of exposure alone does not count. */
export function differ(first, second) {
  const [ours, theirs] = [greenOf(first), greenOf(second)];
  const gain = (meanOf(ours) + 1) / (meanOf(theirs) + 1);
  const changed = ours.filter((level, index) => Math.abs(level - gain * theirs[index]) > CHANGED_LEVEL);
  return changed.length > CHANGED_SHARE * ours.length;
}
