import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Analysis } from "../model/analysis.ts";
import type { FlameSource } from "../model/flame-tree.ts";
import { plural } from "../model/format.ts";
import { findMetric, hasCallers, isOfHeap } from "../model/profile.ts";
import { type Shared, useShared } from "./context.ts";
import { CostRows, Legend, useStyling } from "./frames.tsx";
import { ZoomableFlame } from "./zoomable-flame.tsx";

const FEW_SAMPLES = 100;

function caveat({ analysis }: Shared, callersKnown: boolean): string | undefined {
  if (!callersKnown) return "This profile holds no callers, so the graph has a single row.";
  if (analysis.metric.exact || analysis.samples >= FEW_SAMPLES) return undefined;
  const more = isOfHeap(analysis.metric) ? "with --heap=all" : "with a higher -F";
  const remedy = analysis.whole ? `Record for longer, or ${more}.` : "";
  return `Only ${plural(analysis.samples, "sample")}: these widths are rough. ${remedy}`;
}

function guide({ state }: Shared): string {
  const next = state.flipped ? "above" : "below";
  const reading = state.inverted
    ? `The first row is where the cost arose; ${next} each box are its callers.`
    : `A box is a function, as wide as its cost; ${next} it is what it calls.`;
  return `${reading} Click to zoom, right-click for more.`;
}

/** Wall time comes with the part of it that was spent waiting. */
function sourceOf(analysis: Analysis, byLine: boolean): FlameSource {
  const { shapes, scope, metric } = analysis;
  const treeOf = (each: Analysis): FlameSource => (byLine ? each.byLine() : each.byFunction);
  const offCpu = metric.name === "wall" && findMetric(shapes.profile, "off-cpu");
  if (!offCpu) return treeOf(analysis);
  const waiting = new Analysis(shapes, { ...scope, metric: offCpu, measured: offCpu });
  return { ...treeOf(analysis), otherCosts: treeOf(waiting).costs };
}

export function FlameView(): VNode {
  const shared = useShared();
  const { profile, analysis, state } = shared;
  const callersKnown = useMemo(() => hasCallers(profile), [profile]);
  const source = useMemo(() => sourceOf(analysis, state.byLine), [analysis, state.byLine]);
  const warning = caveat(shared, callersKnown);
  return (
    <>
      {warning && <p class="caveat">{warning}</p>}
      <ZoomableFlame
        source={source}
        styling={useStyling(state.byLine)}
        figures={(node) => <CostRows node={node} />}
      />
      <footer class="footer">
        <span class="clip">{guide(shared)}</span>
        <Legend>
          {source.otherCosts && <span class="swatch underline" />}
          {source.otherCosts && "Waiting"}
        </Legend>
      </footer>
    </>
  );
}
