// Whether a person can see a photo, and has had the time to.

/**
 * A photo in the grid.
 * @typedef {object} Tile
 * @property {any} photo What the server said of it.
 * @property {HTMLElement} item Its place in the grid. It is hidden if there is no room for it.
 * @property {HTMLElement} checkbox
 * @property {HTMLImageElement} image
 * @property {"loading" | "loaded" | "failed"} state
 * @property {boolean} exposed Whether all of its place is on the screen and uncovered.
 * @property {number | null} since When it came into view; null while it is not.
 * @property {boolean} inView Whether it is in view now, and has been for long enough to be judged.
 * @property {boolean} seen Whether it ever was.
 */

const GLANCE = 500; // milliseconds; the second press of a double click comes sooner
const SLACK = 2; // pixels at a picture's edge that may be hidden, since zooming rounds

/** @param {Tile} tile */
function isExposed({ item, image }) {
  if (document.hidden || !image.checkVisibility()) return false;
  const box = image.getBoundingClientRect();
  const [left, right] = [box.left + SLACK, box.right - SLACK];
  const [top, bottom] = [box.top + SLACK, box.bottom - SLACK];
  // After a pinch, the screen shows only a part of the window.
  const { offsetLeft, offsetTop, width, height } = window.visualViewport;
  if (left < offsetLeft || right > offsetLeft + width) return false;
  if (top < offsetTop || bottom > offsetTop + height) return false;
  const corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
  return corners.every(([x, y]) => item.contains(document.elementFromPoint(x, y)));
}

/**
 * Bring up to date what is known of a tile's being in view.
 * @param {Tile} tile
 */
export function watch(tile) {
  const now = performance.now();
  tile.exposed = isExposed(tile);
  tile.since = tile.exposed && tile.state !== "loading" ? (tile.since ?? now) : null;
  tile.inView = tile.since !== null && now - tile.since >= GLANCE;
  tile.seen ||= tile.inView;
}
