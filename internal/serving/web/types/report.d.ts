// The fields that the pages read of findings.json.

interface Citation {
  host?: string;
  path: string;
  offset: number;
  length: number;
  line?: number;
  sha256: string;
  quote: string;
  before?: string;
  after?: string;
  rendered_by?: string;
  tool_call_id: string;
}

interface Finding
  extends Record<"id" | "title" | "description" | "stage" | "technique" | "severity" | "confidence" | "agent" | "host", string> {
  /** The findings of an older report have none, so they cannot be dismissed. */
  fingerprint?: string;
  rule?: string;
  audit_note?: string;
  severity_reason?: string;
  hallucination_risk: string;
  sigma?: { author: string };
  iocs: { type: string; value: string }[];
  time: string | null;
  requires_human_review: boolean;
  citations: Citation[];
}

interface Passage {
  text: string;
  findings: string[];
}

/** A finding as it would have been reported without the known-good file. It has no id. */
interface Suppressed {
  finding: Finding;
  lowered_to?: string;
}

/** An entry of the known-good file. For the kind "dismissal", the value is a finding's fingerprint. */
interface KnownEntry {
  kind: string;
  value: string;
  reason: string;
  matched: boolean;
  logins: number;
  set_aside: Suppressed[];
}

/** Controls that the page of a case adds to its report. */
interface ReportTools {
  /** Shown inside each finding, once it is opened. */
  findingTools?: (finding: Finding) => Child;
  /** Shown on each entry of the known-good file, of any kind, whether or not it matched. */
  dismissedTools?: (entry: KnownEntry) => Child;
  /** Takes the reader to the field that sets the case's time zone or year. */
  changeTimes?: (field: "zone" | "year") => void;
  /** Shows a text unless the page already has it above the report. */
  unlessAbove?: (text: string) => Child;
}

interface CaseHost {
  name: string;
  system?: string;
  zone: string;
  files: number;
  verdict: string;
  sensor?: boolean;
  settings_of?: string;
  addresses?: string[];
  taken_at?: string;
  taken_from?: string;
  note?: string;
}

/** A hop, or the way in from outside the case. */
interface Move {
  from: string;
  to: string;
  time: string | null;
  account?: string;
  /** Set by the page, if the first host's own records show no intruder. */
  unproven?: boolean;
}

interface Hop extends Move {
  finding: string;
}

/** A move, with the lines of the drawing's grid at which its arrow starts and ends. */
interface HopArrow {
  from: string;
  to: string;
  start: number;
  end: number;
  unproven?: boolean;
}

interface Recommendation extends Record<"action" | "host" | "target" | "target_type" | "reason", string> {
  phase?: string;
  verb?: string;
  file?: string;
  findings: string[];
}

interface Answer extends Record<"question" | "answer" | "confidence" | "detail", string> {
  number: number;
  findings: string[];
}

interface FileCoverage {
  host?: string;
  path: string;
  status: string;
  records: number;
  skipped: number;
  gaps?: string[];
  detail?: string;
}

interface SigmaRule extends Record<"title" | "author" | "level" | "file" | "status", string> {
  detail?: string;
  records: number;
  matches: number;
}

interface CaseModels extends Record<"narrative" | "profile" | "recommendations", Passage[]> {
  model: string;
  auditor_model: string;
  iterations: number;
  usage: { agent: string; replies: number; input_tokens: number; output_tokens: number }[];
  answers?: Record<string, Passage>;
}

/** A field is optional if a case may not have it, or if an older version did not write it. */
interface CaseResult {
  verdict: string;
  summary: string;
  context?: string;
  partial?: string;
  evidence_changes?: string;
  secrets_shown: boolean;
  hosts: CaseHost[];
  hops?: Hop[];
  unproven_hops?: Hop[];
  findings: Finding[];
  chain: { finding: string; link: string }[];
  recommendations?: Recommendation[];
  dropped: { finding: Finding; reason: string; trimmed_to?: string }[];
  answers: Record<string, Answer>;
  indicators: { type: string; value: string; findings: string[]; intel?: { verdict: string; detail: string; sources: string[] } }[];
  assumptions: string[];
  coverage: FileCoverage[];
  known?: { verdict_without: string; hosts_without: CaseHost[]; entries: KnownEntry[]; indirect: Suppressed[] };
  sigma?: { ran: number; matched: number; not_run: number; rules: SigmaRule[] };
  models?: CaseModels;
}

/** The findings of a report as they are drawn, by their ids. */
interface FindingList {
  element: HTMLElement;
  get(id: string): Finding | undefined;
  hostsOf(ids: string[]): string[];
  /** Opens a finding, and scrolls to it. */
  reveal(id: string): void;
  link(id: string, label?: string): Child;
  links(ids: string[]): Child;
}

/** What each section of a report is drawn from. */
interface ReportView {
  result: CaseResult;
  findings: FindingList;
  severalHosts: boolean;
  tools: ReportTools;
}
