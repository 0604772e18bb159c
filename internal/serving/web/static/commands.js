// Reads a command line just far enough to tell where its output came from. When in doubt, it claims nothing.

/** Programs that print what their files hold, each with the letters of its options that take a value. @type {Record<string, string>} */
const readers = {
  awk: "Fv",
  base64: "w",
  cat: "",
  cut: "bcdf",
  grep: "ABCem",
  head: "cn",
  hexdump: "ns",
  jq: "",
  last: "n",
  lastb: "n",
  less: "",
  more: "",
  nl: "bsw",
  sed: "e",
  sort: "kt",
  strings: "nt",
  tac: "s",
  tail: "cn",
  uniq: "fsw",
  utmpdump: "",
  xxd: "cgls",
  zcat: "",
};

/** The first operand of these is a pattern or a script, unless -e gives that. */
const scripted = ["awk", "grep", "jq", "sed"];

/** Programs that print facts about files, and not their content. */
const listers = ["du", "file", "find", "ls", "md5sum", "sha1sum", "sha256sum", "stat", "wc"];

/** Programs that read nothing but their input. */
const filters = ["column", "tr"];

/** Programs whose output is whole lines of their input. */
const passLinesOn = ["cat", "grep", "head", "sort", "tac", "tail"];

/** Every program that this module claims to understand. */
export const knownPrograms = [...Object.keys(readers), ...listers, ...filters];

const token = /(?<discard>\d?>&\d|[\d&]?>\s*\/dev\/null|<(?![<(]))|(?<separator>[|;&\n]+)|(?:'[^']*'|"[^"]*"|\\.|[^\s|;&<>'"\\])+|\S/g;

/** @type {(directory: string, path: string) => string} */
export function resolve(directory, path) {
  /** @type {string[]} */
  const names = [];
  for (const name of (path.startsWith("/") ? path : `${directory}/${path}`).split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return "/" + names.join("/");
}

/** Splits a line into its simple commands, each as its words without their quotes. @param {string} line */
function split(line) {
  /** @type {string[][]} */
  const commands = [[]];
  for (const { 0: text, groups } of line.matchAll(token)) {
    if (groups?.separator) commands.push([]);
    else if (!groups?.discard) commands[commands.length - 1].push(text.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, "$1$2$3"));
  }
  return commands.filter((words) => words.length > 0);
}

/** @type {(words: string[]) => Program} */
function parse([called, ...words]) {
  const name = called.replace(/^[efz]grep$/, "grep");
  /** @type {Program} */
  const program = { name, options: "", operands: [] };
  for (let word; (word = words.shift()) !== undefined;) {
    if (word.startsWith("--")) {
      program.options += { "--recursive": "r", "--no-filename": "h" }[word] ?? "";
    } else if (word.startsWith("-")) {
      const valued = [...word].findIndex((letter) => isReader(program) && readers[name].includes(letter));
      program.options += valued < 0 ? word : word.slice(0, valued + 1);
      if (valued === word.length - 1) words.shift();
    } else {
      program.operands.push(word);
    }
  }
  if (scripted.includes(name) && !(readers[name].includes("e") && program.options.includes("e"))) program.operands.shift();
  return program;
}

/** @param {Program} program */
const isReader = ({ name }) => Object.hasOwn(readers, name);

/** @param {Program} program */
const onlyFilters = (program) => filters.includes(program.name) || isReader(program) && program.operands.length === 0 && !recurses(program);

/** @param {Program} program */
const recurses = ({ name, options }) => name === "grep" && /r/i.test(options);

/** @param {Program} program */
const operandsOf = (program) => recurses(program) && program.operands.length === 0 ? ["."] : program.operands;

/** @param {Program} program */
const listsFiles = ({ name, options }) => name === "grep" ? /l/i.test(options) : listers.includes(name) && !options.includes("-exec");

/** @param {string} word */
const isExpanded = (word) => /[*?[{$`~<>(]/.test(word);

/** @type {(line: string, directory: string) => Provenance} */
export function provenanceOf(line, directory) {
  const programs = split(line).map(parse);
  while (programs[0]?.name === "cd") directory = resolve(directory, programs.shift()?.operands[0] ?? "$HOME");
  const sources = programs.filter((program) => !onlyFilters(program));
  const operands = sources.flatMap(operandsOf);
  const isDirectoryKnown = !isExpanded(directory) && !programs.some(({ name }) => /^\(?cd$/.test(name));
  /** @param {string} path */
  const locate = (path) => path.startsWith("/") || isDirectoryKnown ? resolve(directory, path) : "";

  const files = new Set(operands.map(locate));
  const readsNamedFiles = sources.every((program) => isReader(program) && !recurses(program)) && !operands.some(isExpanded);
  /** @param {Program} program */
  const greps = (program) => program.name === "grep" ? !program.options.includes("h") : program.operands.includes("grep");
  return {
    onlyFile: readsNamedFiles && files.size === 1 ? [...files][0] : "",
    prefixesLines: sources.some(greps),
    showsContext: sources.some(({ options }) => /[ABC\d]/.test(options)),
    headsFiles: sources.some(({ name }) => name === "head" || name === "tail"),
    listsFiles: sources.length > 0 && sources.every(listsFiles),
    keepsLines: programs.slice(1).every((program) => passLinesOn.includes(program.name) && !program.options.includes("o")),
    operands,
    places: (operands.length > 0 ? operands : ["."]).map((path) => /[$`~]/.test(path) ? "" : locate(path)),
    locate,
  };
}
