// What the user has chosen, and its spelling in the fragment of the page's URL. Functions are
// named by their tokens, so a link still works on another recording of the same program.

export const VIEWS = ["summary", "flame", "table", "graph", "source", "timeline", "diff"] as const;
export type View = (typeof VIEWS)[number];

/** From the first time slot up to, but not including, the second. */
export type SlotRange = readonly [number, number];

export interface ViewState {
  /** Empty for the view that suits the profile. Likewise `metric`, `theme` and `sort`. */
  readonly view: View | "";
  readonly metric: string;
  readonly theme: string;
  /** A column's name, after a minus sign if its usual order is reversed. */
  readonly sort: string;
  readonly search: string;
  readonly selected: string;
  /** The chosen line of the selected function, or 0 for its costliest. */
  readonly line: number;
  readonly graphSize: number;
  /** The path from the root to the frame that the flame graph is zoomed to. */
  readonly zoom: readonly string[];
  readonly focus: readonly string[];
  readonly ignore: readonly string[];
  readonly hide: readonly string[];
  readonly collapse: readonly string[];
  /** Labels that a sample must have, all of them. */
  readonly labels: readonly string[];
  readonly inverted: boolean;
  readonly flipped: boolean;
  readonly byLine: boolean;
  readonly byName: boolean;
  readonly hideInlined: boolean;
  /** Whether the diff takes its widths from the base profile. */
  readonly baseWidths: boolean;
  /** The indices of the chosen threads as ranges, such as "0-3.7"; empty for all. */
  readonly threads: string;
  /** A SlotRange, such as "10-25"; empty for all the time. */
  readonly time: string;
}

export const DEFAULT_STATE: ViewState = {
  view: "",
  metric: "",
  theme: "",
  sort: "",
  search: "",
  selected: "",
  line: 0,
  graphSize: 16,
  zoom: [],
  focus: [],
  ignore: [],
  hide: [],
  collapse: [],
  labels: [],
  inverted: false,
  flipped: false,
  byLine: false,
  byName: false,
  hideInlined: false,
  baseWidths: false,
  threads: "",
  time: "",
};

type Value = ViewState[keyof ViewState];
const MAX_REPEAT = 1_000_000;

/** Joins with dots, and writes a run as "token*count": deep recursion stays short. */
function spellList(tokens: readonly string[]): string {
  const parts: string[] = [];
  for (let start = 0, end = 0; start < tokens.length; start = end) {
    while (tokens[end] === tokens[start]) end++;
    parts.push(end - start > 1 ? `${tokens[start]}*${end - start}` : tokens[start]);
  }
  return parts.join(".");
}

function parseList(text: string): string[] {
  return text.split(".").flatMap((part) => {
    const [token, count = "1"] = part.split("*");
    return token ? new Array<string>(Math.min(parseCount(count), MAX_REPEAT)).fill(token) : [];
  });
}

function parseCount(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : 0;
}

function spell(value: Value): string {
  if (typeof value === "boolean") return value ? "1" : "";
  return typeof value === "object" ? spellList(value) : String(value);
}

function parse(text: string, like: Value): Value {
  if (typeof like === "boolean") return text === "1";
  if (typeof like === "number") return parseCount(text) || like;
  return typeof like === "object" ? parseList(text) : text;
}

export function spellState(state: ViewState): string {
  const params = new URLSearchParams();
  for (const name of Object.keys(DEFAULT_STATE) as (keyof ViewState)[]) {
    const text = spell(state[name]);
    if (text !== spell(DEFAULT_STATE[name])) params.set(name, text);
  }
  return params.toString();
}

/** Whatever is missing or makes no sense takes its default. */
export function parseState(fragment: string): ViewState {
  const params = new URLSearchParams(fragment.replace(/^#/, ""));
  const entries = Object.entries(DEFAULT_STATE).map(([name, fallback]: [string, Value]) => {
    const text = params.get(name);
    return [name, text === null ? fallback : parse(text, fallback)];
  });
  const state = Object.fromEntries(entries) as ViewState;
  return { ...state, view: VIEWS.find((view) => view === state.view) ?? "" };
}

export function parseRange(text: string): SlotRange | undefined {
  const [from, to] = text.split("-").map(parseCount);
  return to > from ? [from, to] : undefined;
}

/** A flag for each of `count` threads, or undefined when all are chosen. */
export function parseThreads(text: string, count: number): Uint8Array | undefined {
  if (text === "") return undefined;
  const chosen = new Uint8Array(count);
  for (const [, first, last = first] of text.matchAll(/(\d+)(?:-(\d+))?/g)) {
    chosen.fill(1, Number(first), Number(last) + 1);
  }
  return chosen;
}

export function spellThreads(chosen: Uint8Array): string {
  if (chosen.every(Boolean)) return "";
  const ranges: string[] = [];
  for (let first = chosen.indexOf(1), end = 0; first >= 0; first = chosen.indexOf(1, end)) {
    for (end = first; chosen[end]; ) end++;
    ranges.push(end - first > 1 ? `${first}-${end - 1}` : `${first}`);
  }
  return ranges.join(".") || "none";
}
