// A profile as the viewer holds it. payload.ts reads it from what src/report/html.c writes.

export type Origin = "own" | "library" | "kernel" | "marker" | "wait";

export interface Func {
  readonly name: string;
  readonly fullName: string;
  /** The file name of its executable or library. */
  readonly module: string;
  readonly origin: Origin;
  /** How many earlier functions have the same name and module. */
  readonly namesakes: number;
  /** 0 when its calls were not counted. */
  readonly calls: number;
}

/** Columns with an entry for each distinct line of a function. */
export interface Frames {
  readonly func: Int32Array;
  /** An index into `Profile.files`. */
  readonly file: Int32Array;
  /** 0 when not known. */
  readonly line: Int32Array;
  readonly inlined: Int32Array;
}

/** Columns with an entry for each stack. Stack 0 is empty, and parents come first. */
export interface Stacks {
  readonly parent: Int32Array;
  readonly frame: Int32Array;
}

/** Columns with the samples of one stored metric, summed by stack, thread, labels and time slot. */
export interface Series {
  readonly stack: Int32Array;
  readonly thread: Int32Array;
  /** An index into `Profile.labelSets`. */
  readonly labels: Int32Array;
  readonly slot: Int32Array;
  /** How many slots the weight is spread over: more than one only for a long wait. */
  readonly span: Int32Array;
  readonly count: Float64Array;
  readonly weight: Float64Array;
}

/** An entry of the list of where to look: a costly line of the user's own code. */
export interface Lead {
  readonly func: number;
  readonly share: number;
  readonly file: string;
  /** 0 when not known. */
  readonly line: number;
  readonly source: string;
  /** The library function that takes most of its cost. */
  readonly library: number | null;
  /** Outermost first. */
  readonly callers: readonly number[];
}

/** The costs that a call graph states, which the stacks estimated from it only come near. */
export interface Stated {
  readonly totals: readonly (readonly [func: number, total: number])[];
  readonly calls: readonly (readonly [caller: number, callee: number, cost: number])[];
}

/** One profile's figures for a metric. */
export interface Measured {
  /** The indices of the series that add up to it. */
  readonly series: readonly number[];
  /** How much of it one sample leaves to chance; 0 when it is counted, not sampled. */
  readonly grain: number;
  /** Its value is the series' count, not its weight. */
  readonly counts: boolean;
  readonly stated: Stated | null;
}

export interface Metric extends Measured {
  readonly name: string;
  readonly unit: string;
  /** Counted, not sampled: it has no error bars. */
  readonly exact: boolean;
  /** A state, not a flow: a time range does not apply to it. */
  readonly snapshot: boolean;
  /** Whether removing a share of it would make the program faster by as much. */
  readonly hasSpeedup: boolean;
  /** Of the whole profile. */
  readonly total: number;
  readonly base: Measured | null;
  readonly leads: readonly Lead[];
  readonly warnings: readonly string[];
}

export interface Thread {
  readonly pid: number;
  readonly tid: number;
  readonly name: string;
  readonly process: string;
}

export interface SourceFile {
  readonly path: string;
  /** The lines that the profile kept. */
  readonly lines: readonly (readonly [line: number, text: string])[];
}

export type Fact = readonly [label: string, value: string];
export type Label = readonly [key: string, value: string];

/** Counted calls. The caller is -1 when it is not known. */
export type Arc = readonly [caller: number, callee: number, calls: number];

/** The part of a payload that travels as JSON and is used as it comes. */
export interface Description {
  readonly title: string;
  readonly facts: readonly Fact[];
  /** Null when there is no profile to compare with. */
  readonly baseFacts: readonly Fact[] | null;
  readonly accounting: readonly Fact[];
  /** The first is the default. */
  readonly metrics: readonly Metric[];
  readonly threads: readonly Thread[];
  /** The first is empty. */
  readonly labelSets: readonly (readonly Label[])[];
  readonly arcs: readonly Arc[];
  readonly slotNs: number;
  /** 0 when the samples have no times. */
  readonly slotCount: number;
  /** The heap's size in each time slot, where that was recorded. */
  readonly heap: readonly number[] | null;
  /** The source held a call graph, from which the stacks were estimated. */
  readonly stacksEstimated: boolean;
}

export interface Profile extends Description {
  readonly functions: readonly Func[];
  readonly files: readonly SourceFile[];
  readonly frames: Frames;
  readonly stacks: Stacks;
  readonly series: readonly Series[];
}

/** The key of the label that says what a thread waited for. */
export const WAIT_REASON = "reason";

const METRIC_TITLES = new Map([
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
  ["off-cpu", "Off-CPU time"],
  ["samples", "Samples"],
  ["allocated", "Allocated bytes"],
  ["allocations", "Allocations"],
  ["churn", "Short-lived bytes"],
  ["peak", "Heap at its peak"],
  ["leaked", "Leaked bytes"],
]);

export function metricTitle(metric: Metric): string {
  return METRIC_TITLES.get(metric.name) ?? metric.name;
}

export function isOfHeap({ unit, name }: Metric): boolean {
  return unit === "bytes" || name === "allocations";
}

export function findMetric(profile: Profile, name: string): Metric | undefined {
  return profile.metrics.find((metric) => metric.name === name);
}

export function frameFunction(profile: Profile, frame: number): Func {
  return profile.functions[profile.frames.func[frame]];
}

/** Whether any stack has a caller. */
export function hasCallers(profile: Profile): boolean {
  return profile.stacks.parent.some((parent) => parent > 0);
}
