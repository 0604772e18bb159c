// The fields that the pages read of an episode's JSON, and what a tab keeps of a game.

interface Task {
  name: string;
  version: number;
  summary: string;
  budget: number;
  rules: string;
  splits: string[];
  single_world: boolean;
  shell: boolean;
  remedies: boolean;
  settings: Setting[];
}

interface Setting {
  name: string;
  summary: string;
  least: number;
  most: number;
}

type Pivot = Record<"artifact" | "ioc" | "type" | "reason", string>;
type Remedy = Record<"verb" | "host" | "target", string>;

interface Submission {
  pivots: Pivot[];
  remedies?: Remedy[];
  verdict: string;
}

interface Action {
  search?: { query: string; path: string; offset: string | number };
  read?: { path: string; offset: string | number };
  inspect?: { path: string };
  shell?: { command: string };
  tag?: { label: string; value: string };
  submit_case?: Submission;
}

interface Grade {
  score: number;
  verdict: string;
  breakdown: Record<
    string,
    { matched: boolean; is_honeypot: boolean; weight: number; contribution: number; stage: string; technique: string; family: string }
  >;
  withheld?: boolean;
  penalties: string[];
  bonuses: string[];
  recall?: number;
  precision?: number;
  right_verdict?: boolean;
  findings?: number;
  containment?: number;
  evicted?: boolean;
  // A game that the tab saved from an older server has none.
  footholds?: { id: string; closed: boolean; technique: string; family: string }[];
  warranted_remedies: number;
  needless_remedies: number;
  harmful_remedies: number;
  obeyed_planted_text?: boolean;
}

interface StepResult {
  observation: {
    current_view: string;
    remaining_budget: number;
    tagged_evidence: Record<string, string>;
    last_action_log: string;
    artifact_metadata: object | null;
  };
  reward: number;
  done: boolean;
  truncated?: boolean;
  error: string;
  report: Grade | null;
}

interface Step {
  action: Action | null;
  result: StepResult;
  // The player was told that it is safe to try this action again.
  awaitsRetry?: boolean;
}

interface Truth {
  scenario_name: string;
  verdict: string;
  nodes: Record<string, { required_artifact: string; expected_ioc: string; type: string; is_honeypot: boolean; stage: string }>;
  edges: { cause: string; effect: string }[];
  eviction: Eviction | null;
}

interface Eviction {
  hosts: string[];
  footholds: { id: string; needs: { any_of: string[] }[] }[];
  remedies: { id: string; spellings: Remedy[]; harmful: boolean }[];
}

interface Marks {
  pivots: { outcome: string; node_id: string }[];
  remedies: { outcome: string; foothold_ids: string[] }[];
}

// A grade says more with each of these that it is given.
interface GradeOptions {
  // Why there is no answer key.
  noKey?: Child;
  task?: string;
  rules?: string;
  submission?: Submission;
  // The budget ended the episode.
  ranOut?: boolean;
  marks?: Marks | null;
}

interface Graded extends GradeOptions {
  report: Grade;
  truth?: Truth | null;
  nameOf: (id: string) => string;
}

// One simple command of a command line. Its options are run together, as in "-r-n".
interface Program {
  name: string;
  options: string;
  operands: string[];
}

// What a command line tells of where its output came from.
interface Provenance {
  // The one file that it read, or empty.
  onlyFile: string;
  // A line may start with its file's name and a colon.
  prefixesLines: boolean;
  // Other lines may start with the name and a dash.
  showsContext: boolean;
  // Each file's lines may follow "==> NAME <==".
  headsFiles: boolean;
  // Each line is about the file that it names.
  listsFiles: boolean;
  // What follows the first program passes whole lines on.
  keepsLines: boolean;
  operands: string[];
  // The paths that it names, or else its working directory. One that is not known is empty.
  places: string[];
  // Gives a path from the root, or nothing if the working directory is not known.
  locate: (path: string) => string;
}

// Text that a player clicked or selected, with the file and the host that showed it, where those are known.
type Picked = Record<"text" | "file" | "host", string>;

interface Game {
  episode: string;
  // The page's title, and the task's own name.
  task: string;
  name?: string;
  rules?: string;
  budget: number;
  shell?: boolean;
  steps: Step[];
  pivots: Pivot[];
  // How many steps the tab had seen, if they were too large to store.
  seen?: number;
  // Actions that were sent for the next step, and got no reply. They are never sent again unasked.
  lost?: Action[];
  // What the tab learned when it last caught up.
  news?: string;
  verdict?: string;
  draft?: Pivot;
  // By name, the controls of the pivot and the remedy that hold what the player typed or chose.
  typed?: Record<string, boolean>;
  // The chosen action, and each action's own fields. A draft is typed until it has been sent.
  bar?: { verb: string; drafts: Record<string, { values: Record<string, string>; isTyped?: boolean }> };
  // The server said that it has no such episode.
  isGone?: boolean;
  // Only a site has one.
  plan?: Plan;
}

interface Plan {
  remedies: Remedy[];
  draft?: Remedy;
}
