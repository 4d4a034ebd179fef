import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { neutralColour, originColour } from "../flame/palette.ts";
import { buildCallGraph } from "../model/call-graph.ts";
import { formatCount, formatShare, plural, shortenName } from "../model/format.ts";
import {
  type Extent,
  type GraphLayout,
  layOutGraph,
  type PlacedCall,
  type PlacedFunction,
} from "../model/graph-layout.ts";
import { NONE } from "../model/tree.ts";
import { percent } from "../widgets/controls.tsx";
import { PanZoom } from "../widgets/pan-zoom.tsx";
import { menuHandler, selection, useShared } from "./context.ts";
import { Legend } from "./frames.tsx";
import { SelectedSource } from "./listing.tsx";

const MIN_SIZE = 4;
const MAX_SIZE = 100;
const NODE = { height: 44, minWidth: 160, maxWidth: 270, perCharacter: 8.4, padding: 24 };
const NAME_LENGTH = 28;
const MAX_STROKE = 7;

function extentOf(name: string): Extent {
  const wanted = shortenName(name, NAME_LENGTH).length * NODE.perCharacter + NODE.padding;
  return { width: Math.min(Math.max(wanted, NODE.minWidth), NODE.maxWidth), height: NODE.height };
}

function Edge({ call }: { readonly call: PlacedCall }): VNode {
  const { analysis, selected } = useShared();
  const share = analysis.share(call.weight);
  const touched = call.caller === selected || call.callee === selected;
  return (
    <g class={touched ? "edge touched" : "edge"}>
      <path
        d={call.path}
        stroke-width={1 + MAX_STROKE * share}
        stroke-dasharray={call.indirect ? "5 4" : undefined}
        marker-end="url(#arrow)"
      />
      <text x={call.label.x} y={call.label.y}>
        {formatShare(share)}
        {call.count > 0 && ` · ${formatCount(call.count)}×`}
      </text>
    </g>
  );
}

interface NodeProps {
  readonly placed: PlacedFunction;
  readonly recursive: boolean;
  readonly onFocus: () => void;
}

function Node({ placed: { func, x, y, width, height }, recursive, onFocus }: NodeProps): VNode {
  const shared = useShared();
  const { profile, analysis, selected, matches, dark, update, openMenu } = shared;
  const { name, fullName, origin } = profile.functions[func];
  const costs = analysis.functionCosts();
  const [self, total] = [costs.self[func], costs.total[func]].map((cost) => analysis.share(cost));
  const style = {
    left: `${x - width / 2}px`,
    top: `${y - height / 2}px`,
    width: `${width}px`,
    height: `${height}px`,
    "--colour": matches?.[func] === 0 ? neutralColour(dark) : originColour(origin, false, dark),
    "--heat": percent(Math.min(0.15 + 1.4 * Math.sqrt(self), 1)),
  };
  return (
    <button
      type="button"
      class="graph-node"
      style={style}
      title={fullName}
      aria-pressed={func === selected}
      onClick={() => update(selection(profile, func))}
      onFocus={onFocus}
      onContextMenu={menuHandler(shared, func)}
      onKeyDown={(event) =>
        event.key === "m" && openMenu({ at: event.currentTarget.getBoundingClientRect(), func })
      }
    >
      <b class="clip">
        {shortenName(name, NAME_LENGTH)}
        {recursive && <span title="Calls itself"> ↻</span>}
      </b>
      <span>
        {formatShare(total)} total{self > 0 && ` · ${formatShare(self)} self`}
      </span>
    </button>
  );
}

function Drawing({ layout }: { readonly layout: GraphLayout }): VNode {
  const { selected } = useShared();
  const [focused, setFocused] = useState(selected);
  return (
    <PanZoom
      name="Call graph"
      content={layout}
      reveal={layout.functions.find(({ func }) => func === focused)}
    >
      <svg width={layout.width} height={layout.height} aria-hidden="true">
        <marker id="arrow" markerUnits="userSpaceOnUse" refX="-1" orient="auto">
          <path d="M-10,-6 L0,0 L-10,6 Z" />
        </marker>
        {layout.calls.map((call) => (
          <Edge key={`${call.caller} ${call.callee}`} call={call} />
        ))}
      </svg>
      {layout.functions.map((placed) => (
        <Node
          key={placed.func}
          placed={placed}
          recursive={layout.recursive.has(placed.func)}
          onFocus={() => setFocused(placed.func)}
        />
      ))}
    </PanZoom>
  );
}

export function CallGraphView(): VNode {
  const { profile, analysis, state, selected, update } = useShared();
  const size = Math.min(Math.max(state.graphSize, MIN_SIZE), MAX_SIZE);
  const usual = useMemo(() => buildCallGraph(analysis, size, NONE), [analysis, size]);
  const extra = usual.functions.includes(selected) ? NONE : selected;
  const layout = useMemo(() => {
    const graph = extra === NONE ? usual : buildCallGraph(analysis, size, extra);
    return layOutGraph(graph, (func) => extentOf(profile.functions[func].name));
  }, [usual, extra]);
  return (
    <>
      <div class="toolbar">
        <label class="slider">
          Detail
          <input
            type="range"
            min={MIN_SIZE}
            max={MAX_SIZE}
            step={MIN_SIZE}
            value={size}
            onChange={({ currentTarget }) => update({ graphSize: currentTarget.valueAsNumber })}
          />
        </label>
        <span class="muted">
          {layout.functions.length} of {plural(usual.outOf, "function")}
        </span>
      </div>
      <Drawing layout={layout} />
      <SelectedSource />
      <footer class="footer">
        <span class="clip">
          Arrows are calls; dashed ones pass through functions left out. Stronger colour is more
          self cost.
        </span>
        <Legend />
      </footer>
    </>
  );
}
