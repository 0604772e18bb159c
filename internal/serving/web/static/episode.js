// Keeps a game in step with its episode on the server. An action is sent only when the person asks for it.
// The window gets the event "played" whenever the game may have changed.

import { isRefusal, post, Refusal } from "./api.js";
import { count } from "./dom.js";
import { earlierStep, isSame } from "./followups.js";
import { isOver, lastStep, save } from "./game.js";
import { checkLimits } from "./limits.js";
import { spell } from "./steps.js";

const [notFound, conflict] = [404, 409];

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** Runs one exchange at a time, so that each starts from what the last one learned. @type {<T>(exchange: () => Promise<T>) => Promise<T>} */
function inTurn(exchange) {
  const result = queue.then(exchange).finally(() => {
    save();
    dispatchEvent(new Event("played"));
  });
  queue = result.catch(() => {});
  return result;
}

/** Notes whether the server has the episode. Another token, or a server put right, may bring it back. @type {<T>(game: Game, route: string, request: object) => Promise<T>} */
async function ask(game, route, request) {
  try {
    const reply = await post(route, { episode_id: game.episode, ...request });
    game.isGone = false;
    return reply;
  } catch (error) {
    if (isRefusal(error, notFound)) game.isGone = true;
    throw error;
  }
}

/** A request that the server refused was not charged. Any other may have been. @param {unknown} error */
const mayHaveRun = (error) => !(error instanceof Refusal && error.status >= 400 && error.status < 500);

/** @param {Action | null} action */
const inWords = (action) => spell(action).join(" ").trim();

/** Says where steps that the tab had not seen came from. @param {Step[]} missed */
function newsOf(missed) {
  const own = missed.filter((step) => step.awaitsRetry);
  const others = missed.length - own.length;
  const sentences = own.map(({ action }) => `The server did take your earlier action (${inWords(action)}), though its reply was lost.`);
  if (others > 0) sentences.push(`This tab has caught up with ${count(others, "action")} taken elsewhere, such as in another copy of it.`);
  if (missed.at(-1)?.result.done) sentences.push("That ended the episode.");
  return sentences.join(" ");
}

/** Adds the steps that the server has and the game lacks, and gives them. @param {Game} game */
async function fetchMissed(game) {
  /** @type {Step[]} */
  const missed = [];
  for (let isBehind = true; isBehind;) {
    const step_index = game.steps.length - 1 + missed.length;
    /** @type {{steps: Step[], step_count: number}} */
    const { steps, step_count } = await ask(game, "v1/steps", { step_index });
    missed.push(...steps);
    isBehind = step_index + steps.length < step_count;
  }
  const unseen = missed.slice(Math.max(0, (game.seen ?? 0) - game.steps.length));
  game.steps.push(...missed);
  if (unseen.length > 0) {
    // An action that got no reply was sent for the first of these steps.
    unseen[0].awaitsRetry = game.lost?.some((sent) => isSame(sent, unseen[0].action));
    game.news = newsOf(unseen);
    game.lost = [];
  }
  return missed;
}

/** @param {Game} game */
export const catchUp = (game) => inTurn(() => fetchMissed(game));

/** The step's index makes the server refuse the action, free of charge, if the game is behind. @type {(game: Game, action: Action) => Promise<void>} */
async function send(game, action) {
  const lostBefore = game.lost ?? [];
  // It is noted first, since the tab may be reloaded before the reply comes.
  game.lost = [...lostBefore, action];
  save();
  try {
    /** @type {{result: StepResult}} */
    const { result } = await ask(game, "v1/step", { action, step_index: game.steps.length - 1 });
    game.steps.push({ action, result });
    game.lost = [];
  } catch (error) {
    if (mayHaveRun(error)) {
      const reason = error instanceof Error ? error.message.replace(/\.?$/, ".") : "";
      throw new Error(`${reason} The action may not have been taken. It is safe to try again: it will not be charged twice.`);
    }
    game.lost = lostBefore;
    throw error;
  }
}

/** @type {(game: Game, action: Action) => boolean} */
const forfeits = (game, action) => !action.submit_case && lastStep(game).result.observation.remaining_budget === 1;

/** Gives the number of the last step if the action retries it, which is free once. Otherwise it gives 0. @type {(game: Game, action: Action) => number} */
function claimRetry(game, action) {
  const last = lastStep(game);
  if (!last.awaitsRetry || !isSame(last.action, action)) return 0;
  last.awaitsRetry = false;
  return game.steps.length - 1;
}

/**
 * Takes an action, after catching up if need be. It gives the number of the step that answers it, or nothing if
 * the action was not taken.
 * @type {(game: Game, action: Action) => Promise<{number: number, isRepeat: boolean} | undefined>}
 */
export function act(game, action) {
  // News that comes while the action waits for its turn has yet to be read.
  if (!isOver(game)) game.news = "";
  return inTurn(async () => {
    checkLimits(action);
    while (!isOver(game)) {
      const earlier = claimRetry(game, action) || earlierStep(game.steps, action);
      if (earlier) return { number: earlier, isRepeat: true };
      if (!game.isGone && forfeits(game, action) && !confirm("This is your last action. Spending it on anything but Submit scores 0.")) {
        return;
      }
      try {
        await send(game, action);
        return { number: game.steps.length - 1, isRepeat: false };
      } catch (error) {
        if (isRefusal(error, notFound)) return;
        if (!isRefusal(error, conflict)) throw error;
        const missed = await fetchMissed(game);
        if (missed.length === 0) throw error;
      }
    }
  });
}

/** @param {Game} game */
export function close(game) {
  post("v1/close", { episode_id: game.episode }).catch(() => {}); // it expires by itself
}
