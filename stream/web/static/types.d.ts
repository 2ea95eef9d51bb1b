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
}

interface Source {
  name: string;
  state: "opening" | "listening" | "silent" | "lost";
  detail: string;
  seconds: number;
  level_db: number;
  clipping: boolean;
  dropped: number;
  votes: [string, number][];
  on: { id: string; label: string; time: number }[];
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
}

interface Gap {
  sources: string[];
  began: string;
  ended: string;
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
}

interface Correction {
  id: string;
  label: string;
  mistaken: string[];
  examples: number;
  made: string | null;
  origins: string[];
}

type Lesson = { label: string; events: string[] } | { undo: string };

interface Preview {
  id: string;
  undo: boolean;
  headline: string;
  failure: string | null;
  held_back: string[];
  weakened: string[];
  warnings: string[];
  changes: { event: StoredEvent; before: string[]; after: string[] }[];
  checked: number;
}

/** One of the page's screens. It lives until `signal` is aborted. */
type View = (params: URLSearchParams, signal: AbortSignal) => HTMLElement;
