// What each thread did over time.

import type { Scope, Shapes } from "./analysis.ts";
import { formatValue } from "./format.ts";
import {
  findMetric,
  isOfHeap,
  type Metric,
  metricTitle,
  type Profile,
  type Thread,
  WAIT_REASON,
} from "./profile.ts";
import { NONE } from "./tree.ts";

/** A kind of activity. */
export interface Layer {
  readonly title: string;
  /** A variable of styles/theme.css. */
  readonly colour: string;
}

export interface Activity {
  readonly layers: readonly Layer[];
  /** For each layer, its weight in each time slot plus that of the layers before it. */
  readonly stacked: readonly Float32Array[];
  /** The weight that fills a slot. */
  readonly full: number;
  readonly unit: string;
}

export interface Process {
  readonly pid: number;
  readonly name: string;
  /** Indices into `Profile.threads`. */
  readonly threads: number[];
}

/** A series to draw, and for each set of labels the layer that it goes in, or -1. */
interface Feed {
  readonly series: number;
  readonly counts: boolean;
  readonly layerOfLabels: readonly number[];
}

interface Plan {
  readonly unit: string;
  readonly layers: Layer[];
  readonly feeds: Feed[];
}

const ON_CPU: Layer = { title: "On CPU", colour: "--busy" };
const OFF_CPU: Layer = { title: "Asleep", colour: "--waiting" };
const HEAP: Layer = { title: "Heap size", colour: "--heap" };
const WAITS = new Map<string | undefined, Layer>([
  ["cpu", { title: "Waiting for a CPU", colour: "--waiting-cpu" }],
  ["lock", { title: "Waiting for a lock", colour: "--waiting-lock" }],
  ["io", { title: "Waiting for I/O", colour: "--waiting-io" }],
]);
const TIME_METRICS = ["cpu", "wall", "off-cpu"];

function isTime({ name, unit }: Metric): boolean {
  return TIME_METRICS.includes(name) && unit === "nanoseconds";
}

function layersOfWaits(profile: Profile, offCpu: Metric): Map<number, Layer> {
  const used = new Set(profile.series[offCpu.series[0]].labels);
  const reasonOf = (set: number): string | undefined =>
    profile.labelSets[set].find(([key]) => key === WAIT_REASON)?.[1];
  return new Map([...used].map((set) => [set, WAITS.get(reasonOf(set)) ?? OFF_CPU]));
}

/** Time shows both on and off the CPU, whichever of them is the metric. */
function planOf(profile: Profile, metric: Metric, labelSets: Uint8Array | undefined): Plan {
  const feedsOf = (from: Metric | undefined, layerOf: (set: number) => number): Feed[] => {
    const layerOfLabels = profile.labelSets.map((_, set) =>
      labelSets?.[set] === 0 ? -1 : layerOf(set),
    );
    return from?.series.map((series) => ({ series, counts: from.counts, layerOfLabels })) ?? [];
  };
  const offCpu = isTime(metric) ? findMetric(profile, "off-cpu") : undefined;
  if (!offCpu) {
    const layers = [{ ...ON_CPU, title: metricTitle(metric) }];
    return { unit: metric.unit, layers, feeds: feedsOf(metric, () => 0) };
  }
  const waits = layersOfWaits(profile, offCpu);
  const seen = new Set(waits.values());
  const layers = [ON_CPU, ...[...WAITS.values(), OFF_CPU].filter((layer) => seen.has(layer))];
  const feeds = [
    ...feedsOf(findMetric(profile, "cpu"), () => 0),
    ...feedsOf(offCpu, (set) => layers.indexOf(waits.get(set) ?? OFF_CPU)),
  ];
  return { unit: metric.unit, layers, feeds };
}

/** Adds up, for each feed, the rows that `eachRow` visits and the filters keep. */
function stack(
  { profile, byFunction }: Shapes,
  { layers, feeds }: Plan,
  eachRow: (series: number, add: (row: number) => void) => void,
): Float32Array[] {
  const { nodeOfStack } = byFunction();
  const stacked = layers.map(() => new Float32Array(profile.slotCount));
  for (const { series, counts, layerOfLabels } of feeds) {
    const { stack: stackOfRow, labels, slot, span, count, weight } = profile.series[series];
    const value = counts ? count : weight;
    eachRow(series, (row) => {
      const layer = layerOfLabels[labels[row]];
      if (layer < 0 || nodeOfStack[stackOfRow[row]] === NONE) return;
      const slots = stacked[layer];
      for (let i = 0; i < span[row]; i++) slots[slot[row] + i] += value[row] / span[row];
    });
  }
  for (let layer = 1; layer < stacked.length; layer++) {
    for (const [slot, below] of stacked[layer - 1].entries()) stacked[layer][slot] += below;
  }
  return stacked;
}

function peak(slots: Float32Array): number {
  return slots.reduce((most, value) => Math.max(most, value), 0);
}

export function showsHeap(profile: Profile, metric: Metric): boolean {
  return profile.heap !== null && isOfHeap(metric);
}

/** The chosen threads together, or the heap's size for a metric of the heap. */
export function overview(
  shapes: Shapes,
  { metric, threads, labelSets }: Omit<Scope, "measured">,
): Activity & { readonly caption: string } {
  const { profile } = shapes;
  if (profile.heap && showsHeap(profile, metric)) {
    const levels = Float32Array.from(profile.heap);
    const caption = `Heap size, up to ${formatValue(peak(levels), "bytes")}`;
    return { layers: [HEAP], stacked: [levels], full: peak(levels), unit: "bytes", caption };
  }
  const plan = planOf(profile, metric, labelSets);
  const stacked = stack(shapes, plan, (series, add) => {
    const { thread } = profile.series[series];
    for (let row = 0; row < thread.length; row++) if (threads?.[thread[row]] !== 0) add(row);
  });
  // Idle threads would dwarf the busy ones, so waits show only when they are what is measured.
  const shown = metric.name === "cpu" ? 1 : stacked.length;
  const layers = plan.layers.slice(0, shown);
  const full = Math.max(peak(stacked[shown - 1]), isTime(metric) ? profile.slotNs : 0);
  return { layers, stacked, full, unit: plan.unit, caption: "" };
}

/** The rows of a series as a chain for each thread. */
interface Chains {
  readonly first: Int32Array;
  readonly next: Int32Array;
}

function chainByThread(thread: Int32Array, threadCount: number): Chains {
  const first = new Int32Array(threadCount).fill(-1);
  const next = new Int32Array(thread.length);
  for (let row = 0; row < thread.length; row++) {
    next[row] = first[thread[row]];
    first[thread[row]] = row;
  }
  return { first, next };
}

/** Works out a thread's track only when it comes into view: there may be many thousands. */
export class Timeline {
  readonly layers: readonly Layer[];
  /** What the metric adds up to in each thread. */
  readonly threadTotals: Float64Array;
  private readonly shapes: Shapes;
  private readonly plan: Plan;
  private readonly chains: Chains[] = [];
  /** Undefined when each track is scaled to its own peak. */
  private readonly full: number | undefined;

  constructor(shapes: Shapes, metric: Metric, labelSets: Uint8Array | undefined) {
    const { profile } = shapes;
    const { nodeOfStack } = shapes.byFunction();
    this.shapes = shapes;
    this.plan = planOf(profile, metric, labelSets);
    this.layers = this.plan.layers;
    this.full = isTime(metric) ? profile.slotNs : undefined;
    this.threadTotals = new Float64Array(profile.threads.length);
    for (const { series } of this.plan.feeds) {
      this.chains[series] = chainByThread(profile.series[series].thread, profile.threads.length);
    }
    for (const series of metric.series) {
      const { stack: stackOfRow, thread, labels, count, weight } = profile.series[series];
      const value = metric.counts ? count : weight;
      for (let row = 0; row < thread.length; row++) {
        if (labelSets?.[labels[row]] === 0 || nodeOfStack[stackOfRow[row]] === NONE) continue;
        this.threadTotals[thread[row]] += value[row];
      }
    }
  }

  ofThread(thread: number): Activity {
    const stacked = stack(this.shapes, this.plan, (series, add) => {
      const { first, next } = this.chains[series];
      for (let row = first[thread]; row >= 0; row = next[row]) add(row);
    });
    const full = this.full ?? peak(stacked[stacked.length - 1]);
    return { layers: this.layers, stacked, full, unit: this.plan.unit };
  }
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
  // The last label needs room after its tick.
  return Array.from(
    { length: Math.ceil((durationNs - rough / 2) / step) },
    (_, index) => index * step,
  );
}
