// The episode lives on the server. A game is what this tab has seen of it and typed, so that a reload loses nothing.

/** One object serves every page, so a reply that comes after the person has moved on is not lost. @type {Game | null} */
let current = JSON.parse(sessionStorage.getItem("game") ?? "null");

export const currentGame = () => current;

/** @type {(game: Game) => Game} */
const withoutViews = (game) => ({ ...game, steps: game.steps.slice(0, 1), seen: Math.max(game.steps.length, game.seen ?? 0) });

export function save() {
  try {
    sessionStorage.setItem("game", JSON.stringify(current));
  } catch {
    // The views have outgrown the browser's storage. The server gives them again after a reload.
    sessionStorage.setItem("game", JSON.stringify(current && withoutViews(current)));
  }
}

export const redraw = () => void dispatchEvent(new HashChangeEvent("hashchange"));

/** @param {Game | null} game */
export function switchTo(game) {
  current = game;
  save();
  redraw();
}

/** @param {Game} game */
export const lastStep = (game) => game.steps[game.steps.length - 1];

/** @param {Game} game */
export const isOver = (game) => lastStep(game).result.done;
