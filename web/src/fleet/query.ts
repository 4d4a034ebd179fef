// What the user asks of the fleet, and its spelling in the page's URL, before the fragment.

import type { Parameters } from "./api.ts";

/** Seconds since 1970: from the first up to, but not including, the second. */
export type TimeRange = readonly [number, number];

export interface Side {
  readonly selector: string;
  /** What the chart shows, in the API's terms: "1h" and "now", or two times. */
  readonly from: string;
  readonly to: string;
  /** The part of that which was dragged over. */
  readonly picked?: TimeRange;
}

export interface Query {
  readonly current: Side;
  readonly base?: Side;
}

const DEFAULT_SIDE: Side = { selector: "", from: "1h", to: "now" };
const BASE = "base_";

function parseSide(params: URLSearchParams, prefix: string): Side {
  const get = (name: "selector" | "from" | "to"): string =>
    params.get(prefix + name) ?? DEFAULT_SIDE[name];
  const [start, end] = (params.get(`${prefix}picked`) ?? "").split("-").map(Number);
  const picked = end > start ? ([start, end] as const) : undefined;
  return { selector: get("selector"), from: get("from"), to: get("to"), picked };
}

export function parseQuery(search: string): Query {
  const params = new URLSearchParams(search);
  const compares = [...params.keys()].some((name) => name.startsWith(BASE));
  return { current: parseSide(params, ""), base: compares ? parseSide(params, BASE) : undefined };
}

function spellSide({ picked, ...rest }: Side, prefix: string): string[][] {
  const entries = Object.entries(picked ? { ...rest, picked: picked.join("-") } : rest);
  return entries.map(([name, value]) => [prefix + name, value]);
}

export function spellQuery({ current, base }: Query): string {
  const entries = [...spellSide(current, ""), ...(base ? spellSide(base, BASE) : [])];
  return new URLSearchParams(entries).toString();
}

/** The range whose samples count. */
export function rangeOf({ from, to, picked }: Side): { from: string; to: string } {
  return picked ? { from: String(picked[0]), to: String(picked[1]) } : { from, to };
}

export function profileParameters({ current, base }: Query): Parameters {
  const own = { format: "viewer", selector: current.selector, ...rangeOf(current) };
  if (!base) return own;
  const { from, to } = rangeOf(base);
  return { ...own, base_selector: base.selector || "{}", base_from: from, base_to: to };
}
