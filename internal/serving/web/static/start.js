// The page on which a player picks a world.

import { get, post } from "./api.js";
import { field, fill, form, h, heading, select } from "./dom.js";
import { switchTo } from "./game.js";
import { chosenSettings, settingFields, spellSettings } from "./settings.js";

/** A task is in the first group that takes it. @type {{title: string, note: string, takes: (task: Task) => boolean}[]} */
const groups = [
  {
    title: "Breach tasks",
    note: "The main tasks. Investigate a company's servers with a shell, and plan how to evict the intruder.",
    takes: (task) => task.remedies,
  },
  { title: "Real evidence", note: "Each is one host that was added to this server.", takes: (task) => task.single_world },
  { title: "Intrusion tasks", note: "One host, which may be clean.", takes: (task) => task.rules !== "RULES_CLASSIC" },
  { title: "Classic tasks", note: "Small hosts of about 20 files: a quick way to learn the actions.", takes: () => true },
];

/** @param {Record<string, string>} values */
async function start(values) {
  const seed = values.seed && String(BigInt(values.seed));
  const world = { task: values.task, seed, split: values.split, settings: chosenSettings(values) };
  /** @type {{episode_id: string, result: StepResult, rules: string, shell: boolean, remedies: boolean}} */
  const { episode_id, result, rules, shell, remedies } = await post("v1/reset", { ...world, shell: values.tools === "shell" });
  const isUsualSplit = !world.split || world.split === "train";
  const title = [world.task, world.seed && `seed ${world.seed}`, !isUsualSplit && `${world.split} split`, ...spellSettings(world.settings)];
  switchTo({
    episode: episode_id,
    name: world.task,
    task: title.filter(Boolean).join(", "),
    rules,
    budget: result.observation.remaining_budget,
    shell,
    steps: [{ action: null, result }],
    pivots: [],
    plan: remedies ? { remedies: [] } : undefined,
  });
}

/** @type {(tasks: Task[], usual: Task, choose: (task: Task) => void) => Child} */
function taskChoices(tasks, usual, choose) {
  /** @param {Task} task */
  const choice = (task) =>
    h(
      "label",
      "card choice",
      h("input", { type: "radio", name: "task", value: task.name, checked: task === usual, onchange: () => choose(task) }),
      h("span", {}, h("b", {}, task.name), h("small", {}, ` ${task.budget} actions`), h("span", "soft block", task.summary)),
    );
  const lists = groups.map((group) => {
    const own = tasks.filter((task) => groups.find(({ takes }) => takes(task)) === group);
    return own.length > 0 && [h("div", {}, h("h2", {}, group.title), h("p", "soft", group.note)), h("div", "choices", own.map(choice))];
  });
  return h("div", { class: "stack", role: "radiogroup", "aria-label": "Task" }, lists);
}

/** @type {Page} */
export async function startPage(signal) {
  /** @type {{tasks: Task[]}} */
  const { tasks } = await get("v1/tasks", signal);
  const newest = [...new Map(tasks.map((task) => [task.name, task])).values()];
  const usual = newest.find((task) => task.remedies) ?? newest[0];
  const seed = h("input", {
    name: "seed",
    required: true,
    inputmode: "numeric",
    pattern: "\\s*\\d+\\s*",
    title: "a whole number, 0 or more",
    value: Math.floor(Math.random() * 1e5),
  });
  const split = select("split", usual.splits.map((name) => [name]));
  const tools = select("tools", [["plain", "Off"], ["shell", "On"]]);
  const seedField = field("Seed", seed, "The same seed gives the same world.");
  const splitField = field("Split", split, "The splits share no world.");
  const shellField = field("Shell", tools, "Adds read-only bash commands.");
  const presets = h("div");
  /** @param {Task} task */
  const choose = (task) => {
    shellField.hidden = tools.disabled = task.shell;
    seedField.hidden = seed.disabled = task.single_world;
    splitField.hidden = split.disabled = task.single_world;
    // The breach tasks share their settings, so what was typed stays when another is chosen.
    if (task.settings.length === 0 || !presets.hasChildNodes()) fill(presets, settingFields(task));
  };
  choose(usual);
  return [
    heading("Play", "Investigate a host or a site with the same actions, budget and views as an agent."),
    form(
      "stack",
      start,
      taskChoices(newest, usual, choose),
      presets,
      h("div", "options", seedField, splitField, shellField),
      h("div", {}, h("button", "primary", "Start")),
    ),
  ];
}
