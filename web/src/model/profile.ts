// A profile as the viewer holds it. src/report/html_payload.c writes what payload.ts reads into it.

export type Origin = "own" | "library" | "kernel" | "marker";

export interface Func {
  readonly name: string;
  readonly fullName: string;
  /** The file name of its executable or library. */
  readonly module: string;
  readonly origin: Origin;
  /** Null when calls were not counted. */
  readonly calls: number | null;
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

/** Columns with the samples of one stored metric, summed by stack, thread and time slot. */
export interface Series {
  readonly stack: Int32Array;
  readonly thread: Int32Array;
  readonly slot: Int32Array;
  /** How many slots the weight is spread over: more than one only for a long wait. */
  readonly span: Int32Array;
  readonly count: Float64Array;
  readonly weight: Float64Array;
}

/** A line of the list of where to look. */
export interface Lead {
  readonly func: number;
  readonly share: number;
  readonly text: string;
}

/** One profile's figures for a metric. */
export interface Measured {
  /** The indices of the series that add up to it. */
  readonly series: readonly number[];
  /** What a sample is worth for error bars: less than 1 when their weights differ. */
  readonly sampleWorth: number;
}

export interface Metric extends Measured {
  readonly name: string;
  readonly unit: string;
  /** Counted, not sampled: it has no error bars. */
  readonly exact: boolean;
  /** A state, not a flow: a time range does not apply to it. */
  readonly snapshot: boolean;
  /** Its value is the series' count, not its weight. */
  readonly counts: boolean;
  readonly base: Measured | null;
  readonly leads: readonly Lead[];
  /** When stacks are estimated: the true total of each function. */
  readonly exactTotals: readonly number[] | null;
  /** When stacks are estimated: the true cost of each call. */
  readonly exactCalls: readonly (readonly [caller: number, callee: number, cost: number])[] | null;
}

export interface Thread {
  readonly pid: number;
  readonly tid: number;
  readonly name: string;
  readonly process: string;
}

export interface SourceFile {
  readonly path: string;
  /** The lines that the profile kept, in order. */
  readonly lines: readonly (readonly [line: number, text: string])[];
}

export type Fact = readonly [label: string, value: string];

/** The part of a payload that travels as JSON and is used as it comes. */
export interface Description {
  readonly title: string;
  readonly facts: readonly Fact[];
  readonly accounting: readonly Fact[];
  readonly warnings: readonly string[];
  /** The first is the default. */
  readonly metrics: readonly Metric[];
  readonly threads: readonly Thread[];
  readonly files: readonly SourceFile[];
  readonly slotNs: number;
  /** 0 when the samples have no times. */
  readonly slotCount: number;
  /** The source held a call graph, from which the stacks were estimated. */
  readonly stacksEstimated: boolean;
}

export interface Profile extends Description {
  readonly functions: readonly Func[];
  readonly frames: Frames;
  readonly stacks: Stacks;
  readonly series: readonly Series[];
}

const METRIC_TITLES = new Map([
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
  ["off-cpu", "Off-CPU time"],
  ["samples", "Samples"],
  ["allocated", "Allocated bytes"],
  ["allocations", "Allocations"],
  ["peak", "Heap at its peak"],
  ["leaked", "Leaked bytes"],
]);

export function metricTitle(metric: Metric): string {
  return METRIC_TITLES.get(metric.name) ?? metric.name;
}

export function frameFunction(profile: Profile, frame: number): Func {
  return profile.functions[profile.frames.func[frame]];
}

/** Whether any stack has a caller. */
export function hasCallers(profile: Profile): boolean {
  return profile.stacks.parent.some((parent) => parent > 0);
}
