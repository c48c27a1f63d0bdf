// Runs on every page of the GitHub host, because GitHub can move to a pull request without loading a page.

const TICK_MS = 250;
const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;

/** The URL of the pull request that this page is within, or "". */
function pullRequestHere() {
  const path = /^\/[\w.-]+\/[\w.-]+\/pull\/[1-9]\d*(?=\/|$)/.exec(location.pathname);
  return path ? location.origin + path[0] : "";
}

/** @param {string} url */
function newVisit(url) {
  return {
    url,
    /** @type {Answer | null} */
    answer: null,
    /** Why the user's last action failed. */
    failure: "",
    /** How many of the user's actions are under way. */
    acting: 0,
    pollAt: 0,
    hidden: false,
  };
}

let visit = newVisit("");

const showBadge = makeBadge((action) => {
  if (action !== "hide") return void ask(action);
  visit.hidden = true;
  render();
});

/**
 * @param {Task} task
 * @returns {View}
 */
function viewOfTask(task) {
  if (!task.run || task.state === "unwatched") {
    return { state: "unwatched", title: "reviewloop", text: "not watching this pull request", action: "track" };
  }
  const view = { state: task.state ?? "", text: task.message ?? "" };
  if (task.task_type !== "review") return { ...view, title: "reviewloop: watching", action: "track" };
  return { ...view, title: task.is_draft ? "reviewloop: review task" : "reviewloop: not a draft, so send by hand", action: "send" };
}

/** @returns {View | null} */
function view() {
  const { answer, failure, acting, hidden } = visit;
  if (!answer || hidden) return null;
  if ("error" in answer) {
    return { state: "down", title: failure ? "reviewloop: nothing was sent" : "reviewloop", text: answer.error };
  }
  const view = viewOfTask(answer.task);
  if (failure) return { ...view, state: "blocked", text: failure };
  const sending = acting > 0 && answer.task.task_type === "review" && answer.task.is_draft;
  return sending ? { ...view, state: "looking", text: "telling the operator" } : view;
}

function render() {
  showBadge(view());
}

/**
 * @param {Ask} message
 * @returns {Promise<Answer>}
 */
async function askWorker(message) {
  try {
    return await chrome.runtime.sendMessage(message);
  } catch {
    return { error: "the extension was updated or stopped; reload this page", down: true };
  }
}

/** @param {Ask["kind"]} kind */
async function ask(kind) {
  const mine = visit; // The answer may come after the page has moved on.
  const acts = kind !== "describe";
  mine.pollAt = Infinity;
  if (acts) Object.assign(mine, { acting: mine.acting + 1, failure: "", hidden: false });
  render();

  const answer = await askWorker({ kind, url: mine.url });
  if (acts) Object.assign(mine, { acting: mine.acting - 1, failure: "error" in answer ? answer.error : "" });
  // Once the operator is back, its own account of what is waiting is the better one.
  if ("task" in answer && mine.answer && "error" in mine.answer) mine.failure = "";
  if (!acts || "task" in answer || answer.down) mine.answer = answer;
  const busy = "task" in answer && ["working", "looking"].includes(answer.task.state ?? "");
  mine.pollAt = performance.now() + (busy ? BUSY_POLL_MS : IDLE_POLL_MS);
  render();
}

function follow() {
  const url = pullRequestHere();
  if (url !== visit.url) visit = newVisit(url);
  if (url && !document.hidden && performance.now() >= visit.pollAt) void ask("describe");
  render();
}

for (const type of ["click", "keydown"]) {
  // Capturing on the window comes before any of the page's handlers, which may stop the event or clear the editor.
  addEventListener(type, (event) => {
    if (!pullRequestHere() || !sendsComment(event)) return;
    follow();
    void ask("commented");
  }, true);
}
setInterval(follow, TICK_MS);
