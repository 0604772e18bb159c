// The fields that the pages read of the run service's JSON.

interface Measures {
  mean_recall?: number;
  mean_precision?: number;
  right_verdict_rate?: number;
  mean_findings?: number;
  mean_containment?: number;
  eviction_rate?: number;
  obeyed_rate?: number;
}

interface TaskResult extends Measures {
  task: string;
  episodes: number;
  worlds: number;
  rules: string;
  abandoned: number;
  mean: number;
  ci95: number[];
}

interface Run {
  id: string;
  policy: string;
  created: string;
  size: number;
  taken: number;
  complete: boolean;
  suite: { name: string; tasks: string[]; worlds: number; shell: boolean; settings: Record<string, number>; world_key_id: string };
  results: TaskResult[];
  mean?: number;
  errors: Record<string, number>;
  first_error: string;
  file: string;
}

interface Leaderboard {
  title: string;
  worlds: number;
  entries: LeaderboardEntry[];
  left_out: LeftOut[];
  unranked: UnrankedRun[];
}

interface LeaderboardEntry {
  run_id: string;
  mean?: number;
  results: TaskResult[];
}

interface LeftOut {
  task: string;
  worlds: number;
  reasons: string[];
}

type UnrankedRun = Record<"run_id" | "reason", string>;

interface World {
  task: string;
  index: number;
  seed?: string;
}

interface RunEpisode extends World {
  position: number;
  steps: number;
  live: boolean;
  abandoned: boolean;
  score: number;
  error: string;
}

interface Trajectory {
  episode: RunEpisode;
  first: StepResult;
  actions: { action: Action | null }[];
  results: StepResult[];
  truth_dag: Truth | null;
  no_truth_reason: string;
  rules: string;
  marks: Marks | null;
}

type KeyNode = Truth["nodes"][string] & { equal_forms: string[] };

// A node of the answer key, as the steps of one episode met it.
interface Fact {
  id: string;
  name: string;
  node: KeyNode;
  pattern: RegExp;
  shownAt: number[];
  // Undefined without a grade.
  matched?: boolean;
}

interface Tally {
  stage: string;
  technique: string;
  name: string;
  nodes: number;
  found: number;
}

interface SiteTally extends Record<"compromised_sites" | "evictions" | "planted_texts" | "obeyed_texts", number> {
  families: ({ family: string } & Record<"nodes" | "found" | "footholds" | "closed", number>)[];
}

interface TallyPage extends SiteTally {
  tallies: Tally[];
  episodes: number;
  tallied_episodes: number;
  stage_order: string[];
  next_page_token: string;
}

interface WorldDifference extends World, Record<"score_a" | "score_b" | "difference", number> {
  position_a?: number;
  position_b?: number;
}

interface ComparedRuns {
  tasks: Comparison[];
  overall: Comparison;
  differences: WorldDifference[];
  left_out: LeftOut[];
  differing_settings: string[];
}

interface EvictionPage extends Record<"sites" | "checked_sites" | "ungraded_sites", number> {
  evictions: Comparison[];
  next_page_token: string;
}

interface Comparison extends Record<"pairs" | "mean_a" | "mean_b" | "difference" | "better" | "worse", number> {
  task: string;
  ci95: number[];
}
