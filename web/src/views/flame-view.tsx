import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { plural } from "../model/format.ts";
import { hasCallers } from "../model/profile.ts";
import { type Shared, useShared } from "./context.ts";
import { CostRows, Legend, useStyling } from "./frames.tsx";
import { SourcePeek } from "./listing.tsx";
import { ZoomableFlame } from "./zoomable-flame.tsx";

const FEW_SAMPLES = 100;

function caveat({ profile, analysis }: Shared, callersKnown: boolean): string | undefined {
  if (profile.stacksEstimated) {
    return "These stacks are estimated from a call graph. The table and the call graph are exact.";
  }
  if (!callersKnown) return "This profile holds no callers, so the graph has a single row.";
  if (analysis.metric.exact || analysis.samples >= FEW_SAMPLES) return undefined;
  return `Only ${plural(analysis.samples, "sample")}: these widths are rough. Record for longer, or faster with -F.`;
}

function guide({ state }: Shared): string {
  const next = state.flipped ? "above" : "below";
  const reading = state.inverted
    ? `The first row is where the cost arose; ${next} each box are its callers.`
    : `A box is a function, as wide as its cost; ${next} it is what it calls.`;
  return `${reading} Click to zoom, right-click for more.`;
}

export function FlameView(): VNode {
  const shared = useShared();
  const { profile, analysis, state } = shared;
  const callersKnown = useMemo(() => hasCallers(profile), [profile]);
  const warning = caveat(shared, callersKnown);
  return (
    <>
      {warning && <p class="caveat">{warning}</p>}
      <ZoomableFlame
        source={state.byLine ? analysis.byLine() : analysis.byFunction}
        styling={useStyling(state.byLine)}
        figures={(node) => <CostRows node={node} upwards={state.inverted} />}
      />
      <SourcePeek />
      <footer class="footer">
        <span class="clip">{guide(shared)}</span>
        <Legend />
      </footer>
    </>
  );
}
