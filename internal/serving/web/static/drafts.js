// What was typed and not yet sent. It outlasts moving between pages and a reload, and stays in this tab.

/**
 * @template Value
 * @param {string[]} name
 * @returns {{get: () => Value | null, set: (value: Value) => void, clear: () => void}}
 */
export function draft(...name) {
  const key = ["draft", ...name].join("/");
  return {
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    set: (value) => {
      try {
        sessionStorage.setItem(key, JSON.stringify(value));
      } catch {
        sessionStorage.removeItem(key); // the storage is full, and an older draft would mislead
      }
    },
    clear: () => sessionStorage.removeItem(key),
  };
}
