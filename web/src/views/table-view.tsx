import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { FlameGraph } from "../flame/flame-graph.tsx";
import type { Analysis } from "../model/analysis.ts";
import { type FlameNode, type Sandwich, sandwich } from "../model/flame-tree.ts";
import { NONE } from "../model/tree.ts";
import { callsColumn, costColumn, perCallColumn, speedupColumn } from "./columns.tsx";
import { useShared } from "./context.ts";
import { CostRows, FrameTooltip, Legend, openFrameMenu, useStyling } from "./frames.tsx";
import { type Column, FunctionTable } from "./function-table.tsx";
import { SourcePeek } from "./listing.tsx";

function columnsOf(analysis: Analysis): Column[] {
  const columns = [costColumn(analysis, "self", true), costColumn(analysis, "total", true)];
  if (analysis.metric.hasSpeedup) columns.push(speedupColumn(analysis));
  if (analysis.shapes.profile.arcs.length === 0) return columns;
  columns.push(callsColumn(analysis));
  // Calls are counted for the whole recording, so they divide only its whole cost.
  if (analysis.whole) columns.push(perCallColumn(analysis));
  return columns;
}

/** The functions that cost anything, and those that were counted though never sampled. */
function rowsOf(analysis: Analysis): number[] {
  const counted = analysis.whole ? analysis.shapes.profile.arcs.map(([, callee]) => callee) : [];
  return [...new Set([...analysis.activeFunctions(), ...counted])];
}

interface HalfProps {
  readonly name: string;
  readonly root: FlameNode;
  readonly onClick: (node: FlameNode) => void;
}

function Half({ name, root, onClick }: HalfProps): VNode {
  const shared = useShared();
  const [zoomed, setZoomed] = useState(root);
  return (
    <section class="pane">
      <div class="pane-title">
        {name} <span class="muted clip">{shared.profile.functions[shared.selected].name}</span>
      </div>
      <FlameGraph
        name={name}
        zoomed={zoomed.path[0] === root ? zoomed : root}
        flipped={false}
        styling={useStyling(false)}
        tooltip={(node) => (
          <FrameTooltip node={node} byLine={false}>
            <CostRows node={node} />
          </FrameTooltip>
        )}
        onZoom={(node) => {
          setZoomed(node);
          onClick(node);
        }}
        onMenu={(node, at) => openFrameMenu(shared, node, false, at)}
      />
    </section>
  );
}

function CallersAndCallees({ callers, callees }: Sandwich): VNode {
  const { profile } = useShared();
  const [clicked, setClicked] = useState<FlameNode>();
  return (
    <>
      <div class="split lower-pane">
        <Half name="Callers" root={callers} onClick={setClicked} />
        <Half name="Callees" root={callees} onClick={setClicked} />
      </div>
      {clicked && [callers, callees].includes(clicked.path[0]) && (
        <SourcePeek
          func={profile.frames.func[clicked.frame]}
          line={0}
          box={clicked.parent && clicked}
          onClose={() => setClicked(undefined)}
        />
      )}
    </>
  );
}

export function TableView(): VNode {
  const { profile, analysis, selected } = useShared();
  const functions = useMemo(() => rowsOf(analysis), [analysis]);
  const columns = useMemo(() => columnsOf(analysis), [analysis]);
  const isSelected = (frame: number): boolean => profile.frames.func[frame] === selected;
  const halves = useMemo(
    () => (selected === NONE ? undefined : sandwich(analysis.byFunction, isSelected)),
    [analysis, selected],
  );
  return (
    <>
      <FunctionTable functions={functions} columns={columns} current={selected} withBars />
      {halves && <CallersAndCallees {...halves} />}
      <footer class="footer">
        <span class="clip">
          Choose a row to see its callers and callees.
          {!analysis.metric.exact && " The whisker on a bar is its 95% interval."}
        </span>
        <Legend />
      </footer>
    </>
  );
}
