// Which part of a camera's picture is sent. A region has `x`, `y`, `width` and `height`, and the `scale` it is sent at.

const OVERVIEW_SIDE = 1280; // pixels: enough to find an eye in
const MAX_IRIS = 320; // pixels. The service reads no finer.
// From an iris's centre, in its widths. The skin's traits read the brow too.
const REACH = { vessels: { across: 2.5, down: 1.75 }, skin: { across: 3.2, down: 3.4 } };
const NEEDED = 0.75; // of that reach

export const shrunkTo = (side) => ({ width, height }) => ({ x: 0, y: 0, width, height, scale: Math.min(1, side / Math.max(width, height)) });

export const overview = shrunkTo(OVERVIEW_SIDE);

/** Both eyes are kept where both are seen, since either may be the one that was enrolled. */
export const around = (eyes, readsVessels) => (whole) => {
  const iris = 2 * Math.max(...eyes.map(({ radius }) => radius));
  const { across, down } = readsVessels ? REACH.vessels : REACH.skin;
  const span = (places, reach, length) => {
    const from = Math.max(0, Math.min(length - 1, Math.round(Math.min(...places) - reach * iris)));
    return [from, Math.max(1, Math.min(length, Math.round(Math.max(...places) + reach * iris)) - from)];
  };
  const [x, width] = span(eyes.map((eye) => eye.x), across, whole.width);
  const [y, height] = span(eyes.map((eye) => eye.y), down, whole.height);
  return { x, y, width, height, scale: Math.min(1, MAX_IRIS / iris) };
};

/** Whether the `whole` picture cuts off skin that a challenge needs, and would not if the `eye` were in its middle. */
export function isAtEdge({ x, y, radius }, whole) {
  const isShort = (place, length, reach) => Math.min(place, length - place) < Math.min(NEEDED * reach * 2 * radius, length / 3);
  return isShort(x, whole.width, REACH.vessels.across) || isShort(y, whole.height, REACH.vessels.down);
}

/** An `eye` that was found in a `region`, in the whole picture's pixels. */
export const placed = (eye, { x, y, scale }) => ({ ...eye, x: x + eye.x / scale, y: y + eye.y / scale, radius: eye.radius / scale });
