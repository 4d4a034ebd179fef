// The columns of figures that lists of functions are made of.

import type { VNode } from "preact";
import type { Analysis } from "../model/analysis.ts";
import {
  formatCount,
  formatInterval,
  formatShare,
  formatSpeedup,
  formatValue,
} from "../model/format.ts";
import type { Interval } from "../model/interval.ts";
import { percent } from "../widgets/controls.tsx";
import type { Column } from "./function-table.tsx";

interface BarProps {
  readonly share: number;
  readonly interval: Interval | undefined;
}

export function ShareBar({ share, interval }: BarProps): VNode {
  const title = interval && `95% interval: ${formatInterval(interval)}`;
  return (
    <span class="share-bar" title={title}>
      <span class="fill" style={{ width: percent(share) }} />
      {interval && (
        <span
          class="whisker"
          style={{ left: percent(interval.low), width: percent(interval.high - interval.low) }}
        />
      )}
    </span>
  );
}

const COST_COLUMNS = {
  self: { title: "Self", hint: "The cost of its own code" },
  total: { title: "Total", hint: "Its own cost and that of all it calls" },
};

/** A share alone, or with `detailed` its amount and error bar too. */
export function costColumn(analysis: Analysis, id: "self" | "total", detailed: boolean): Column {
  const values = analysis.functionCosts()[id];
  const cell = (func: number): VNode => {
    const value = values[func];
    const share = analysis.share(value);
    if (value === 0) return <span class="share muted">–</span>;
    return (
      <>
        {detailed && <span class="amount muted">{formatValue(value, analysis.metric.unit)}</span>}
        <span class="share">{formatShare(share)}</span>
        {detailed && <ShareBar share={share} interval={analysis.interval(value)} />}
      </>
    );
  };
  const width = detailed ? "var(--cost-column)" : "60px";
  return { id, ...COST_COLUMNS[id], width, rank: (func) => values[func], cell };
}

export function speedupColumn(analysis: Analysis): Column {
  const { total } = analysis.functionCosts();
  return {
    id: "speedup",
    title: "Speed-up",
    hint: "How many times as fast the program would be if this function took no time",
    width: "72px",
    rank: (func) => total[func],
    cell: (func) => formatSpeedup(analysis.share(total[func])),
  };
}

export function callsColumn(analysis: Analysis): Column {
  const { functions } = analysis.shapes.profile;
  return {
    id: "calls",
    title: "Calls",
    hint: "How often it was called in the whole recording",
    width: "96px",
    rank: (func) => functions[func].calls,
    cell: (func) => functions[func].calls > 0 && formatCount(functions[func].calls),
  };
}

export function perCallColumn(analysis: Analysis): Column {
  const { functions } = analysis.shapes.profile;
  const { total } = analysis.functionCosts();
  const perCall = (func: number): number =>
    functions[func].calls > 0 ? total[func] / functions[func].calls : 0;
  return {
    id: "per-call",
    title: "Per call",
    hint: "Its total cost over the number of its calls",
    width: "72px",
    rank: perCall,
    cell: (func) => perCall(func) > 0 && formatValue(perCall(func), analysis.metric.unit),
  };
}
