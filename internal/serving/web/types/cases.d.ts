// The fields that the pages read of the case service's JSON.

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
