// Keeps the page live, sends its forms to the JSON routes, and adds a few keys.
import { byId, change } from "./change.js";
import { keepDraft, restoreDrafts, shelveDraft } from "./drafts.js";
import { step } from "./focus.js";
import { edited, morph, replaced } from "./morph.js";
import { guardPresses } from "./presses.js";
import { add, fail, hush, offeredUndo, say } from "./toast.js";

const POLL_MS = 1500;
const HIDDEN_POLL_MS = 15000;
const PATIENCE_MS = 10000;

// Signing in hands over the key that actions need. Unlike a cookie, what is stored here stays with this port.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname);
}

let version = "";
/** Refreshes are numbered, so that a slow one never undoes a later one. */
let turn = 0;
let shownTurn = 0;
let timer = 0;
let filterTimer = 0;

/** @param {Element[]} unfollowed The logs in which the person has scrolled up. */
function followLogs(unfollowed) {
  for (const log of document.querySelectorAll(".log")) if (!unfollowed.includes(log)) log.scrollTop = log.scrollHeight;
}

/** @param {string} html */
function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const live = fresh.getElementById("live");
  if (!live) return;
  const unfollowed = [...document.querySelectorAll(".log")].filter((log) => log.scrollTop + log.clientHeight < log.scrollHeight - 4);
  document.title = fresh.title;
  change(() => {
    morph(byId("live"), live);
    restoreDrafts();
  });
  followLogs(unfollowed);
}

/** @returns {Promise<string>} What keeps the page from being up to date, or "". */
async function load() {
  const mine = turn;
  try {
    const response = await fetch(location.href, { cache: "no-store", headers: { "If-None-Match": version }, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 304) return "";
    if (response.status === 401) return "You are signed out, so this page is out of date. Sign in again with: reviewloop open";
    const html = await response.text();
    if (!response.ok) {
      const cause = new DOMParser().parseFromString(html, "text/html").getElementById("cause")?.textContent;
      if (cause && cause === document.getElementById("cause")?.textContent) return ""; // The page says so already.
      return `This page is out of date: ${cause ?? `the operator answered ${response.status}`}`;
    }
    if (mine > shownTurn) {
      shownTurn = mine;
      version = response.headers.get("ETag") ?? "";
      show(html);
    }
    return "";
  } catch {
    return "The operator does not answer, so this page is out of date. It catches up once reviewloop operator runs again.";
  }
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const began = performance.now();
  const trouble = await load();
  if (mine !== turn) return;
  if (byId("away").textContent !== trouble) change(() => (byId("away").textContent = trouble));
  // A large home is asked less often, so that an open tab costs the operator little.
  const pause = Math.min(Math.max(POLL_MS, 20 * (performance.now() - began)), 5000);
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : pause);
}

/** @param {HTMLTextAreaElement} field */
function typed(field) {
  keepDraft(field);
  if (!field.value.trim() || !edited(field)) version = ""; // What stayed only for its draft can go now.
}

/**
 * Sends an action, and says what came of it.
 * @param {import("./toast.js").Action} action
 * @returns {Promise<boolean>} Whether it was done. It rejects if the operator does not answer.
 */
async function post({ path, body }) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Reviewloop-Key": localStorage.getItem("key") ?? "" },
    body: JSON.stringify(body),
  });
  /** @type {{message?: string, error?: string, undo?: import("./toast.js").Action}} */
  const answer = await response.json().catch(() => ({}));
  if (response.ok) say({ text: answer.message ?? "Done.", undo: answer.undo });
  else fail(answer.error ?? `The operator answered ${response.status}.`);
  return response.ok;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 */
async function send(form, button) {
  /** @type {Record<string, unknown>} */
  const body = Object.fromEntries(new FormData(form, button));
  for (const name of ["version", "item"]) if (name in body) body[name] = Number(body[name]);
  if ("approved" in body) body.approved = body.approved === "true";
  for (const tick of form.querySelectorAll("input")) if (tick.checked) body[tick.name] = true;
  if (!(await post({ path: button.getAttribute("formaction") ?? form.action, body }))) return;
  for (const field of form.querySelectorAll("textarea")) {
    if (field.value !== body[field.name]) continue; // They have typed on.
    if (field.hasAttribute("data-stored")) field.defaultValue = field.value;
    const text = field.value;
    change(() => form.reset());
    if (button.hasAttribute("formaction")) shelveDraft(field.id, text); // Ignore does not use the note, and may be undone.
  }
}

// A field that is reset follows the operator's text again. Its fold stays open, or Publish would slide under the finger.
document.addEventListener("reset", ({ target }) => {
  if (!(target instanceof HTMLFormElement)) return;
  for (const field of target.querySelectorAll("textarea")) {
    field.value = field.defaultValue;
    typed(field);
  }
  if (target.closest("[data-gone]")) refresh();
});

function unsavedReply() {
  const replies = /** @type {NodeListOf<HTMLTextAreaElement>} */ (document.querySelectorAll(".reword:not([data-gone]) textarea"));
  return [...replies].find(edited);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const button = event.submitter;
  if (!(form instanceof HTMLFormElement) || !(button instanceof HTMLButtonElement) || form.ariaBusy) return;
  if (replaced.delete(form)) return fail("This changed while it was on your screen. Read it again, then press once more.");
  const unsaved = button.hasAttribute("data-posts-replies") && unsavedReply();
  if (unsaved) {
    unsaved.closest("details")?.setAttribute("open", "");
    unsaved.focus();
    return fail("Nothing was published, since your edit of a reply is not saved. Save or cancel it first.");
  }
  form.ariaBusy = "true";
  await send(form, button).catch(() => fail("The operator did not answer, so this may not have been done. What you typed is still here."));
  await refresh();
  form.ariaBusy = null;
});

async function undo() {
  const action = offeredUndo();
  const toast = byId("toast");
  if (!action || toast.ariaBusy) return;
  toast.ariaBusy = "true";
  await post(action).catch(() => say({ text: "The operator did not answer, so this may not have been undone.", failed: true, undo: action }));
  toast.ariaBusy = null;
  await refresh();
}

/** @param {HTMLTextAreaElement} field */
async function copy(field) {
  try {
    await navigator.clipboard.writeText(field.value);
    say({ text: "Copied." });
  } catch {
    field.select();
    fail("The browser does not let this page copy, so the text is selected for you to copy.");
  }
}

guardPresses(() => add("The page had just changed, so that press did nothing. Look, then press again."));
byId("take-back").addEventListener("click", undo);
byId("hush").addEventListener("click", hush);
document.addEventListener("click", ({ target }) => {
  const field = target instanceof HTMLButtonElement && target.name === "copy" && target.form?.querySelector("textarea");
  if (field) copy(field);
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) typed(target);
  if (target instanceof HTMLInputElement && target.id === "filter") {
    history.replaceState(null, "", target.value ? `?q=${encodeURIComponent(target.value)}` : location.pathname);
    clearTimeout(filterTimer);
    filterTimer = setTimeout(refresh, 120);
  }
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (key === "Escape") hush();
  if (target instanceof HTMLTextAreaElement || target instanceof HTMLInputElement) {
    const button = target.form?.querySelector("button");
    if (key === "Enter" && modified && button?.type === "submit") target.form?.requestSubmit(button);
  } else if (!modified && !event.altKey) {
    if (key === "j" || key === "k") step(key === "j");
    if (key === "u" && !event.repeat) undo();
    if (key === "/" && byId("filter")) {
      event.preventDefault();
      byId("filter").focus();
    }
  }
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());

restoreDrafts();
followLogs([]);
timer = setTimeout(refresh, POLL_MS);
