// The fields that the pages read of an episode's JSON, and what a tab keeps of a game.

interface Task {
  name: string;
  version: number;
  summary: string;
  budget: number;
  splits: string[];
  shell: boolean;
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
  observation: { current_view: string; remaining_budget: number; tagged_evidence: Record<string, string> };
  reward: number;
  done: boolean;
  error: string;
  report: Grade | null;
}

interface Step {
  action: Action | null;
  result: StepResult;
}

interface Truth {
  verdict: string;
  nodes: Record<string, { required_artifact: string; expected_ioc: string; is_honeypot: boolean; stage: string }>;
  edges: { cause: string; effect: string }[];
  eviction: Eviction | null;
}

interface Eviction {
  footholds: { id: string; needs: { any_of: string[] }[] }[];
  remedies: { id: string; spellings: Remedy[]; harmful: boolean }[];
}

interface Game {
  episode: string;
  task: string;
  budget: number;
  shell?: boolean;
  steps: Step[];
  pivots: Pivot[];
  unanswered?: Action;
  verdict?: string;
  draft?: Pivot;
  // Only a site has one.
  plan?: Plan;
}

interface Plan {
  remedies: Remedy[];
  draft?: Remedy;
}
