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
