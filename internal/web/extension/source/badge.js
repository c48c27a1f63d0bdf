// The badge in the corner of a pull request. Its shadow root is closed, so the page's scripts cannot read it.

const BADGE_STYLE = `
  :host { all: initial; }
  .badge {
    position: fixed; right: 16px; bottom: 16px; z-index: 2147483647; box-sizing: border-box;
    display: flex; align-items: center; gap: 10px; max-width: min(460px, calc(100vw - 32px)); padding: 8px 8px 8px 12px;
    font: 12px/1.4 system-ui, sans-serif; color: var(--ink); background: var(--paper);
    border: 1px solid var(--line); border-radius: 8px; box-shadow: 0 2px 8px #0003;
    --ink: #1f2328; --faint: #59636e; --paper: #fff; --line: #c8d0d9; --button: #f3f5f7;
  }
  @media (prefers-color-scheme: dark) {
    .badge { --ink: #e6edf3; --faint: #a3adb8; --paper: #1c2128; --line: #49515c; --button: #2d333b; }
  }
  @media print { .badge { display: none; } }
  .dot { flex: none; width: 9px; height: 9px; border-radius: 50%; background: #8c959f; }
  [data-state=idle] .dot { background: #2da44e; }
  [data-state=working] .dot, [data-state=looking] .dot { background: #218bff; }
  [data-state=waiting] .dot, [data-state=held] .dot { background: #d4a72c; }
  [data-state=blocked] .dot, [data-state=down] .dot { background: #e5484d; }
  .words { min-width: 0; overflow-wrap: anywhere; }
  .title { font-weight: 600; }
  .text { color: var(--faint); max-height: 7em; overflow-y: auto; }
  .text::first-letter { text-transform: uppercase; }
  button {
    flex: none; padding: 4px 10px; font: inherit; font-weight: 500; color: inherit; cursor: pointer;
    background: var(--button); border: 1px solid var(--line); border-radius: 6px;
  }
  button:hover { border-color: var(--faint); }
  .hide { padding: 4px 6px; color: var(--faint); background: none; border-color: transparent; }
`;

const ACTION_LABELS = { send: "Send now", track: "Make review task" };

/** @param {(action: "send" | "track" | "hide") => void} act */
function makeBadge(act) {
  /**
   * @param {string} tag
   * @param {string} className
   * @param {Node[]} children
   */
  const make = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const [title, text, action, hide] = [make("div", "title"), make("div", "text"), make("button", "action"), make("button", "hide")];
  const words = make("div", "words", title, text);
  const badge = make("div", "badge", make("span", "dot"), words, action, hide);
  words.role = "status";
  hide.textContent = "×";
  hide.ariaLabel = hide.title = "Hide until your next comment";

  const host = document.createElement("reviewloop-badge");
  const root = host.attachShadow({ mode: "closed" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BADGE_STYLE);
  root.adoptedStyleSheets = [sheet];
  root.append(badge);

  /** @type {View | null} */
  let shown = null;
  // On the window, since the page can stop a click before it gets to the buttons.
  addEventListener("click", (event) => {
    if (!event.isTrusted || event.target !== host) return;
    const byKeyboard = event.detail === 0;
    const pressed = byKeyboard ? root.activeElement : root.elementFromPoint(event.clientX, event.clientY);
    if (pressed === hide) act("hide");
    if (pressed === action && shown?.action) act(shown.action);
  }, true);

  /** @param {View | null} view */
  return function show(view) {
    const same = JSON.stringify(view) === JSON.stringify(shown);
    shown = view;
    if (!view) return host.remove();
    // Beside the body, which GitHub replaces as it navigates.
    if (!host.isConnected) document.documentElement.append(host);
    if (same) return; // A screen reader would say it again.
    badge.dataset.state = view.state;
    title.textContent = view.title;
    text.textContent = view.text;
    action.hidden = !view.action;
    action.textContent = view.action ? ACTION_LABELS[view.action] : "";
  };
}
