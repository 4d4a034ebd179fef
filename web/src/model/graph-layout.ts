// Places a call graph on a plane, with Dagre.

import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";
import type { Call, CallGraph } from "./call-graph.ts";

interface Position {
  readonly x: number;
  readonly y: number;
}

export interface Extent {
  readonly width: number;
  readonly height: number;
}

/** Its position is that of its centre. */
export interface PlacedFunction extends Position, Extent {
  readonly func: number;
}

export interface PlacedCall extends Call {
  /** An SVG path. */
  readonly path: string;
  readonly label: Position;
}

export interface GraphLayout extends Extent {
  readonly functions: readonly PlacedFunction[];
  /** A function's calls to itself are not among these. */
  readonly calls: readonly PlacedCall[];
  readonly recursive: ReadonlySet<number>;
}

const SPACING = { nodesep: 24, ranksep: 22, edgesep: 12, marginx: 16, marginy: 16 };
const LABEL = { width: 44, height: 12, labelpos: "c" } as const;
const COUNTED_LABEL_WIDTH = 110;
/** How much harder than the lightest the heaviest call is pulled straight. */
const MAX_PULL = 20;

/** A smooth curve that follows `points` and meets the first and last. */
function curveThrough(points: readonly Position[]): string {
  const steps = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  const last = points[points.length - 1];
  return `M${points[0].x},${points[0].y} ${steps.join(" ")} L${last.x},${last.y}`;
}

export function layOutGraph(callGraph: CallGraph, extentOf: (func: number) => Extent): GraphLayout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>().setGraph({ ...SPACING });
  const calls = callGraph.calls.filter(({ caller, callee }) => caller !== callee);
  const heaviest = Math.max(1, ...calls.map(({ weight }) => weight));
  // Prefixed, as objects order integer keys by value, and cycles are cut in the order of nodes.
  const id = (func: number): string => `f${func}`;
  for (const func of callGraph.functions) graph.setNode(id(func), { ...extentOf(func) });
  for (const { caller, callee, weight, count } of calls) {
    const pull = 1 + Math.round((MAX_PULL * weight) / heaviest);
    graph.setEdge(id(caller), id(callee), {
      ...LABEL,
      width: count > 0 ? COUNTED_LABEL_WIDTH : LABEL.width,
      weight: pull,
    });
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const selfCalls = callGraph.calls.filter(({ caller, callee }) => caller === callee);
  return {
    width,
    height,
    functions: callGraph.functions.map((func) => {
      const { x = 0, y = 0 } = graph.node(id(func));
      return { func, x, y, ...extentOf(func) };
    }),
    calls: calls.map((call) => {
      const { points = [], x = 0, y = 0 } = graph.edge(id(call.caller), id(call.callee));
      return { ...call, path: curveThrough(points), label: { x, y } };
    }),
    recursive: new Set(selfCalls.map(({ caller }) => caller)),
  };
}
