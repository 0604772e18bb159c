// One gesture has one effect, however fast the server answers.

/** What the first click of a run hit. A double-click is a run of two. @type {Element | null} */
let firstHit = null;

/** @param {Event} event */
const controlOf = ({ target }) => target instanceof Element ? target.closest("a, button, summary") : null;

/** @param {Element} control */
const sendsForm = (control) => control instanceof HTMLButtonElement && control.type === "submit";

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * A later click of a run must not send a form again, nor hit whatever the first click brought under the pointer.
 * Quick clicks on one button, such as Next, all count.
 * @param {MouseEvent} event
 */
function onClick(event) {
  const control = controlOf(event);
  if (event.detail === 1) firstHit = control;
  if (event.detail <= 1) return;
  if (control !== firstHit || control && sendsForm(control)) swallow(event);
}

/** Nor must it select the text that the first click brought under the pointer. @param {MouseEvent} event */
function onMouseDown(event) {
  if (event.detail > 1 && firstHit && !controlOf(event)) event.preventDefault();
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const isHeldEnter = event.repeat && event.key === "Enter";
  if (isHeldEnter && !(event.target instanceof HTMLTextAreaElement)) swallow(event);
}

export function ignoreRepeats() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("mousedown", onMouseDown, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
}
