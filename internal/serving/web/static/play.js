// A person plays an episode, with an agent's actions, budget and views.

import { get, post, token } from "./api.js";
import { button, count, field, fill, form, h, heading, later, problem, section, select } from "./dom.js";
import { grade } from "./grade.js";
import { pivotBuilder } from "./pivots.js";
import { remedyBuilder } from "./remedies.js";
import { chosenSettings, settingFields, spellSettings } from "./settings.js";
import { caption, pivotTable, plain, remedyTable, sizeOf } from "./steps.js";

// The episode lives on the server. This is what has been seen of it, so that a reload loses nothing.
const saved = {
  /** @returns {Game | null} */
  get: () => JSON.parse(sessionStorage.getItem("game") ?? "null"),
  /** @param {Game | null} game */
  set: (game) => sessionStorage.setItem("game", JSON.stringify(game)),
};

const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** @type {Page} */
export async function playPage(signal) {
  const game = saved.get();
  if (game) return game.steps.at(-1)?.result.done ? ending(game) : board(game);
  /** @type {{tasks: Task[]}} */
  const { tasks } = await get("v1/tasks", signal);
  const newest = [...new Map(tasks.map((task) => [task.name, task])).values()];
  const usual = newest.find((task) => task.name === "intrusion_easy") ?? newest[0];
  const tools = select("tools", [["plain", "Off"], ["shell", "On"]]);
  const [shellField, presets] = [field("Shell", tools), h("div")];
  /** @param {Task} task */
  const choose = (task) => {
    shellField.hidden = tools.disabled = task.shell;
    fill(presets, settingFields(task));
  };
  choose(usual);
  /** @param {Task} task */
  const choice = (task) =>
    h(
      "label",
      "card choice",
      h("input", { type: "radio", name: "task", value: task.name, checked: task === usual, onchange: () => choose(task) }),
      h("span", {}, h("b", {}, task.name), h("small", {}, ` ${task.budget} actions`), h("span", "soft block", task.summary)),
    );
  const seed = h("input", {
    name: "seed",
    required: true,
    inputmode: "numeric",
    pattern: "\\d{1,19}",
    value: Math.floor(Math.random() * 1e5),
  });
  /** @param {Record<string, string>} values */
  const start = async (values) => {
    const world = { task: values.task, seed: values.seed, split: values.split, settings: chosenSettings(values) };
    /** @type {{episode_id: string, result: StepResult, shell: boolean, remedies: boolean}} */
    const { episode_id, result, shell, remedies } = await post("v1/reset", { ...world, shell: values.tools === "shell" });
    const task = [world.task, `seed ${world.seed}`, ...spellSettings(world.settings)].join(", ");
    const budget = result.observation.remaining_budget;
    const plan = remedies ? { remedies: [] } : undefined;
    saved.set({ episode: episode_id, task, budget, shell, steps: [{ action: null, result }], pivots: [], plan });
    redraw();
  };
  return [
    heading("Play", "Investigate a host or a site with the same actions, budget and views as an agent."),
    form(
      "stack",
      start,
      h("div", { class: "choices", role: "radiogroup", "aria-label": "Task" }, newest.map(choice)),
      presets,
      h(
        "div",
        "row",
        field("Seed", seed),
        field("Split", select("split", usual.splits.map((split) => [split]))),
        shellField,
        h("button", "primary", "Start"),
      ),
    ),
  ];
}

/** @param {Game} game */
function leave(game) {
  post("v1/close", { episode_id: game.episode }).catch(() => {}); // it expires by itself
  saved.set(null);
  redraw();
}

/** @param {Action | null} action */
const fileOf = (action) => action?.read?.path ?? action?.inspect?.path ?? action?.search?.path ?? "";

/** The action that shows what a view left out, if there is more. @type {(step: Step) => Action | undefined} */
function continuation({ action, result }) {
  const view = result.observation.current_view;
  const [listed, window] = [/continue at offset=(\d+)\]$/.exec(view), /^READ .* \[offset=(\d+), \+(\d+) chars\]/.exec(view)];
  if (action?.search && listed) return { search: { ...action.search, offset: listed[1] } };
  if (action?.read && window && !/\[EOF( in 0 chars)?\]$/.test(view)) {
    return { read: { ...action.read, offset: Number(window[1]) + Number(window[2]) } };
  }
}

const values =
  /(offset=\d+(?=:)|SHA256:[\w+/]{43}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?|(?<![\w/:])\/[\w.@+/-]*[\w@+]|\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[\da-f]{32,64}\b|\b(?:[a-z][\w-]*\.)+(?:example|test|invalid|internal|com|net|org)\b)/;

/** @type {Record<string, string[]>} */
const fieldsOf = {
  search: ["query", "path", "offset"],
  read: ["path", "offset"],
  inspect: ["path"],
  tag: ["label", "value"],
  shell: ["command"],
};

/** @type {(act: (action: Action) => Promise<void>, hasShell?: boolean) => {element: HTMLElement, prepare: (verb: string, given: Record<string, string>) => void}} */
function actionBar(act, hasShell) {
  const verbs = [["search", "Search"], ["read", "Read"], ["inspect", "Inspect"], ["tag", "Tag"]];
  const verb = select("verb", hasShell ? [["shell", "Shell"], ...verbs] : verbs);
  const labels = { query: "Text", path: "Path", offset: "Offset", label: "Label", value: "Value", command: "Command" };
  const inputs = Object.entries(labels).map(([name, label]) => {
    const input = h("input", {
      name,
      class: "mono",
      list: name !== "offset" && "seen",
      autocomplete: "off",
      spellcheck: "false",
      ...name === "offset" && { type: "number", min: 0 },
    });
    return { name, input, label: field(label, input) };
  });
  /** @type {(chosen: string, given: Record<string, string>) => void} */
  const prepare = (chosen, given) => {
    verb.value = chosen;
    for (const { name, input, label } of inputs) {
      input.disabled = label.hidden = !fieldsOf[chosen].includes(name);
      input.required = name !== "offset" && !(chosen === "search" && name === "path");
      input.value = given[name] ?? input.value;
    }
  };
  verb.addEventListener("change", () => prepare(verb.value, { offset: "" }));
  verb.setAttribute("data-focus", "");
  prepare(hasShell ? "shell" : "search", {});
  /** @param {Record<string, string>} given */
  const send = ({ verb, ...given }) => act({ [verb]: "offset" in given ? { ...given, offset: given.offset || 0 } : given });
  return {
    element: form("row actions", send, field("Action", verb), inputs.map(({ label }) => label), h("button", "primary", "Go")),
    prepare,
  };
}

/** @param {Game} game */
function board(game) {
  const [log, budget, tags, trouble] = [
    h("div", { class: "log", role: "log", tabindex: 0, "aria-label": "Views" }),
    h("div", "budget"),
    h("div"),
    h("div"),
  ];
  const pivots = pivotBuilder(game, () => saved.set(game));
  const plan = game.plan && remedyBuilder(game.plan, () => saved.set(game));
  // The values in the views, offered as one types.
  const [seen, offers] = [new Set(), h("datalist", { id: "seen" })];
  let waiting = false;

  /** @param {Action} wanted */
  const act = async (wanted) => {
    const isLast = !wanted.submit_case && game.steps[game.steps.length - 1].result.observation.remaining_budget === 1;
    if (waiting || isLast && !confirm("This is your last action. Spending it on anything but Submit scores 0.")) return;
    // The server may have taken an action whose reply was lost, and repeating that one costs nothing.
    const action = game.unanswered ??= wanted;
    waiting = true;
    saved.set(game);
    /** @type {{result: StepResult}} */
    const { result } = await post("v1/step", { episode_id: game.episode, action, step_index: game.steps.length - 1 }).catch((error) => {
      if (error.status >= 400 && error.status < 500) game.unanswered = undefined;
      throw error.status === 404 ? new Error("This episode has expired on the server. Give it up, and start another.") : error;
    }).finally(() => waiting = false);
    if (saved.get()?.episode !== game.episode) return;
    game.steps.push({ action, result });
    game.unanswered = undefined;
    saved.set(game);
    if (result.done) return void redraw();
    show(game.steps.length - 1).scrollIntoView({ block: "nearest" });
    pivots.suggest("", fileOf(action));
  };
  const bar = actionBar(act, game.shell);

  /** @type {(text: string, step: Step) => void} */
  const pick = (text, { action }) => {
    if (text.startsWith("offset=")) return bar.prepare("read", { path: fileOf(action), offset: text.slice("offset=".length) });
    bar.prepare(
      text.startsWith("/") ? "read" : "search",
      text.startsWith("/") ? { path: text, offset: "" } : { query: text, path: "", offset: "" },
    );
    pivots.suggest(text, fileOf(action));
    plan?.suggest(text);
  };
  /** @param {number} number */
  const show = (number) => {
    const step = game.steps[number], { current_view, remaining_budget, tagged_evidence } = step.result.observation;
    /** @param {MouseEvent} event */
    const onclick = ({ target }) => {
      const text = getSelection()?.toString().trim() || (target instanceof HTMLSpanElement && target.textContent);
      if (text) pick(text, step);
    };
    const more = continuation(step);
    const goOn = () => more && act(more).catch((error) => fill(trouble, problem(error)));
    const view = h(
      "figure",
      { class: "view", "data-tone": !!step.result.error && "failed" },
      h("figcaption", {}, caption(step, number), more && button("More", goOn, { class: "small", title: "It costs one action" })),
      h("pre", { onclick }, current_view.split(values).map((part, i) => i % 2 ? h("span", "value", part) : part)),
    );
    log.append(view);
    current_view.split(values).forEach((part, i) => i % 2 && !part.startsWith("offset=") && seen.add(part));
    fill(offers, [...seen].map((value) => h("option", { value })));
    fill(trouble);
    const meter = h("meter", { max: game.budget, low: 6, optimum: game.budget, value: remaining_budget, "aria-label": "Budget" });
    fill(
      budget,
      h("b", {}, count(remaining_budget, "action"), " left"),
      meter,
      remaining_budget < 4 && h("small", {}, "Submitting takes one. Running out scores 0."),
    );
    const tagged = Object.entries(tagged_evidence).map(([label, value]) => h("li", {}, h("b", {}, label), " ", h("code", {}, value)));
    fill(tags, tagged.length > 0 && h("div", "card stack", h("h2", {}, "Tags"), h("ul", "plain", tagged)));
    return view;
  };
  game.steps.forEach((_, number) => show(number));
  requestAnimationFrame(() => log.scrollTop = game.steps.length > 1 ? log.scrollHeight : 0);

  const verdict = select("verdict", [["VERDICT_COMPROMISED", "Compromised"], ["VERDICT_CLEAN", "Clean"]], game.verdict);
  verdict.addEventListener("change", () => saved.set(Object.assign(game, { verdict: verdict.value })));
  const submission = () => ({ pivots: game.pivots, remedies: game.plan?.remedies, verdict: verdict.value });
  const question = () => `Submit the verdict ${plain(verdict.value).toLowerCase()}, with ${sizeOf(submission())}? This ends the episode.`;
  const submit = form(
    "card row",
    () => confirm(question()) && act({ submit_case: submission() }),
    field("Verdict", verdict),
    h("button", "primary", "Submit the case"),
  );
  return [
    heading(game.task, "", budget, button("Give up", () => confirm("Give up this episode?") && leave(game))),
    h("div", "board", h("div", "stack", log, trouble, bar.element, offers), h("div", "stack", pivots.element, plan?.element, tags, submit)),
  ];
}

/** @param {Game} game */
function ending(game) {
  const { action, result } = game.steps[game.steps.length - 1];
  /** @type {Promise<{truth_dag?: Truth}>} */
  const key = token.get() ? post("v1/answer-key", { world: { episode_id: game.episode } }).catch(() => ({})) : Promise.resolve({});
  return [
    heading(
      game.task,
      `${count(game.steps.length - 1, "action")} of ${game.budget}`,
      button("Play another", () => leave(game), { class: "primary" }),
    ),
    later(key.then(({ truth_dag }) => grade(result.report, truth_dag))),
    !!action?.submit_case?.pivots.length && section("Your case", pivotTable(action.submit_case.pivots)),
    !!action?.submit_case?.remedies?.length && section("Your plan", remedyTable(action.submit_case.remedies)),
  ];
}
