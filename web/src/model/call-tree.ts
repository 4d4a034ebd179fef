// Merges the profile's stacks into the tree that the views show, applying the user's filters.

import type { Profile } from "./profile.ts";
import { accumulate, type Costs, NONE, ROOT, type Tree } from "./tree.ts";
import { TreeBuilder } from "./tree-builder.ts";

/** Each list holds function indices. */
export interface Transforms {
  /** Keep the stacks that pass through all of these, cut off above the last one reached. */
  readonly focus: readonly number[];
  /** Drop the stacks that pass through any of these. */
  readonly ignore: readonly number[];
  /** Take these out of every stack; their own cost goes to their callers. */
  readonly hide: readonly number[];
  /** Fold the calls that these make to themselves, directly or not, into the outermost. */
  readonly collapse: readonly number[];
  readonly hideInlined: boolean;
}

export interface FrameTree extends Tree {
  /** What sets a node apart from its siblings: its function, or its frame when by line. */
  readonly key: Int32Array;
  /** One of the frames that were merged into each node. */
  readonly frame: Int32Array;
}

export interface CallTree extends FrameTree {
  /** The node that each of the profile's stacks ends in, or NONE if the stack is filtered out. */
  readonly nodeOfStack: Int32Array;
}

const IGNORED = 1;
const HIDDEN = 2;
const COLLAPSED = 4;

function markFunctions(profile: Profile, transforms: Transforms): Uint8Array {
  const marks = new Uint8Array(profile.functions.length);
  for (const index of transforms.ignore) marks[index] |= IGNORED;
  for (const index of transforms.hide) marks[index] |= HIDDEN;
  for (const index of transforms.collapse) marks[index] |= COLLAPSED;
  return marks;
}

/** For each stack, 1 if it has passed through every focused function. */
function reachedFocus(profile: Profile, focus: readonly number[]): Uint8Array {
  const { parent, frame } = profile.stacks;
  const reached = new Uint8Array(parent.length).fill(1);
  for (const focused of focus) {
    const through = new Uint8Array(parent.length);
    reached[ROOT] = 0;
    for (let stack = 1; stack < parent.length; stack++) {
      through[stack] = profile.frames.func[frame[stack]] === focused ? 1 : through[parent[stack]];
      reached[stack] &= through[stack];
    }
  }
  return reached;
}

/** Remembers, for each node, the collapsed functions above it and their outermost nodes. */
class RecursionAnchors {
  private readonly above: (ReadonlyMap<number, number> | undefined)[] = [undefined];

  find(parent: number, func: number): number | undefined {
    return this.above[parent]?.get(func);
  }

  add(node: number, parent: number, collapsedFunc: number): void {
    const inherited = this.above[parent];
    this.above[node] =
      collapsedFunc === NONE ? inherited : new Map(inherited).set(collapsedFunc, node);
  }
}

export function buildCallTree(profile: Profile, transforms: Transforms, byLine: boolean): CallTree {
  const { stacks, frames } = profile;
  const count = stacks.parent.length;
  const marks = markFunctions(profile, transforms);
  const reached = reachedFocus(profile, transforms.focus);
  const anchors = transforms.collapse.length > 0 ? new RecursionAnchors() : undefined;
  const builder = new TreeBuilder(count);
  const frameOfNode = new Int32Array(count);
  const nodeOfStack = new Int32Array(count);

  const descend = (parent: number, frame: number): number => {
    const func = frames.func[frame];
    if (marks[func] & HIDDEN || (transforms.hideInlined && frames.inlined[frame])) return parent;
    const outermost = anchors?.find(parent, func);
    if (outermost !== undefined) return outermost;
    const next = builder.size;
    const node = builder.child(parent, byLine ? frame : func);
    if (node === next) {
      frameOfNode[node] = frame;
      anchors?.add(node, parent, marks[func] & COLLAPSED ? func : NONE);
    }
    return node;
  };

  for (let stack = 1; stack < count; stack++) {
    const parent = nodeOfStack[stacks.parent[stack]];
    const frame = stacks.frame[stack];
    if (parent === NONE || marks[frames.func[frame]] & IGNORED) nodeOfStack[stack] = NONE;
    else if (reached[stack]) nodeOfStack[stack] = descend(parent, frame);
  }
  for (let stack = 0; stack < count; stack++) if (!reached[stack]) nodeOfStack[stack] = NONE;
  const { size, parent, key, firstChild, nextSibling } = builder;
  return { size, parent, key, firstChild, nextSibling, frame: frameOfNode, nodeOfStack };
}

/** Spreads the weight of each stack over `tree`. */
export function weighCallTree(tree: CallTree, stackWeights: Float64Array): Costs {
  const { nodeOfStack } = tree;
  const self = new Float64Array(tree.size);
  for (let stack = 0; stack < stackWeights.length; stack++) {
    if (nodeOfStack[stack] !== NONE) self[nodeOfStack[stack]] += stackWeights[stack];
  }
  return accumulate(tree, self);
}
