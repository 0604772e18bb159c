// A run file's settings, in words.

/** The rest read well enough without their underscores. @type {Record<string, string>} */
const names = {
  mode: "how the model sends actions",
  max_tokens: "token limit",
  effort: "reasoning effort",
  openai_api: "which OpenAI API is used",
  other_base_url: "whether a base URL was given",
  first_seed: "seeds",
  last_seed: "seeds",
  shell: "whether the shell is offered",
  max_steps: "step limit",
  run: "which scored run was downloaded",
};

/** @param {string[]} fields As a run file spells them. */
export function spellDifferences(fields) {
  const spelled = fields.map((field) => names[field] ?? field.replaceAll("_", " "));
  return [...new Set(spelled)].join(", ");
}
