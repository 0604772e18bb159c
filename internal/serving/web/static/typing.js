// Tells what a person typed in a form from what the page filled in, so that a click never overwrites the first.

/**
 * @param {Game} game It keeps the names of the typed controls, for after a reload.
 * @param {(HTMLInputElement | HTMLSelectElement)[]} controls
 */
export function watchTyping(game, controls) {
  const typed = game.typed ??= {};
  for (const control of controls) {
    control.addEventListener("input", () => typed[control.name] = control.value.trim() !== "", { capture: true });
  }
  /** @param {HTMLInputElement | HTMLSelectElement} control */
  const has = (control) => !!typed[control.name];
  return {
    has,
    /** Fills a control in, unless the person has. @type {(control: HTMLInputElement | HTMLSelectElement, value: string) => void} */
    offer(control, value) {
      if (!has(control)) control.value = value;
    },
    /** Call it once the form's values have been used. */
    forget() {
      for (const { name } of controls) delete typed[name];
    },
  };
}
