// The fields that the pages read of findings.json.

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
  /** The findings of an older report have none, so they cannot be dismissed. */
  fingerprint?: string;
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

/** A finding as it would have been reported without the known-good file. It has no id. */
interface SetAside {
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
  set_aside: SetAside[];
}

/** Controls that the page of a case adds to its report. */
interface ReportTools {
  /** Shown inside each finding, once it is opened. */
  findingTools?: (finding: Finding) => Child;
  /** Shown on each entry of the known-good file, of any kind, whether or not it matched. */
  dismissedTools?: (entry: KnownEntry) => Child;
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
  known?: { verdict_without: string; entries: KnownEntry[]; indirect: SetAside[] };
  models?: { narrative: Passage[]; profile: Passage[]; recommendations: Passage[] };
}
