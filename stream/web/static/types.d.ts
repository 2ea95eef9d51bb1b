// What the routes answer. docs/web.md describes the fields.

interface Spectrogram {
  seconds: number;
  bands: number;
  levels: string;
}

interface Setup {
  model: string;
  labels: string[];
  alert_labels: string[];
  names: Record<string, string>;
  severities: Record<string, string>;
}

interface SoundOn {
  id: string;
  label: string;
  time: number;
  acknowledged: boolean;
}

interface Source {
  name: string;
  state: "opening" | "listening" | "silent" | "lost" | "paused";
  detail: string;
  seconds: number;
  level_db: number;
  clipping: boolean;
  dropped: number;
  votes: [string, number][];
  on: SoundOn[];
  pauses: { kind: "mute" | "privacy"; until: string | null }[];
  mel: (Spectrogram & { end: number }) | null;
}

/** What the live feed's lines and the history's events have in common. */
interface Sound {
  id: string;
  source: string;
  label: string;
  began: string | null;
  time: number;
  duration?: number | null;
  score: number;
  level_db: number;
}

interface StoredEvent extends Sound {
  state: "on" | "ended" | "unfinished";
  clip: string | null;
  why_no_clip: string | null;
  heard_as: string | null;
  kept: boolean;
}

interface EventPage {
  events: StoredEvent[];
  more: boolean;
}

interface Deletion {
  events: number;
  clips: number;
  spared: number;
  newest: number;
}

interface Gap {
  sources: string[];
  began: string;
  ended: string;
  ongoing: boolean;
  listed_at: string;
  count: number;
  seconds: number;
  reason: string;
  detail: string;
}

interface Timeline {
  edges: string[];
  counts: Record<string, number[]>;
  deaf: [number, number][];
  gaps: Gap[];
  labels: string[];
  sources: string[];
  unheard_seconds: Record<string, number>;
  warnings: string[];
}

interface Level {
  leq_db: number;
  max_db: number;
  l90_db: number;
  labels: string[];
}

interface LevelSeries {
  source: string;
  unit: string;
  levels: (Level | null)[];
}

interface Levels {
  edges: string[];
  series: LevelSeries[];
  left_out: number;
}

interface Correction {
  id: string;
  label: string;
  mistaken: string[];
  examples: number;
  made: string | null;
  events: StoredEvent[];
}

type Lesson =
  | { label: string; events: string[] }
  | { label: string; takes: { id: string; start: number; end: number }[] }
  | { undo: string };

interface Preview {
  id: string;
  label: string;
  undo: boolean;
  headline: string;
  failure: string | null;
  held_back: string[];
  weakened: string[];
  warnings: string[];
  changes: { event: StoredEvent; before: string[]; after: string[] }[];
  checked: number;
}

interface TunedLabel {
  label: string;
  watched: boolean;
  threshold: number | null;
  standard: number | null;
  dropped: number[];
  overruled_in: string[];
}

interface AlertRule {
  id: string;
  name: string;
  labels: string[];
  hours: string;
  days: string[];
  routes: string[];
  editable: boolean;
}

interface Tuning {
  labels: TunedLabel[];
  alerts: AlertRule[];
}

/**
 * One of the page's screens. It lives until `signal` is aborted. When the address's parameters
 * change, its `update` is called; if it has none, it is built again.
 */
type View = (
  params: URLSearchParams,
  signal: AbortSignal,
) => { element: HTMLElement; update?: (params: URLSearchParams) => void };
