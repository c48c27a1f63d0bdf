// The service worker alone has the token and talks to the operator.

/** GitHub needs a moment to store a comment. */
const SETTLE_MS = 2000;

class Down extends Error {}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Task>} for the routes that describe a task
 */
async function call(path, body) {
  // Read each time, so that pairing again needs no reload.
  /** @type {{operator: string, token: string}} */
  const pairing = await (await fetch(chrome.runtime.getURL("pairing.json"), { cache: "no-store" })).json();
  let response, answer;
  try {
    response = await fetch(pairing.operator + path, {
      method: "POST",
      headers: { Authorization: `Bearer ${pairing.token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(20_000),
    });
    answer = await response.json();
  } catch {
    throw new Down("the operator is not running; start it with: reviewloop operator");
  }
  if (response.status === 401) {
    throw new Down("the operator's token has changed; pair again with: reviewloop extension DIR");
  }
  if (!response.ok) {
    throw new Error(answer.error ?? `the operator answered ${response.status}`);
  }
  return answer;
}

/** @param {string} url */
const describe = (url) => call("/project/describe", { url });

/** @param {string} url */
async function notify(url) {
  await call("/task/notify-agent", { task: url });
  return describe(url);
}

/**
 * The latest comment's number for each pull request. The wait is here and not
 * in the page, because sending a review may load another page.
 * @type {Map<string, number>}
 */
const latest = new Map();

/**
 * Notifies once for comments that follow each other closely.
 * @param {string} url
 */
async function commented(url) {
  const mine = (latest.get(url) ?? 0) + 1;
  latest.set(url, mine);
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  const superseded = latest.get(url) !== mine;
  const task = await describe(url);
  const automatic = task.task_type === "review" && task.is_draft && task.state !== "unwatched";
  return automatic && !superseded ? notify(url) : task;
}

/** @type {Record<Ask["kind"], (url: string) => Promise<Task>>} */
const handlers = { describe, commented, send: notify, track: (url) => call("/task/track", { url }) };

chrome.runtime.onMessage.addListener((/** @type {Ask} */ ask, _sender, /** @type {(answer: Answer) => void} */ respond) => {
  handlers[ask.kind](ask.url).then(
    (task) => respond({ task }),
    (/** @type {Error} */ error) => respond({ error: error.message, down: error instanceof Down }),
  );
  return true; // The answer comes later.
});
