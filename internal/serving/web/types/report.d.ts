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
