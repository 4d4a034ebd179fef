import type { ComponentChildren, VNode } from "preact";
import { apiUrl, getJson, type Timeline } from "./api.ts";
import { Chart } from "./chart.tsx";
import type { Side } from "./query.ts";
import { SelectorBox } from "./selector-box.tsx";
import { formatRange } from "./times.ts";
import { useAnswer } from "./use-answer.ts";

const RANGES: Readonly<Record<string, string>> = {
  "15m": "Last 15 minutes",
  "1h": "Last hour",
  "6h": "Last 6 hours",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};

interface Props {
  /** "Baseline" or "Current" in a comparison. */
  readonly title?: string;
  readonly side: Side;
  readonly onChange: (side: Side) => void;
  readonly children?: ComponentChildren;
}

function RangeMenu({ side, onChange }: Props): VNode {
  const usual = side.to === "now" && Object.hasOwn(RANGES, side.from);
  const [from, to] = [Number(side.from), Number(side.to)];
  return (
    <select
      aria-label="Time range"
      value={usual ? side.from : ""}
      onChange={({ currentTarget }) =>
        onChange({ selector: side.selector, from: currentTarget.value, to: "now" })
      }
    >
      {!usual && (
        <option value="">
          {to > from ? formatRange([from, to]) : `${side.from} to ${side.to}`}
        </option>
      )}
      {Object.entries(RANGES).map(([value, title]) => (
        <option key={value} value={value}>
          {title}
        </option>
      ))}
    </select>
  );
}

/** A selector, a time range, and the chart of what they match. */
export function SidePanel({ title, side, onChange, children }: Props): VNode {
  const { selector, from, to, picked } = side;
  const timeline = useAnswer(apiUrl("timeline", { selector, from, to }), getJson<Timeline>);
  return (
    <section class="side" aria-label={title ?? "Query"}>
      <div class="bar">
        {title && <b class="side-title">{title}</b>}
        <SelectorBox
          name="Selector"
          side={side}
          onSubmit={(text) => onChange({ ...side, selector: text })}
        />
        {picked && (
          <>
            <button
              type="button"
              class="chip"
              title="Select the whole range again"
              onClick={() => onChange({ selector, from, to })}
            >
              {formatRange(picked)} <span class="muted">×</span>
            </button>
            <button
              type="button"
              class="button"
              onClick={() => onChange({ selector, from: `${picked[0]}`, to: `${picked[1]}` })}
            >
              Zoom in
            </button>
          </>
        )}
        <RangeMenu side={side} onChange={onChange} />
        {children}
      </div>
      <div class="chart" aria-busy={timeline.loading}>
        {timeline.value ? (
          <Chart
            timeline={timeline.value}
            picked={picked}
            onPick={(range) => onChange({ ...side, picked: range })}
          />
        ) : (
          <div class="track">
            <span class="chart-caption">{timeline.refusal?.message}</span>
          </div>
        )}
      </div>
    </section>
  );
}
