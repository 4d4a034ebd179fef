// The trees behind flame graphs. A node finds its children only when asked, so the cost follows
// what is on screen: an inverted tree built in full can be far larger than the profile.

import type { FrameTree } from "./call-tree.ts";
import { type Costs, NONE, ROOT, walk } from "./tree.ts";

export interface FlameSource {
  readonly tree: FrameTree;
  readonly costs: Costs;
  /** Other costs over the same tree: the profile being compared with, or the time waited. */
  readonly otherCosts?: Costs | undefined;
}

export abstract class FlameNode {
  total = 0;
  /** The total of the source's `otherCosts`. */
  otherTotal = 0;
  readonly depth: number;
  readonly parent: FlameNode | undefined;
  /** NONE for the node that stands for everything. */
  readonly frame: number;
  /** Whether its children are its callers. */
  abstract readonly upwards: boolean;
  private sorted: FlameNode[] | undefined;

  constructor(parent: FlameNode | undefined, frame: number) {
    this.parent = parent;
    this.frame = frame;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** Heaviest first, and none without weight. */
  get children(): readonly FlameNode[] {
    this.sorted ??= this.findChildren()
      .filter((child) => child.total > 0)
      .sort((a, b) => b.total - a.total || a.frame - b.frame);
    return this.sorted;
  }

  /** The part of the total that no child accounts for. */
  get self(): number {
    return this.children.reduce((rest, child) => rest - child.total, this.total);
  }

  /** The nodes from the root down to this one. */
  get path(): FlameNode[] {
    const path: FlameNode[] = [];
    for (let node: FlameNode | undefined = this; node; node = node.parent) path.push(node);
    return path.reverse();
  }

  protected abstract findChildren(): FlameNode[];
}

/** Several nodes of the call tree as one; its children are what they call. */
class CalleeNode extends FlameNode {
  readonly upwards = false;
  private readonly source: FlameSource;
  private readonly members: number[] = [];

  constructor(source: FlameSource, parent: FlameNode | undefined, frame: number) {
    super(parent, frame);
    this.source = source;
  }

  add(member: number): void {
    this.members.push(member);
    this.total += this.source.costs.total[member];
    this.otherTotal += this.source.otherCosts?.total[member] ?? 0;
  }

  protected findChildren(): FlameNode[] {
    const { key, frame, firstChild, nextSibling } = this.source.tree;
    const children = new Map<number, CalleeNode>();
    for (const member of this.members) {
      for (let callee = firstChild[member]; callee !== NONE; callee = nextSibling[callee]) {
        let child = children.get(key[callee]);
        if (!child) {
          child = new CalleeNode(this.source, this, frame[callee]);
          children.set(key[callee], child);
        }
        child.add(callee);
      }
    }
    return [...children.values()];
  }
}

interface Climb {
  readonly tree: FrameTree;
  /** What each starting node weighs, in the source's costs and in its others. */
  readonly weight: Float64Array;
  readonly otherWeight: Float64Array | undefined;
}

/** A step on the way from some nodes of the call tree to its root; its children are callers. */
class CallerNode extends FlameNode {
  readonly upwards = true;
  private readonly climb: Climb;
  private starts: number[] = [];
  private nextSteps: number[] = [];

  constructor(climb: Climb, parent: FlameNode | undefined, frame: number) {
    super(parent, frame);
    this.climb = climb;
  }

  add(start: number, nextStep: number): void {
    this.total += this.climb.weight[start];
    this.otherTotal += this.climb.otherWeight?.[start] ?? 0;
    if (nextStep === ROOT) return;
    this.starts.push(start);
    this.nextSteps.push(nextStep);
  }

  protected findChildren(): FlameNode[] {
    const { key, frame, parent } = this.climb.tree;
    const children = new Map<number, CallerNode>();
    for (let i = 0; i < this.starts.length; i++) {
      const step = this.nextSteps[i];
      let child = children.get(key[step]);
      if (!child) {
        child = new CallerNode(this.climb, this, frame[step]);
        children.set(key[step], child);
      }
      child.add(this.starts[i], parent[step]);
    }
    this.starts = [];
    this.nextSteps = [];
    return [...children.values()];
  }
}

/** Everything, then the outermost functions, then what they call. */
export function topDown(source: FlameSource): FlameNode {
  const root = new CalleeNode(source, undefined, NONE);
  root.add(ROOT);
  return root;
}

/** Everything, then the functions in which the cost arose, then their callers. */
export function bottomUp({ tree, costs, otherCosts }: FlameSource): FlameNode {
  const climb = { tree, weight: costs.self, otherWeight: otherCosts?.self };
  const root = new CallerNode(climb, undefined, NONE);
  for (let node = ROOT; node < tree.size; node++) {
    if (costs.self[node] > 0 || otherCosts?.self[node]) root.add(node, node);
  }
  return root;
}

export interface Sandwich {
  readonly callers: FlameNode;
  readonly callees: FlameNode;
}

/** Both directions from the frames of one function. Recursion shows among the callees alone. */
export function sandwich(
  source: FlameSource,
  isOfIt: (frame: number) => boolean,
): Sandwich | undefined {
  const { tree, costs } = source;
  const outermost: number[] = [];
  walk(tree, (node) => {
    if (costs.total[node] === 0) return false;
    if (!isOfIt(tree.frame[node])) return true;
    outermost.push(node);
    return false;
  });
  if (outermost.length === 0) return undefined;
  const frame = tree.frame[outermost[0]];
  const climb = { tree, weight: costs.total, otherWeight: undefined };
  const callers = new CallerNode(climb, undefined, frame);
  const callees = new CalleeNode(source, undefined, frame);
  for (const node of outermost) {
    callers.add(node, tree.parent[node]);
    callees.add(node);
  }
  return { callers, callees };
}
