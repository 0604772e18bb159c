// The fields that the pages read, of the services' JSON and of findings.json.

type Child = Node | string | number | false | null | undefined | Child[];
type Page = (signal: AbortSignal, ...parts: string[]) => Promise<Child>;

interface Health {
  cases_enabled: boolean;
  models_enabled: boolean;
}

interface Case {
  case_id: string;
  client_name: string;
  context: string;
  sources: { path: string; type: string }[];
  phase: string;
  problem: string;
  doing: string;
  verdict: string;
  attempts: number;
  report_attempt: number;
  iteration: number;
  findings_count: number;
  created_at: string;
  files: string[];
}

type CaseEvent = Record<"time" | "kind" | "agent" | "call_id" | "tool" | "text" | "detail" | "outcome", string>;
type TimelineRecord = Record<"datetime" | "timestamp_desc" | "message" | "parser" | "host" | "path" | "offset", string>;

interface Citation {
  host?: string;
  path: string;
  offset: number;
  length: number;
  sha256: string;
  quote: string;
  before?: string;
  after?: string;
  rendered_by?: string;
  tool_call_id: string;
}

interface Finding
  extends Record<"id" | "title" | "description" | "stage" | "technique" | "severity" | "confidence" | "agent" | "host", string> {
  rule?: string;
  audit_note?: string;
  time: string | null;
  requires_human_review: boolean;
  citations: Citation[];
}

interface Passage {
  text: string;
  findings: string[];
}

interface CaseResult {
  verdict: string;
  summary: string;
  partial?: string;
  findings: Finding[];
  chain: { finding: string; link: string }[];
  dropped: { finding: Finding; reason: string; trimmed_to?: string }[];
  answers: Record<string, { number: number; question: string; answer: string; detail: string; findings: string[] }>;
  indicators: { type: string; value: string; findings: string[]; intel?: { verdict: string; detail: string } }[];
  assumptions: string[];
  coverage: { path: string; status: string; records: number; detail?: string }[];
  models?: { narrative: Passage[]; profile: Passage[]; recommendations: Passage[] };
}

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
}

interface RunEpisode {
  position: number;
  task: string;
  index: number;
  seed?: string;
  steps: number;
  live: boolean;
  abandoned: boolean;
  score: number;
  error: string;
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

interface Comparison extends Record<"pairs" | "mean_a" | "mean_b" | "difference" | "better" | "worse", number> {
  task: string;
  ci95: number[];
}
