// Elements are built from nodes and text, and never from markup, so evidence stays text.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes Those named on* are listeners, and --* are CSS variables.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name.startsWith("--") && element instanceof HTMLElement) element.style.setProperty(name, String(value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown> | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), typeof attributes === "string" ? { class: attributes || null } : attributes, children);
}

/** @type {(tag: string, attributes: Record<string, unknown>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(visible(String(child)));
  };
  add(children);
  element.replaceChildren(fragment);
  return element;
}

/** Spells out the characters that could hide or reorder text. @param {string} text */
const visible = (text) => text.replace(/(?![\t\n])[\p{Cc}\p{Cf}]/gu, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {string} name */
export const words = (name) =>
  (name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ")).replace(/\b(ssh|dns|ip|pam)\b/gi, (short) => short.toUpperCase());

/** @param {string | null} time */
export const when = (time) => time ? time.slice(0, 19).replace("T", " ") : "undated";

/** @type {(n: number, noun: string, plural?: string) => string} */
export const count = (n, noun, plural = noun + "s") => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;

/** @type {(...parts: (string | number)[]) => string} */
export const route = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");

/** The tone, which picks the colour, is the word unless given. @type {(word: string, tone?: string) => HTMLElement} */
export const badge = (word, tone = word) => h("span", { class: "badge", "data-tone": tone }, words(word));

/** @type {(title: string, note?: Child, ...tools: Child[]) => HTMLElement} */
export const heading = (title, note, ...tools) =>
  h("div", "heading", h("div", {}, h("h1", { tabindex: -1 }, title), note && h("p", "soft", note)), h("div", "tools", tools));

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export const section = (title, ...content) => h("section", {}, h("h2", {}, title), content);

/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
export const field = (label, control, hint) => h("label", "field", h("span", {}, label), control, hint && h("small", {}, hint));

/** @type {(label: string, onclick: () => unknown, attributes?: Record<string, unknown>) => HTMLButtonElement} */
export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

/** @type {(name: string, choices: string[][], chosen?: string) => HTMLSelectElement} */
export const select = (name, choices, chosen) =>
  h("select", { name }, choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label ?? value)));

/** A header that starts with # is that of numbers. @type {(headers: string[], rows: Child[][]) => HTMLElement} */
export function table(headers, rows) {
  /** @param {number} column */
  const kind = (column) => headers[column].startsWith("#") ? "number" : "";
  const labels = headers.map((header) => header.replace("#", ""));
  const head = h("tr", {}, labels.map((label, i) => h("th", kind(i), label)));
  // A narrow screen has no header row, and shows the label beside each figure.
  /** @type {(cell: Child, column: number) => Child} */
  const labelled = (cell, column) => h("td", { class: kind(column) || null, "data-label": labels[column] }, cell);
  const body = rows.map((cells) => h("tr", {}, cells.map(labelled)));
  return h("div", "scroll", h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("div", "empty", h("h2", {}, title), advice);

/** @param {string} text */
const sentence = (text) => text.replace(/^[a-z]+(?= )/, words);

/** @param {unknown} error */
const messageOf = (error) => error instanceof Error ? error.message : String(error);

/** @param {unknown} error */
export const problem = (error) => h("p", { class: "notice", "data-tone": "failed", role: "alert" }, sentence(messageOf(error)));

export const loading = () => h("div", { class: "loading", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/** Holds a place for content that is on its way. @param {Promise<Child>} content */
export function later(content) {
  const place = h("div", {}, loading());
  content.then((ready) => fill(place, ready), (error) => fill(place, problem(error)));
  return place;
}

/** @param {Element} control */
const labelOf = (control) => control.closest(".field")?.firstChild?.textContent ?? "";

/**
 * Replaces the API's names for fields in a message with their labels in a form.
 * A control stands for the field of its `data-field`, or else of its name, at any depth: `offset` for `action.read.offset`.
 * @type {(message: string, form: HTMLFormElement) => string}
 */
function withLabels(message, form) {
  /** @type {Map<string, string>} */
  const labels = new Map();
  for (const control of form.querySelectorAll(".field > [name]")) {
    const name = control.getAttribute("data-field") ?? control.getAttribute("name");
    labels.set(name ?? "", labelOf(control));
  }
  // A message starts with the field that it is about. Later on, a plain word is only a word, and quoted text is the user's.
  const quotedOrName = /"(?:[^"\\]|\\.)*"|^[a-z][\w.[\]]*[\w\]](?=[ :])|(?<= )[a-z]+(?:_[a-z]+)+(?=[ ,:;]|$)/g;
  /** @param {string} path */
  const labelFor = (path) => {
    const names = path.replace(/\[\d+\]/g, "").split(".");
    return names.map((_, depth) => labels.get(names.slice(depth).join("."))).find(Boolean);
  };
  return message.replace(quotedOrName, (found) => labelFor(found) ?? found);
}

const stillWaiting = "The server has not answered yet, so nothing more was sent.";

/**
 * Makes a form that is sent once at a time, and shows what went wrong beneath it.
 * A control with a `pattern` needs a `title` that completes "LABEL must be".
 * @type {(kind: string, send: (values: Record<string, string>) => unknown, ...content: Child[]) => HTMLFormElement}
 */
export function form(kind, send, ...content) {
  const failure = h("div", "failure");
  /** @param {HTMLElement} notice */
  const tell = (notice) => fill(failure, notice).scrollIntoView({ block: "nearest" });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return tell(h("p", { class: "notice", role: "status" }, stillWaiting));
    element.ariaBusy = "true";
    fill(failure);
    try {
      await send(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element))));
      fill(failure);
    } catch (error) {
      tell(problem(withLabels(messageOf(error), element)));
    }
    element.ariaBusy = null;
  };
  // A browser says only "Please match the requested format".
  /** @param {Event} event */
  const explainPattern = (event) => {
    const control = event.target;
    if (!(control instanceof HTMLInputElement && control.validity.patternMismatch)) return;
    event.preventDefault();
    control.focus();
    tell(problem(`${labelOf(control)} must be ${control.title}.`));
  };
  const element = h("form", { class: kind, onsubmit }, content, failure);
  element.addEventListener("invalid", explainPattern, { capture: true });
  return element;
}

/** Draws a long list a part at a time. @type {<T>(items: T[], size: number, draw: (part: T[]) => Child) => HTMLElement} */
export function inParts(items, size, draw) {
  const place = h("div");
  /** @type {(shown: number) => HTMLElement} */
  const show = (shown) => {
    const left = items.length - shown;
    const showMore = () => {
      const next = show(shown * 2).querySelectorAll("tbody tr")[shown];
      next?.setAttribute("tabindex", "-1");
      if (next instanceof HTMLElement) next.focus();
    };
    const more = left > 0 && button(`Show more (${left.toLocaleString("en")} left)`, showMore, { class: "more" });
    return fill(place, draw(items.slice(0, shown)), more);
  };
  return show(size);
}
