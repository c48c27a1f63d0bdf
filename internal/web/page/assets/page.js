// Keeps the page live, sends its forms to the JSON routes, and adds a few keys.
import { edited, morph, replaced } from "./morph.js";

const POLL_MS = 1500;
const HIDDEN_POLL_MS = 15000;
const PATIENCE_MS = 10000;
/** A click this soon after a form slid under the pointer was aimed at something else. */
const REACTION_MS = 600;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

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
let pointer = { x: -1, y: -1 };
let slidAt = -Infinity;

const formAtPointer = () => document.elementFromPoint(pointer.x, pointer.y)?.closest("form");
const stops = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-stop]")]);

/** @param {string} html */
function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const live = fresh.getElementById("live");
  if (!live) return;
  const aimedAt = formAtPointer();
  const focusedAt = stops().findIndex((stop) => stop.contains(document.activeElement));
  document.title = fresh.title;
  morph(byId("live"), live);
  if (formAtPointer() && formAtPointer() !== aimedAt) slidAt = performance.now();
  if (focusedAt >= 0 && document.activeElement === document.body) (stops()[focusedAt] ?? stops().at(-1))?.focus({ preventScroll: true });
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
  if (byId("away").textContent !== trouble) byId("away").textContent = trouble;
  // A large home is asked less often, so that an open tab costs the operator little.
  const pause = Math.min(Math.max(POLL_MS, 20 * (performance.now() - began)), 5000);
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : pause);
}

let toastTimer = 0;

/**
 * @param {string} text
 * @param {boolean} failed A failure stays until it is closed.
 */
function say(text, failed) {
  clearTimeout(toastTimer);
  byId("said").textContent = text;
  byId("toast").className = text && (failed ? "bad" : "good");
  if (text && !failed) toastTimer = setTimeout(say, 4000, "", false);
}

/** @param {HTMLTextAreaElement} field */
function keepDraft(field) {
  if (edited(field)) sessionStorage.setItem(field.id, field.value);
  else sessionStorage.removeItem(field.id);
  if (!field.value || !edited(field)) version = ""; // What stayed only for its draft can go now.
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
  const response = await fetch(button.getAttribute("formaction") ?? form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Reviewloop-Key": localStorage.getItem("key") ?? "" },
    body: JSON.stringify(body),
  });
  /** @type {{message?: string, error?: string}} */
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) return say(answer.error ?? `The operator answered ${response.status}.`, true);
  say(answer.message ?? "Done.", false);
  for (const field of form.querySelectorAll("textarea")) {
    if (field.value !== body[field.name]) continue; // They have typed on.
    if (field.hasAttribute("data-stored")) field.defaultValue = field.value;
    form.reset();
  }
}

// A field that is reset follows the operator's text again. Its fold stays open, or Publish would slide under the finger.
document.addEventListener("reset", ({ target }) => {
  if (!(target instanceof HTMLFormElement)) return;
  for (const field of target.querySelectorAll("textarea")) {
    field.value = field.defaultValue;
    keepDraft(field);
  }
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
  if (replaced.delete(form)) return say("This changed while it was on your screen. Read it again, then press once more.", true);
  const unsaved = button.hasAttribute("data-posts-replies") && unsavedReply();
  if (unsaved) {
    unsaved.closest("details")?.setAttribute("open", "");
    unsaved.focus();
    return say("Nothing was published, since your edit of a reply is not saved. Save or cancel it first.", true);
  }
  form.ariaBusy = "true";
  await send(form, button).catch(() => say("The operator did not answer, so this may not have been done. What you typed is still here.", true));
  await refresh();
  form.ariaBusy = null;
});

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  if (event.target.closest("#toast button")) say("", false);
  if (!event.target.closest("form button") || event.detail === 0) return;
  if (event.detail > 1) event.preventDefault();
  else if (performance.now() - slidAt < REACTION_MS) {
    event.preventDefault();
    say("The page moved just as you clicked, so nothing was done.", true);
  }
});

for (const moved of /** @type {const} */ (["pointermove", "pointerdown"])) {
  document.addEventListener(moved, (event) => (pointer = { x: event.clientX, y: event.clientY }));
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) keepDraft(target);
  if (target instanceof HTMLInputElement && target.id === "filter") {
    history.replaceState(null, "", target.value ? `?q=${encodeURIComponent(target.value)}` : location.pathname);
    clearTimeout(filterTimer);
    filterTimer = setTimeout(refresh, 120);
  }
});

/** @param {number} by */
function step(by) {
  const all = stops();
  const at = all.findIndex((stop) => stop.contains(document.activeElement));
  all[at < 0 ? 0 : at + by]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (key === "Escape") say("", false);
  if (target instanceof HTMLTextAreaElement || target instanceof HTMLInputElement) {
    const button = target.form?.querySelector("button");
    if (key === "Enter" && modified && button) target.form?.requestSubmit(button);
  } else if (!modified && !event.altKey) {
    if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    if (key === "/" && byId("filter")) {
      event.preventDefault();
      byId("filter").focus();
    }
  }
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());

for (const field of document.querySelectorAll("textarea")) {
  const draft = sessionStorage.getItem(field.id);
  if (draft !== null) field.value = draft;
  if (edited(field)) field.closest("details")?.setAttribute("open", "");
}
for (const log of document.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
timer = setTimeout(refresh, POLL_MS);
