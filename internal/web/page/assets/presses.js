// Drops a press on a control that has only just arrived where it was pressed: it was aimed at something else.

const REACTION_MS = 600;
/** Less than the gap between two controls, so a smaller shift cannot swap them. */
const SLACK_PX = 4;

/** @type {WeakMap<Element, number>} When a control came to its place on the screen. */
const placedAt = new WeakMap();
/** @type {WeakMap<Element, number>} When it appeared or was handed the focus. Only this can mislead a key. */
const offeredAt = new WeakMap();
let loadedAt = performance.now();
let downAt = Infinity;

/** Where each control is, and whether the toast lies over it. */
function places() {
  const toast = document.querySelector("#toast:is(.good, .bad)");
  const cover = toast?.getBoundingClientRect();
  const controls = [...document.querySelectorAll("button, .button, .tick")].filter((control) => control.checkVisibility());
  return new Map(controls.map((control) => {
    const box = control.getBoundingClientRect();
    const overlaps = cover && box.bottom > cover.top && box.top < cover.bottom && box.right > cover.left && box.left < cover.right;
    return [control, { x: box.x, y: box.y, covered: overlaps && !toast?.contains(control) }];
  }));
}

/** @param {Element} control */
export function offer(control) {
  offeredAt.set(control, performance.now());
}

/** @returns {() => void} To be called once the page has changed. It notes what has arrived. */
export function watchArrivals() {
  const before = places();
  return () => {
    for (const [control, now] of places()) {
      const was = before.get(control);
      if (!was) offer(control);
      else if (Math.hypot(now.x - was.x, now.y - was.y) > SLACK_PX || (was.covered && !now.covered)) placedAt.set(control, performance.now());
    }
  };
}

/**
 * @param {Element} control
 * @param {boolean} pointed By mouse, finger or pen, and not by a key.
 * @param {number} at
 */
export function tooSoon(control, pointed, at) {
  const arrivals = [offeredAt.get(control), ...(pointed ? [placedAt.get(control), loadedAt] : [])];
  return arrivals.some((arrival) => arrival !== undefined && at < arrival + REACTION_MS);
}

/** @param {() => void} onSlip Tells the person that a press was dropped. */
export function guardPresses(onSlip) {
  addEventListener("pageshow", ({ persisted }) => persisted && (loadedAt = performance.now()));
  addEventListener("pointerdown", (event) => (downAt = event.timeStamp), true);
  addEventListener("keydown", (event) => {
    const types = event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
    if (event.repeat && event.key === "Enter" && !types) drop(event);
  }, true);
  addEventListener("click", (event) => {
    const control = event.target instanceof Element && event.target.closest("button, .button, .tick, a[data-stop]");
    const pointed = event.detail > 0;
    const at = pointed ? Math.min(downAt, event.timeStamp) : event.timeStamp;
    downAt = Infinity;
    if (control && tooSoon(control, pointed, at)) {
      drop(event);
      offeredAt.set(control, Math.max(at, offeredAt.get(control) ?? at)); // Drumming on it never gets through.
      onSlip();
    } else if (control && event.detail > 1) drop(event);
    else setTimeout(watchArrivals()); // A click moves things too: a fold closes, a field shrinks.
  }, true);
}

/** @param {Event} event */
function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}
