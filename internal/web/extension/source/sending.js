// Recognises a comment being sent. All that depends on GitHub's markup is in this file.
// It goes by what buttons say, which changes less often than their classes.

const COMMENT_LABEL = /^(comment|reply|add (single )?comment|update comment|(close|reopen) (with|and) comment|comment and (close|reopen))$/;
const REVIEW_LABEL = /^submit (review|comments?)$/;

/** How far above a button its editor is looked for, where no form holds both. */
const MAX_LEVELS = 6;

/**
 * The button's words, without a count or a keyboard hint.
 * @param {Element} button
 */
function labelOf(button) {
  const shown = button instanceof HTMLInputElement ? button.value : button instanceof HTMLElement ? button.innerText : "";
  return (/^[a-z\s]*/.exec((shown.trim() || button.getAttribute("aria-label") || "").toLowerCase())?.[0] ?? "")
    .replace(/\b(ctrl|control|cmd|command)\b[^]*/, "")
    .replace(/\s+/g, " ")
    .trim();
}

/**
 * The nearest element around this one that matches, within its form or dialog.
 * @param {Element} start
 * @param {(box: Element) => boolean} matches
 */
function around(start, matches) {
  const limit = start.closest("form, dialog, [role=dialog]");
  let box = start.parentElement;
  for (let level = 0; box && box !== document.body && (limit || level < MAX_LEVELS); level++) {
    if (matches(box)) return box;
    if (box === limit) break;
    box = box.parentElement;
  }
  return null;
}

/** @param {Element} box */
const editorsIn = (box) => [...box.querySelectorAll("textarea")];

/** @param {Element} box */
const labelsIn = (box) => [...box.querySelectorAll("button, input[type=submit]")].map(labelOf);

/** @param {Element} target */
function clickSends(target) {
  const button = target.closest("button, input[type=submit]");
  // The toolbar has a "Submit review" too, which only opens the dialog.
  if (!button || button.matches(":disabled, [aria-disabled=true], [aria-haspopup]:not([aria-haspopup=false]), [aria-expanded]")) return false;
  const label = labelOf(button);
  const box = (button instanceof HTMLButtonElement && button.form) || around(button, (box) => editorsIn(box).length > 0);
  if (!box) return false;
  // A review needs no text of its own: its comments were written before.
  return REVIEW_LABEL.test(label) || (COMMENT_LABEL.test(label) && editorsIn(box).some((editor) => editor.value.trim() !== ""));
}

/**
 * @param {KeyboardEvent} event
 * @param {Element} target
 */
function keySends(event, target) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat || event.isComposing) return false;
  if (!(target instanceof HTMLTextAreaElement)) return false;
  /** @param {RegExp} label */
  const offers = (label) => around(target, (box) => labelsIn(box).some((text) => label.test(text))) !== null;
  return target.value.trim() !== "" || (offers(REVIEW_LABEL) && !offers(COMMENT_LABEL));
}

/**
 * Submit events are of no use here: one that a script causes counts as trusted.
 * @param {Event} event a click or a keydown
 */
function sendsComment(event) {
  const target = event.composedPath()[0];
  if (!event.isTrusted || !(target instanceof Element)) return false;
  return event instanceof KeyboardEvent ? keySends(event, target) : clickSends(target);
}
