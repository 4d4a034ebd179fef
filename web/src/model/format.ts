// Figures as people read them.

import type { Interval } from "./interval.ts";

type Scale = readonly (readonly [size: number, suffix: string])[];

const TIME: Scale = [
  [3600e9, "h"],
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const BYTES: Scale = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

const LARGE_COUNTS: Scale = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
];
/** From here on, all the digits of a count would not fit in a column. */
const LARGE_COUNT = 1e7;

function scaled(value: number, scale: Scale): string {
  const [size, suffix] = scale.find(([size]) => value >= size) ?? scale[scale.length - 1];
  const figure = value / size;
  const decimals = size === 1 || figure >= 99.95 ? 0 : figure >= 9.995 ? 1 : 2;
  return `${figure.toFixed(decimals)} ${suffix}`;
}

export function formatCount(value: number): string {
  return Math.round(value)
    .toFixed(0)
    .replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDuration(nanoseconds: number): string {
  return nanoseconds === 0 ? "0" : scaled(nanoseconds, TIME);
}

export function formatValue(value: number, unit: string): string {
  if (unit === "nanoseconds") return formatDuration(value);
  if (unit === "bytes") return scaled(value, BYTES);
  return value < LARGE_COUNT ? formatCount(value) : scaled(value, LARGE_COUNTS);
}

export function formatChange(change: number, unit: string): string {
  return change === 0 ? "0" : `${change > 0 ? "+" : "−"}${formatValue(Math.abs(change), unit)}`;
}

export function formatShare(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

export function formatInterval({ low, high }: Interval): string {
  return `${(low * 100).toFixed(1)} to ${(high * 100).toFixed(1)}%`;
}

/** How many times faster the whole would be if a part with this share took no time. */
export function formatSpeedup(share: number): string {
  if (share >= 1) return "–";
  const speedup = 1 / (1 - share);
  return speedup >= 100 ? ">100×" : `${speedup.toFixed(speedup < 10 ? 2 : 1)}×`;
}

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** How `after` compares with `before`, such as "+12.5%", "3.20×", "new" or "gone". */
export function formatGrowth(before: number, after: number): string {
  if (before === after) return "0%";
  if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
  if (after >= 2 * before) return `${(after / before).toFixed(after < 10 * before ? 2 : 0)}×`;
  return `${after > before ? "+" : "−"}${formatShare(Math.abs(after / before - 1))}`;
}

export const ELLIPSIS = "…";

/** Drops a leading C++ or Rust scope, folder of a Go package, or module before an offset. */
export function withoutOuterScope(name: string): string {
  return name.replace(/^…?(?:[\w<>]+::|[\w.-]+\/|[\w.+-]+(?=\+0x))(?=.)/, ELLIPSIS);
}

/** Drops scopes until the name is no longer than `length`, or has none left. */
export function shortenName(name: string, length: number): string {
  let text = name;
  while (text.length > length && withoutOuterScope(text) !== text) text = withoutOuterScope(text);
  return text;
}
