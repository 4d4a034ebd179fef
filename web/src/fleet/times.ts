// Times of day as people read them, in the browser's own zone.

import type { TimeRange } from "./query.ts";

const HOUR = 3600;
const DAY = 24 * HOUR;
const TICK_STEPS = [1, 5, 10, 30, 60, 120, 300, 600, 1800, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY];

function formatDay(seconds: number): string {
  return new Date(seconds * 1000).toLocaleDateString("en", { month: "short", day: "numeric" });
}

function formatClock(seconds: number): string {
  return new Date(seconds * 1000).toTimeString().slice(0, seconds % 60 ? 8 : 5);
}

export function formatRange([from, to]: TimeRange): string {
  const day = formatDay(to) === formatDay(from) ? "" : `${formatDay(to)}, `;
  return `${formatDay(from)}, ${formatClock(from)} to ${day}${formatClock(to)}`;
}

/** About `count` round times in a range, or fewer, with their captions. */
export function ticksOf([from, to]: TimeRange, count: number): [time: number, caption: string][] {
  const least = (to - from) / count;
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const offset = new Date(from * 1000).getTimezoneOffset() * 60;
  const ticks: [number, string][] = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time < to; time += step) {
    ticks.push([time, (time - offset) % DAY ? formatClock(time) : formatDay(time + HOUR)]);
  }
  return ticks;
}
