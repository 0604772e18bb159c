// The fields that the pages read of the case service's JSON.

interface Health {
  cases_enabled: boolean;
  models_enabled: boolean;
}

interface Case {
  case_id: string;
  client_name: string;
  sources: { path: string; type: string }[];
  phase: string;
  problem: string;
  doing: string;
  verdict: string;
  verdict_without_dismissals: string;
  evidence_changed: boolean;
  attempts: number;
  report_attempt: number;
  iteration: number;
  findings_count: number;
  created_at: string;
  files: string[];
  settings: CaseSettings;
  report_settings: CaseSettings | null;
  dismissals: CaseDismissal[];
  pending_dismissals: number;
  applying_dismissals: boolean;
}

interface CaseSettings {
  context: string;
  zone: string;
  year: number;
  rules_only: boolean;
}

type SettingName = keyof CaseSettings;
type SettingValue = CaseSettings[SettingName];

interface SettingEdit {
  value: SettingValue;
  /** What the case had when the edit began. */
  base: SettingValue;
}

interface SettingsPanel {
  element: HTMLElement;
  /** Tells whoever applies dismissals that the form's changes take no part. It is empty if there are none. */
  editsNote: HTMLElement;
  /** Sends the form's changes, and tells whether there were any. If they may not have been seen, it shows them and throws. */
  submitEdits(): boolean;
  /** Opens the form at one of its fields. */
  show(name: string): void;
}

interface CaseDismissal {
  fingerprint: string;
  title: string;
  reason: string;
  dismissed_at: string;
  state: "pending" | "applied" | "unmatched" | "restoring";
}

interface TimelinePage {
  records: TimelineRecord[];
  offset: number;
  total: number;
  truncated: boolean;
}

type CaseSession = import("../static/case_session.js").CaseSession;

type CaseEvent = Record<"time" | "kind" | "agent" | "call_id" | "tool" | "text" | "detail" | "outcome", string>;
type TimelineRecord = Record<"datetime" | "timestamp_desc" | "message" | "parser" | "host" | "evidence_host" | "path" | "offset", string>;
