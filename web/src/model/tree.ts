// Trees in flat arrays. They can hold millions of nodes and be tens of thousands deep, so nothing
// here allocates per node or recurses.

export const ROOT = 0;
export const NONE = -1;

/** Node 0 is the root, and every parent comes before its children. */
export interface Tree {
  readonly size: number;
  readonly parent: Int32Array;
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
}

/** What each node costs alone, and together with all below it. */
export interface Costs {
  readonly self: Float64Array;
  readonly total: Float64Array;
}

export function linkTree(parent: Int32Array): Tree {
  const size = parent.length;
  const firstChild = new Int32Array(size).fill(NONE);
  const nextSibling = new Int32Array(size).fill(NONE);
  for (let node = size - 1; node > ROOT; node--) {
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { size, parent, firstChild, nextSibling };
}

export function accumulate(tree: Tree, self: Float64Array): Costs {
  const { parent } = tree;
  const total = self.slice();
  for (let node = tree.size - 1; node > ROOT; node--) total[parent[node]] += total[node];
  return { self, total };
}

/**
 * Visits the nodes below the root depth first. When `enter` returns false, that node's children
 * are skipped and `leave` is not called for it.
 */
export function walk(
  tree: Tree,
  enter: (node: number) => boolean,
  leave: (node: number) => void = () => {},
): void {
  const { parent, firstChild, nextSibling } = tree;
  let node = firstChild[ROOT];
  while (node !== NONE) {
    if (enter(node)) {
      if (firstChild[node] !== NONE) {
        node = firstChild[node];
        continue;
      }
      leave(node);
    }
    while (nextSibling[node] === NONE) {
      node = parent[node];
      if (node === ROOT) return;
      leave(node);
    }
    node = nextSibling[node];
  }
}

/**
 * Costs by group, where `groupOf` gives a node's group or NONE. A group that recurs on a stack
 * counts once, so no total exceeds the root's.
 */
export function costsByGroup(
  tree: Tree,
  costs: Costs,
  groupCount: number,
  groupOf: (node: number) => number,
): Costs {
  const self = new Float64Array(groupCount);
  const total = new Float64Array(groupCount);
  const timesOnStack = new Int32Array(groupCount);
  const enter = (node: number): boolean => {
    if (costs.total[node] === 0) return false;
    const group = groupOf(node);
    if (group === NONE) return true;
    self[group] += costs.self[node];
    if (timesOnStack[group]++ === 0) total[group] += costs.total[node];
    return true;
  };
  walk(tree, enter, (node) => {
    const group = groupOf(node);
    if (group !== NONE) timesOnStack[group]--;
  });
  return { self, total };
}
