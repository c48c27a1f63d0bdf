// Keeps what is typed across reloads of the tab, even if its card has gone by then.
import { byId } from "./change.js";
import { edited } from "./morph.js";

/** @typedef {{page: string, label: string, heading: string, quote: string}} Subject What a draft is about. */

const ABOUT = "about ";
const QUOTE_LENGTH = 300;

/**
 * @param {HTMLTextAreaElement} field
 * @returns {Subject}
 */
function subjectOf(field) {
  const card = field.closest("article");
  const heading = [...(card?.querySelector("h2, h3")?.childNodes ?? [])].filter((part) => !(part instanceof Element && part.matches(".soft")));
  const quote = card?.querySelector(":is(.prose, .text):not(.write *)")?.textContent?.trim() ?? "";
  return {
    page: location.pathname,
    label: field.ariaLabel ?? "",
    heading: heading.map((part) => part.textContent?.trim()).filter(Boolean).join(" · "),
    quote: quote.length > QUOTE_LENGTH ? `${quote.slice(0, QUOTE_LENGTH)}…` : quote,
  };
}

/** @param {HTMLTextAreaElement} field */
export function keepDraft(field) {
  if (!edited(field)) {
    sessionStorage.removeItem(field.id);
    sessionStorage.removeItem(ABOUT + field.id);
    return;
  }
  sessionStorage.setItem(field.id, field.value);
  if (!field.closest(".draft")) sessionStorage.setItem(ABOUT + field.id, JSON.stringify(subjectOf(field)));
}

/**
 * Keeps a text out of sight until its field is there again.
 * @param {string} id
 * @param {string} text
 */
export function shelveDraft(id, text) {
  if (text) sessionStorage.setItem(id, text);
}

/**
 * Shows a draft that has no field any more. Like any card that has gone, this one stays while it holds text.
 * @param {string} id
 * @param {string} text
 * @param {Subject} subject
 */
function standIn(id, text, subject) {
  const card = document.importNode(/** @type {HTMLTemplateElement} */ (byId("draft")).content, true).children[0];
  card.id = `draft-${id}`;
  for (const [selector, words] of Object.entries({ h3: subject.label, p: subject.heading, pre: subject.quote })) {
    if (words) card.querySelector(selector)?.append(words);
    else card.querySelector(selector)?.remove();
  }
  Object.assign(/** @type {HTMLTextAreaElement} */ (card.querySelector("textarea")), { id, value: text, ariaLabel: subject.label });
  byId("main").prepend(card);
}

/** Puts each draft into its field, or else on the page where it was typed. */
export function restoreDrafts() {
  for (const [id, text] of Object.entries(sessionStorage)) {
    const field = document.querySelector(`textarea#${CSS.escape(id)}:not(.draft *)`);
    const about = sessionStorage.getItem(ABOUT + id);
    if (field instanceof HTMLTextAreaElement) {
      if (edited(field)) continue;
      document.getElementById(`draft-${id}`)?.remove();
      field.value = text;
      keepDraft(field);
      if (edited(field)) field.closest("details")?.setAttribute("open", "");
    } else if (about && text.trim() && !document.getElementById(id)) {
      const subject = /** @type {Subject} */ (JSON.parse(about));
      if (subject.page === location.pathname) standIn(id, text, subject);
    }
  }
}
