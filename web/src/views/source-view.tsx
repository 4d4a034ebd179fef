import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { functionsToList } from "../model/source.ts";
import { NONE } from "../model/tree.ts";
import { Notice } from "../widgets/controls.tsx";
import { costColumn } from "./columns.tsx";
import { useShared } from "./context.ts";
import { FunctionTable } from "./function-table.tsx";
import { FunctionListing } from "./listing.tsx";

export function SourceView(): VNode {
  const { profile, analysis, selected } = useShared();
  const { self } = analysis.functionCosts();
  const functions = useMemo(() => {
    const withLines = functionsToList(profile);
    return analysis.activeFunctions().filter((func) => withLines[func]);
  }, [profile, analysis]);
  const columns = useMemo(
    () => [costColumn(analysis, "self", false), costColumn(analysis, "total", false)],
    [analysis],
  );
  if (functions.length === 0) {
    return (
      <Notice title="This profile has no source lines">
        Build with <code>-g</code>, or install the debug symbols, and record again. Optimization can
        stay on.
      </Notice>
    );
  }
  // The costliest function is often a library's, whose text the profile does not hold.
  const lead = analysis.metric.leads.find(({ func }) => functions.includes(func));
  const costliest = (best: number, func: number): number => (self[func] > self[best] ? func : best);
  const current = selected === NONE ? (lead?.func ?? functions.reduce(costliest)) : selected;
  return (
    <div class="split source">
      <FunctionTable functions={functions} columns={columns} current={current} narrow />
      <FunctionListing func={current} />
    </div>
  );
}
