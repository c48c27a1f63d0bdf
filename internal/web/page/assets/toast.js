// The message at the bottom. A failure or an offer to undo stays until it is closed or replaced.
import { byId, change } from "./change.js";

/** @typedef {{path: string, body: Record<string, unknown>}} Action A POST to one of the page's routes. */
/** @typedef {{text: string, failed?: boolean, undo?: Action}} Message */

const READING_MS = 4000;

/** @type {Message} */
let shown = { text: "" };
let timer = 0;

/**
 * @param {Message} message
 * @param {string} [aside]
 */
export function say(message, aside) {
  shown = message;
  const text = [message.text, aside].filter(Boolean).join("\n");
  change(() => {
    byId("said").textContent = text;
    byId("take-back").hidden = !message.undo;
    byId("toast").className = text && (message.failed || aside ? "bad" : "good");
  });
  clearTimeout(timer);
  if (text && !message.failed && !message.undo) timer = setTimeout(hush, READING_MS);
}

export const hush = () => say({ text: "" });

/** @param {string} text */
export const fail = (text) => say({ text, failed: true });

/** @param {string} aside Is said below the message, which keeps its Undo. */
export const add = (aside) => say(shown, aside);

export const offeredUndo = () => shown.undo;
