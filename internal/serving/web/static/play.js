// A person plays an episode, with an agent's actions, budget and views.

import { board } from "./board.js";
import { ending } from "./ending.js";
import { currentGame, isOver } from "./game.js";
import { startPage } from "./start.js";

/** @type {Page} */
export function playPage(signal) {
  const game = currentGame();
  if (!game) return startPage(signal);
  return Promise.resolve(isOver(game) ? ending(game) : board(game, signal));
}
