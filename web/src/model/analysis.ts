// The figures that all views share, each worked out when a view first needs it.

import {
  buildCallTree,
  type CallTree,
  type FrameTree,
  type Transforms,
  weighCallTree,
} from "./call-tree.ts";
import { bottomUp, type FlameSource } from "./flame-tree.ts";
import { type Interval, shareInterval } from "./interval.ts";
import { lazy } from "./lazy.ts";
import type { Measured, Metric, Profile, Stated } from "./profile.ts";
import type { SlotRange } from "./state.ts";
import { accumulate, type Costs, costsByGroup, linkTree, NONE, ROOT } from "./tree.ts";

const MAX_SLOT = 2 ** 30 - 1;

/** The trees that one set of transforms gives. They outlast changes of metric, time and threads. */
export interface Shapes {
  readonly profile: Profile;
  readonly transformed: boolean;
  readonly byFunction: () => CallTree;
  readonly byLine: () => CallTree;
  readonly stacks: () => FrameTree;
}

export function shapesOf(profile: Profile, transforms: Transforms): Shapes {
  const { focus, ignore, hide, collapse, hideInlined } = transforms;
  const { parent, frame } = profile.stacks;
  return {
    profile,
    transformed: hideInlined || [focus, ignore, hide, collapse].some((list) => list.length > 0),
    byFunction: lazy(() => buildCallTree(profile, transforms, false)),
    byLine: lazy(() => buildCallTree(profile, transforms, true)),
    stacks: lazy(() => ({ ...linkTree(parent), key: frame, frame })),
  };
}

export interface Scope {
  readonly metric: Metric;
  /** The metric itself, or its counterpart in the base profile. */
  readonly measured: Measured;
  /** A flag for each thread, and for each set of labels. Without them, all count. */
  readonly threads?: Uint8Array | undefined;
  readonly labelSets?: Uint8Array | undefined;
  readonly time?: SlotRange | undefined;
}

interface Sums {
  readonly stackWeights: Float64Array;
  readonly labelSetWeights: Float64Array;
  readonly samples: number;
}

function sumSamples(shapes: Shapes, { metric, measured, threads, labelSets, time }: Scope): Sums {
  const { nodeOfStack } = shapes.byFunction();
  const stackWeights = new Float64Array(nodeOfStack.length);
  const labelSetWeights = new Float64Array(shapes.profile.labelSets.length);
  const [from, to] = time && !metric.snapshot ? time : [0, MAX_SLOT];
  let samples = 0;
  for (const index of measured.series) {
    const { stack, thread, labels, slot, span, count, weight } = shapes.profile.series[index];
    const value = measured.counts ? count : weight;
    for (let row = 0; row < stack.length; row++) {
      const inside = Math.min(slot[row] + span[row], to) - Math.max(slot[row], from);
      if (inside <= 0 || nodeOfStack[stack[row]] === NONE) continue;
      if (threads?.[thread[row]] === 0 || labelSets?.[labels[row]] === 0) continue;
      const part = (value[row] / span[row]) * inside;
      stackWeights[stack[row]] += part;
      labelSetWeights[labels[row]] += part;
      samples += count[row];
    }
  }
  return { stackWeights, labelSetWeights, samples };
}

export class Analysis {
  readonly shapes: Shapes;
  readonly scope: Scope;
  readonly metric: Metric;
  readonly stackWeights: Float64Array;
  readonly labelSetWeights: Float64Array;
  readonly total: number;
  readonly samples: number;
  readonly byFunction: FlameSource;
  readonly byLine = lazy(() => this.weighLines());
  /** Kept, since finding its first row takes a pass over every stack. */
  readonly invertedByLine = lazy(() => bottomUp(this.byLine()));
  /** Indexed by function. */
  readonly functionCosts = lazy(() => this.sumByFunction());

  constructor(shapes: Shapes, scope: Scope) {
    const { stackWeights, labelSetWeights, samples } = sumSamples(shapes, scope);
    this.shapes = shapes;
    this.scope = scope;
    this.metric = scope.metric;
    this.stackWeights = stackWeights;
    this.samples = samples;
    this.labelSetWeights = labelSetWeights;
    this.byFunction = this.weigh(shapes.byFunction());
    this.total = this.byFunction.costs.total[ROOT];
  }

  /** Whether no filter is in force. */
  get whole(): boolean {
    const { threads, labelSets, time } = this.scope;
    return !(this.shapes.transformed || threads || labelSets || time);
  }

  /** Filters work on the stacks, so what a call graph states holds only without them. */
  get stated(): Stated | null {
    return this.whole ? this.scope.measured.stated : null;
  }

  /** Whether any cost lies in a function. */
  get hasFrames(): boolean {
    return this.total > this.byFunction.costs.self[ROOT];
  }

  share(value: number): number {
    return this.total > 0 ? value / this.total : 0;
  }

  /** The error bar of the share of `value`; none for an exact metric. */
  interval(value: number): Interval | undefined {
    const { grain } = this.scope.measured;
    if (grain === 0 || this.total === 0) return undefined;
    return shareInterval(this.share(value), this.total / grain);
  }

  /** The variance that the luck of sampling gives to `value`. */
  variance(value: number): number {
    return value * this.scope.measured.grain;
  }

  /** The functions that cost anything. */
  activeFunctions(): number[] {
    const active: number[] = [];
    this.functionCosts().total.forEach((total, func) => {
      if (total > 0) active.push(func);
    });
    return active;
  }

  private weigh(tree: CallTree): FlameSource {
    return { tree, costs: weighCallTree(tree, this.stackWeights) };
  }

  private weighLines(): FlameSource {
    if (this.shapes.transformed) return this.weigh(this.shapes.byLine());
    // The profile's own stacks are that tree already.
    const tree = this.shapes.stacks();
    return { tree, costs: accumulate(tree, this.stackWeights) };
  }

  private sumByFunction(): Costs {
    const { tree, costs } = this.byFunction;
    const count = this.shapes.profile.functions.length;
    const summed = costsByGroup(tree, costs, count, (node) => tree.key[node]);
    for (const [func, total] of this.stated?.totals ?? []) summed.total[func] = total;
    return summed;
  }
}
