// Keeps the reader's place when a new report replaces the one that they are reading.
// Each report numbers its findings anew, so parts are known by their `data-key`.

/** @type {(root: Element, selector?: string) => HTMLElement[]} */
const keyedIn = (root, selector = "") => [...root.querySelectorAll(selector + "[data-key]")].filter((part) => part instanceof HTMLElement);

/** @param {Element} part */
function isInView(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** The parts in view, by how likely it is that they are being read. @param {Element} root */
const landmarks = (root) =>
  ["details[open]", "details", "section"]
    .flatMap((selector) => keyedIn(root, selector).filter(isInView))
    .map((part) => ({ key: part.dataset.key, top: part.getBoundingClientRect().top }));

/** @param {HTMLElement | null} part */
function open(part) {
  if (!(part instanceof HTMLDetailsElement)) return;
  part.open = true;
  // Its content is drawn on this event, which the browser would send too late to measure it.
  part.dispatchEvent(new Event("toggle"));
}

/** @type {(root: HTMLElement, replace: () => void) => void} */
export function keepingPlace(root, replace) {
  const opened = keyedIn(root, "details[open]").map((part) => part.dataset.key);
  const marks = scrollY > 0 ? landmarks(root) : [];
  const focused = root.contains(document.activeElement) ? document.activeElement : null;
  const focusedKey = focused?.closest("[data-key]")?.getAttribute("data-key");
  const scrolled = scrollY;
  replace();

  /** @type {(key?: string | null) => HTMLElement | null} */
  const find = (key) => key ? root.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
  for (const key of opened) open(find(key));
  if (focused) {
    const same = find(focusedKey)?.querySelector(focused instanceof HTMLInputElement ? "input" : ":scope > summary");
    (same instanceof HTMLElement ? same : root).focus({ preventScroll: true });
    if (same instanceof HTMLInputElement && focused instanceof HTMLInputElement) {
      same.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    }
  }
  for (const { key, top } of marks) {
    const part = find(key);
    if (part) return scrollBy(0, part.getBoundingClientRect().top - top);
  }
  scrollTo(0, scrolled);
}
