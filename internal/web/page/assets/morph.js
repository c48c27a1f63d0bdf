// Brings the page in line with a fresh rendering by changing only what differs,
// so that typed text, focus, selection, scroll positions and folds stay.

/** Forms whose subject was replaced on screen: a verdict given now might be on unread text. */
export const replaced = /** @type {WeakSet<HTMLFormElement>} */ (new WeakSet());

/** @param {Node} node */
function keyOf(node) {
  // A button that says or does something else is another button, and inherits neither focus nor trust.
  if (node instanceof HTMLButtonElement) return `${node.getAttribute("formaction") ?? node.form?.getAttribute("action")} ${node.textContent}`;
  return node instanceof Element ? node.id || `${node.nodeName}.${node.classList[0] ?? ""}` : node.nodeName;
}

/** @param {HTMLTextAreaElement} field */
export const edited = (field) => field.value !== field.defaultValue;

/** @param {Element} element */
function holdsDraft(element) {
  return [...element.querySelectorAll("textarea")].some((field) => edited(field) && field.value.trim() !== "");
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphAttributes(shown, fresh) {
  if (shown instanceof HTMLInputElement && shown.type === "hidden" && shown.form && shown.value !== fresh.getAttribute("value")) {
    replaced.add(shown.form);
  }
  // A fold is the person's to open and close, unless something in it has begun to need them.
  if (fresh.hasAttribute("data-urgent") && !shown.hasAttribute("data-urgent")) shown.setAttribute("open", "");
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "tabindex" && shown === document.activeElement) continue;
    if (name === "open" || name === "aria-busy" || name === "style" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of shown.childNodes) {
    const alike = spare.get(keyOf(node));
    if (alike) alike.push(node);
    else spare.set(keyOf(node), [node]);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const old = spare.get(keyOf(node))?.shift();
    if (old) morph(old, node);
    return old ?? node;
  });
  const left = new Set([...spare.values()].flat());
  for (const node of left) {
    if (node instanceof Element && holdsDraft(node)) node.setAttribute("data-gone", "");
    else node.remove();
  }
  let cursor = shown.firstChild;
  for (const node of wanted) {
    while (cursor && left.has(cursor)) cursor = cursor.nextSibling;
    // Moving a node takes its focus away, so the others are moved around it.
    if (node === cursor || node.contains(document.activeElement)) cursor = node.nextSibling;
    else shown.insertBefore(node, cursor);
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
export function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown instanceof Text && fresh instanceof Text) {
    if (fresh.data.startsWith(shown.data)) shown.appendData(fresh.data.slice(shown.length));
    else shown.data = fresh.data;
  } else if (shown instanceof Element && fresh instanceof Element) {
    morphAttributes(shown, fresh);
    morphChildren(shown, fresh);
  }
}
