// Moves the focus between cards, and finds it a new place when its element goes.
import { offer } from "./presses.js";

/** @param {string} selector */
const all = (selector, /** @type {ParentNode} */ within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** Buttons that ask for no reading first, such as Pause. Only these are handed the focus. */
const SWITCHES = ":scope > form:not(:has(textarea)) button";

/** @type {Element | null} */
let beforeToast = null;
document.addEventListener("focusin", ({ target }) => {
  if (target instanceof Element && !target.closest("#toast")) beforeToast = target;
});

/** @param {boolean} forwards */
export function step(forwards) {
  const from = document.activeElement ?? document.body;
  const side = forwards ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const stops = all("[data-stop]").filter((stop) => from === document.body || (from.compareDocumentPosition(stop) & side && !stop.contains(from)));
  stops.at(forwards || from === document.body ? 0 : -1)?.focus();
}

/**
 * @param {Element} focused
 * @returns {() => (Element | null | undefined)[]} Who may have the focus after it, best first.
 */
function heirsOf(focused) {
  if (focused.closest("#toast")) return () => [beforeToast];
  const card = focused.closest("[data-stop]");
  const at = all("[data-stop]").findIndex((stop) => stop === card);
  // The next card, and never a button in it.
  if (card) return () => [card, all("[data-stop]")[at], all("[data-stop]").at(-1)];
  /** @type {Element[]} */
  const around = [];
  for (let parent = focused.parentElement; parent?.matches("#live *"); parent = parent.parentElement) around.push(parent);
  const row = focused.closest("form")?.parentElement;
  if (!row) return () => around;
  const known = all(SWITCHES, row);
  const { x, y } = focused.getBoundingClientRect();
  const distance = (/** @type {Element} */ to) => Math.hypot(to.getBoundingClientRect().x - x, to.getBoundingClientRect().y - y);
  return () => [...all(SWITCHES, row).filter((button) => !known.includes(button)).sort((a, b) => distance(a) - distance(b)), ...around];
}

/** @returns {() => void} To be called once the page has changed. It passes on a focus that was lost. */
export function watchFocus() {
  const focused = document.activeElement;
  if (!focused || focused === document.body) return () => {};
  const heirs = heirsOf(focused);
  return () => {
    if (document.activeElement !== document.body && document.activeElement?.checkVisibility()) return;
    const heir = [focused, ...heirs(), document.getElementById("main")].find((one) => one?.checkVisibility());
    if (!(heir instanceof HTMLElement)) return;
    if (heir.tabIndex < 0) heir.tabIndex = -1; // Lets a mere container take it.
    heir.focus({ preventScroll: true });
    if (heir !== focused) offer(heir);
  };
}
