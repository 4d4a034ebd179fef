// The call graph among the functions that matter most.

import type { Analysis } from "./analysis.ts";
import { NONE, ROOT, walk } from "./tree.ts";

export interface Call {
  readonly caller: number;
  readonly callee: number;
  weight: number;
  /** How often it was made in the whole recording; 0 when that was not counted. */
  count: number;
  /** Every such call passed through a function that was left out. */
  indirect: boolean;
}

export interface CallGraph {
  readonly functions: readonly number[];
  readonly calls: readonly Call[];
  /** How many functions there were to choose from. */
  readonly outOf: number;
}

/** What a function that only passes its cost on to one callee is worth, against one that ends it. */
const PASSING_WORTH = 0.02;
const OWN_BONUS = 2;
const MIN_CALL_SHARE = 0.005;
const MAX_CALLS_PER_FUNCTION = 2;

/** For each function, the cost that ends in it or that leaves it by other than its main way. */
function partingCosts(analysis: Analysis): Float64Array {
  const { tree, costs } = analysis.byFunction;
  const heaviestChild = new Float64Array(tree.size);
  const parting = new Float64Array(analysis.shapes.profile.functions.length);
  for (let node = tree.size - 1; node > ROOT; node--) {
    const parent = tree.parent[node];
    heaviestChild[parent] = Math.max(heaviestChild[parent], costs.total[node]);
    parting[tree.key[node]] += costs.total[node] - heaviestChild[node];
  }
  return parting;
}

/** Where cost ends or parts matters most. Ranked by total, the wrappers of main would fill it. */
function chooseFunctions(analysis: Analysis, active: number[], size: number): number[] {
  const { total } = analysis.functionCosts();
  const { functions } = analysis.shapes.profile;
  const parting = partingCosts(analysis);
  const rank = (func: number): number => {
    const worth = functions[func].name === "main" ? 1 : PASSING_WORTH;
    const own = functions[func].origin === "own" ? OWN_BONUS : 1;
    return own * (Math.min(parting[func], total[func]) + worth * total[func]);
  };
  const chosen = active.sort((a, b) => rank(b) - rank(a)).slice(0, size);
  // Outermost first, which lets the layout cut each cycle at the call that goes back up.
  return chosen.sort((a, b) => total[b] - total[a]);
}

/** Joins each chosen function to the nearest chosen one above it, counting once per stack. */
function sumCalls(analysis: Analysis, functions: readonly number[]): Call[] {
  const { tree, costs } = analysis.byFunction;
  const place = new Int32Array(analysis.shapes.profile.functions.length).fill(NONE);
  for (const [index, func] of functions.entries()) place[func] = index;
  const calls = new Map<number, Call>();
  const timesOnStack = new Int32Array(functions.length ** 2);
  const above: number[] = [];
  const pairEndingAt = (node: number): number =>
    place[tree.key[above[above.length - 1]]] * functions.length + place[tree.key[node]];

  const addCall = (from: number, node: number): void => {
    const pair = pairEndingAt(node);
    const caller = tree.key[from];
    const call = calls.get(pair) ?? {
      caller,
      callee: tree.key[node],
      weight: 0,
      count: 0,
      indirect: true,
    };
    calls.set(pair, call);
    if (timesOnStack[pair]++ === 0) call.weight += costs.total[node];
    if (tree.parent[node] === from) call.indirect = false;
  };
  const enter = (node: number): boolean => {
    if (costs.total[node] === 0) return false;
    if (place[tree.key[node]] === NONE) return true;
    if (above.length > 0) addCall(above[above.length - 1], node);
    above.push(node);
    return true;
  };
  walk(tree, enter, (node) => {
    if (place[tree.key[node]] === NONE) return;
    above.pop();
    if (above.length > 0) timesOnStack[pairEndingAt(node)]--;
  });
  return [...calls.values()];
}

/** Adds what the profile holds beside its stacks: counts of calls, and costs that it states. */
function addArcs(calls: readonly Call[], analysis: Analysis): void {
  const byEnds = new Map(calls.map((call) => [`${call.caller} ${call.callee}`, call]));
  for (const [caller, callee, count] of analysis.shapes.profile.arcs) {
    const call = byEnds.get(`${caller} ${callee}`);
    if (call) call.count += count;
  }
  for (const [caller, callee, cost] of analysis.stated?.calls ?? []) {
    const call = byEnds.get(`${caller} ${callee}`);
    if (call && !call.indirect) call.weight = cost;
  }
}

/** Drops the light calls, but never the heaviest into a function: nothing is left floating. */
function pruneCalls(calls: Call[], minWeight: number, maxCount: number): Call[] {
  const reached = new Set<number>();
  calls.sort((a, b) => b.weight - a.weight);
  return calls.filter(({ caller, callee, weight }, rank) => {
    const first = caller !== callee && !reached.has(callee);
    if (first) reached.add(callee);
    return first || (weight >= minWeight && rank < maxCount);
  });
}

/** The graph of `size` functions, and `wanted` too unless that is NONE. */
export function buildCallGraph(analysis: Analysis, size: number, wanted: number): CallGraph {
  const active = analysis.activeFunctions();
  const functions = chooseFunctions(analysis, active, size);
  if (active.includes(wanted) && !functions.includes(wanted)) functions.push(wanted);
  const calls = pruneCalls(
    sumCalls(analysis, functions),
    analysis.total * MIN_CALL_SHARE,
    functions.length * MAX_CALLS_PER_FUNCTION,
  );
  addArcs(calls, analysis);
  return { functions, calls, outOf: active.length };
}
