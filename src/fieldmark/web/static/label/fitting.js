// Sizing a group's photos to the room between the question and the bar.

import { $ } from "../api.js";

// Pixels on a tile's side. A mark is hard to judge in a smaller one, and a larger one is blurred.
const [SMALLEST, LARGEST] = [140, 320];
const TINY = 60; // only in a window that has no room for the smallest
const GAP = 10; // between tiles and around the grid, as in label.css

/**
 * The largest tiles at which all photos fit, or else the smallest; and how many fit.
 * @param {number} count
 * @returns {{side: number, room: number}}
 */
export function fit(count) {
  const grid = $("grid").getBoundingClientRect();
  const free = document.documentElement.clientHeight - $("decide").offsetHeight - GAP;
  let height = free - (grid.top + window.scrollY);
  // In a low window, the question has to be scrolled away.
  if (height < SMALLEST) height = Math.max(Math.min(free - $("top").offsetHeight, SMALLEST), TINY);

  const along = (length, side) => Math.max(Math.floor((length + GAP) / (side + GAP)), 1);
  const room = (side) => along(grid.width, side) * along(height, side);
  let side = Math.floor(Math.min(LARGEST, height, grid.width));
  while (side > SMALLEST && room(side) < count) side -= 1;
  return { side, room: room(side) };
}
