import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Styling } from "../flame/paint.ts";
import { changeColour, neutralColour } from "../flame/palette.ts";
import type { Analysis } from "../model/analysis.ts";
import { type Change, Difference } from "../model/difference.ts";
import type { FlameNode, FlameSource } from "../model/flame-tree.ts";
import { formatChange, formatGrowth, formatValue } from "../model/format.ts";
import { metricTitle } from "../model/profile.ts";
import { Notice, Toggle } from "../widgets/controls.tsx";
import { useShared } from "./context.ts";
import { NothingToShow } from "./filters.tsx";
import { frameLabel, lookWith, Swatch } from "./frames.tsx";
import { type Column, FunctionTable } from "./function-table.tsx";
import { ZoomableFlame } from "./zoomable-flame.tsx";

const LEGEND_STRENGTH = 0.6;

function classOf({ real, amount }: Change): string {
  if (!real) return "muted";
  return amount > 0 ? "slower" : "faster";
}

function columnsOf(difference: Difference): Column[] {
  const { unit } = difference.after.metric;
  const changeColumn = (cost: "self" | "total", title: string): Column => ({
    id: `${cost}-change`,
    title,
    hint: "The largest changes first. Those in grey are within the noise of sampling.",
    width: "150px",
    rank: (func) => Math.abs(difference.ofFunction(func, cost).amount),
    cell: (func) => {
      const change = difference.ofFunction(func, cost);
      return (
        <>
          <span class={`amount ${classOf(change)}`}>{formatChange(change.amount, unit)}</span>
          <span class={`growth ${classOf(change)}`}>
            {formatGrowth(change.before, change.after)}
          </span>
        </>
      );
    },
  });
  const sideColumn = (side: "before" | "after", title: string): Column => {
    const { total } = difference[side].functionCosts();
    const cell = (func: number): string => formatValue(total[func], unit);
    return { id: side, title, hint: "Its total", width: "90px", rank: (func) => total[func], cell };
  };
  return [
    changeColumn("self", "Change in self"),
    changeColumn("total", "Change in total"),
    sideColumn("before", "Total before"),
    sideColumn("after", "Total after"),
  ];
}

function ChangeRows({ change }: { readonly change: Change }): VNode {
  const { unit } = useShared().analysis.metric;
  const row = (label: string, text: string, note = ""): VNode => (
    <tr>
      <th>{label}</th>
      <td>{text}</td>
      <td class={classOf(change)}>{note}</td>
    </tr>
  );
  return (
    <>
      {row("Before", formatValue(change.before, unit))}
      {row("After", formatValue(change.after, unit))}
      {row("Change", formatChange(change.amount, unit), formatGrowth(change.before, change.after))}
      {!change.real && change.amount !== 0 && (
        <tr>
          <td class="remark" colSpan={3}>
            Within the noise of sampling
          </td>
        </tr>
      )}
    </>
  );
}

function Headline({ change }: { readonly change: Change }): VNode {
  const { before, after } = change;
  const { unit } = useShared().analysis.metric;
  return (
    <span class="headline">
      {formatValue(before, unit)} → {formatValue(after, unit)}{" "}
      <b class={classOf(change)}>
        {formatGrowth(before, after)}
        {!change.real && ", within the noise"}
      </b>
    </span>
  );
}

function ChangeFlame({ difference }: { readonly difference: Difference }): VNode {
  const shared = useShared();
  const { profile, state, update, matches, dark, selected } = shared;
  const { byLine } = state;
  const baseWidths = state.baseWidths || difference.after.total === 0;
  const source = useMemo((): FlameSource => {
    const treeOf = (side: Analysis): FlameSource => (byLine ? side.byLine() : side.byFunction);
    const [before, after] = [treeOf(difference.before), treeOf(difference.after)];
    return baseWidths
      ? { ...before, otherCosts: after.costs }
      : { ...after, otherCosts: before.costs };
  }, [difference, byLine, baseWidths]);
  const changeOf = ({ total, otherTotal }: FlameNode): Change =>
    baseWidths ? difference.change(total, otherTotal) : difference.change(otherTotal, total);
  const styling = useMemo((): Styling => {
    const colourOf = ({ real, strength }: Change): string =>
      real ? changeColour(strength, dark) : neutralColour(dark);
    const figureOf = ({ real, before, after }: Change): string =>
      real ? formatGrowth(before, after) : "";
    return {
      look: (node) => lookWith(shared, node, () => colourOf(changeOf(node))),
      label: (node) => frameLabel(profile, node.frame, byLine),
      figure: (node) => figureOf(changeOf(node)),
    };
  }, [source, matches, dark, selected]);
  return (
    <ZoomableFlame
      source={source}
      styling={styling}
      figures={(node) => <ChangeRows change={changeOf(node)} />}
      controls={(zoomed) => (
        <>
          <Headline change={changeOf(zoomed)} />
          <Toggle
            label="Before"
            hint="Take the widths from the base profile, to see what is gone"
            on={baseWidths}
            set={(on) => update({ baseWidths: on })}
          />
        </>
      )}
    />
  );
}

function Comparison({ difference }: { readonly difference: Difference }): VNode {
  const { selected, dark, threads, time } = useShared();
  const functions = useMemo(() => difference.activeFunctions(), [difference]);
  const columns = useMemo(() => columnsOf(difference), [difference]);
  if (functions.length === 0) return <NothingToShow />;
  return (
    <>
      {(threads || time) && (
        <p class="caveat">Two runs share no clock or threads, so this compares them whole.</p>
      )}
      <ChangeFlame difference={difference} />
      <div class="split lower-pane">
        <FunctionTable functions={functions} columns={columns} current={selected} />
      </div>
      <footer class="footer">
        <span class="clip">Colour shows the change in each box's total. Stronger is more.</span>
        <span class="legend">
          <Swatch colour={changeColour(LEGEND_STRENGTH, dark)} /> Costs more
          <Swatch colour={changeColour(-LEGEND_STRENGTH, dark)} /> Costs less
          <Swatch colour={neutralColour(dark)} /> Within the noise
        </span>
      </footer>
    </>
  );
}

export function DiffView(): VNode {
  const { analysis } = useShared();
  const { base } = analysis.metric;
  const difference = useMemo(() => base && new Difference(analysis, base), [analysis, base]);
  if (difference) return <Comparison difference={difference} />;
  return (
    <Notice title={`${metricTitle(analysis.metric)} is not in the base profile`}>
      Choose a metric that both have, at the top right.
    </Notice>
  );
}
