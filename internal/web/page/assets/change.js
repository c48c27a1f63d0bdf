import { watchFocus } from "./focus.js";
import { watchArrivals } from "./presses.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Every change of the page goes through here, so that none loses the focus or slips a button under a finger.
 * @param {() => void} alter
 */
export function change(alter) {
  const watchers = [watchFocus(), watchArrivals()];
  alter();
  for (const changed of watchers) changed();
}
