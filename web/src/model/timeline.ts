// What each thread did over time.

import type { Metric, Profile, Thread } from "./profile.ts";

/** Weight in each time slot. */
export interface Activity {
  /** The metric itself, or time on a CPU when the metric is one of time. */
  readonly busy: Float32Array;
  /** Time off the CPU, where that was recorded. */
  readonly waiting: Float32Array | undefined;
}

export interface Process {
  readonly pid: number;
  readonly name: string;
  /** Indices into `Profile.threads`. */
  readonly threads: number[];
}

export interface Timeline {
  readonly threadCount: number;
  readonly slotCount: number;
  /** Each thread's slots in turn. */
  readonly all: Activity;
  /** What the metric adds up to in each thread. */
  readonly threadTotals: Float64Array;
  /** The weight that fills one thread's slot. */
  readonly full: number;
}

const TIME_METRICS = ["cpu", "wall", "off-cpu"];

/** Spreads a metric over rows of slots. `rowOf` gives a thread's row, or -1 to leave it out. */
function spread(
  profile: Profile,
  metric: Metric,
  rowCount: number,
  rowOf: (thread: number) => number,
): Float32Array {
  const slots = new Float32Array(rowCount * profile.slotCount);
  for (const index of metric.series) {
    const { thread, slot, span, count, weight } = profile.series[index];
    const value = metric.counts ? count : weight;
    for (let i = 0; i < thread.length; i++) {
      const row = rowOf(thread[i]);
      if (row < 0) continue;
      const start = row * profile.slotCount + slot[i];
      for (let at = start; at < start + span[i]; at++) slots[at] += value[i] / span[i];
    }
  }
  return slots;
}

function activityOf(
  profile: Profile,
  metric: Metric,
  rowCount: number,
  rowOf: (thread: number) => number,
): Activity {
  const named = (name: string): Metric | undefined =>
    profile.metrics.find((each) => each.name === name);
  const ofTime = TIME_METRICS.includes(metric.name);
  const busy = ofTime ? named("cpu") : metric;
  const waiting = ofTime ? named("off-cpu") : undefined;
  return {
    busy: busy
      ? spread(profile, busy, rowCount, rowOf)
      : new Float32Array(rowCount * profile.slotCount),
    waiting: waiting && spread(profile, waiting, rowCount, rowOf),
  };
}

/** The chosen threads together. */
export function overview(profile: Profile, metric: Metric, chosen?: Uint8Array): Activity {
  return activityOf(profile, metric, 1, (thread) => (chosen?.[thread] === 0 ? -1 : 0));
}

export function peak(slots: Float32Array): number {
  return slots.reduce((most, value) => Math.max(most, value), 0);
}

export function buildTimeline(profile: Profile, metric: Metric): Timeline {
  const threadCount = profile.threads.length;
  const all = activityOf(profile, metric, threadCount, (thread) => thread);
  const threadTotals = new Float64Array(threadCount);
  for (const index of metric.series) {
    const { thread, count, weight } = profile.series[index];
    const value = metric.counts ? count : weight;
    for (let row = 0; row < thread.length; row++) threadTotals[thread[row]] += value[row];
  }
  const full = TIME_METRICS.includes(metric.name) ? profile.slotNs : peak(all.busy);
  return { threadCount, slotCount: profile.slotCount, all, threadTotals, full };
}

export function threadActivity({ all, slotCount }: Timeline, thread: number): Activity {
  const range = [thread * slotCount, (thread + 1) * slotCount] as const;
  return { busy: all.busy.subarray(...range), waiting: all.waiting?.subarray(...range) };
}

/** Costliest process first, and within each the costliest thread. */
export function groupByProcess(threads: readonly Thread[], totals: Float64Array): Process[] {
  const processes = new Map<number, Process>();
  const costs = new Map<number, number>();
  const order = threads.map((_, index) => index).sort((a, b) => totals[b] - totals[a]);
  for (const index of order) {
    const { pid, process: name } = threads[index];
    const process = processes.get(pid) ?? { pid, name, threads: [] };
    process.threads.push(index);
    processes.set(pid, process);
    costs.set(pid, (costs.get(pid) ?? 0) + totals[index]);
  }
  return [...processes.values()].sort((a, b) => (costs.get(b.pid) ?? 0) - (costs.get(a.pid) ?? 0));
}

/** Round instants about `wanted` of which fit in `durationNs`. */
export function axisTicks(durationNs: number, wanted: number): number[] {
  const rough = durationNs / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.ceil(durationNs / step) }, (_, index) => index * step);
}
