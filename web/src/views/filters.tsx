// The filters in force, each of which can be lifted.

import type { VNode } from "preact";
import { formatDuration, plural } from "../model/format.ts";
import { findLabel } from "../model/labels.ts";
import { metricTitle } from "../model/profile.ts";
import type { ViewState } from "../model/state.ts";
import { findFunction } from "../model/token.ts";
import { Notice } from "../widgets/controls.tsx";
import { type Shared, useShared } from "./context.ts";

export const FUNCTION_FILTERS = ["focus", "ignore", "hide", "collapse"] as const;
export type FunctionFilter = (typeof FUNCTION_FILTERS)[number];

const FILTER_LABELS: Record<FunctionFilter, string> = {
  focus: "Focus",
  ignore: "Without",
  hide: "Hidden",
  collapse: "Collapsed",
};

const NO_FILTERS: Partial<ViewState> = {
  ...Object.fromEntries(FUNCTION_FILTERS.map((filter) => [filter, []])),
  labels: [],
  threads: "",
  time: "",
};

interface Chip {
  readonly label: string;
  readonly value: string;
  readonly lift: Partial<ViewState>;
}

function chipsOf({ profile, analysis, state, threads, time }: Shared): Chip[] {
  const chips: Chip[] = FUNCTION_FILTERS.flatMap((filter) =>
    state[filter].map((token) => ({
      label: FILTER_LABELS[filter],
      value: profile.functions[findFunction(profile, token)]?.name ?? "(not in this profile)",
      lift: { [filter]: state[filter].filter((other) => other !== token) },
    })),
  );
  for (const token of state.labels) {
    const [key, value] = findLabel(profile, token) ?? ["Label", "(not in this profile)"];
    const labels = state.labels.filter((other) => other !== token);
    chips.push({ label: key, value, lift: { labels } });
  }
  if (time) {
    const range = time.map((slot) => formatDuration(slot * profile.slotNs)).join(" to ");
    const value = analysis.metric.snapshot ? `${range} (does not apply to a snapshot)` : range;
    chips.push({ label: "Time", value, lift: { time: "" } });
  }
  if (threads) {
    const value = `${threads.filter(Boolean).length} of ${plural(threads.length, "thread")}`;
    chips.push({ label: "Threads", value, lift: { threads: "" } });
  }
  return chips;
}

export function Filters(): VNode | null {
  const shared = useShared();
  const chips = chipsOf(shared);
  if (chips.length === 0) return null;
  return (
    <div class="filters">
      {chips.map(({ label, value, lift }) => (
        <button
          key={label + value}
          type="button"
          class="chip"
          title="Lift this filter"
          onClick={() => shared.update(lift)}
        >
          <span class="muted">{label}</span> <span class="clip">{value}</span> ×
        </button>
      ))}
      <button type="button" class="link" onClick={() => shared.update(NO_FILTERS)}>
        Clear all
      </button>
    </div>
  );
}

export function NothingToShow(): VNode {
  const shared = useShared();
  const { profile, analysis } = shared;
  if (chipsOf(shared).length > 0) {
    return <Notice title="No samples pass these filters">Lift one above to see more.</Notice>;
  }
  if (analysis.total > 0) {
    return (
      <Notice title="These samples have no stacks">
        They say how much was spent, but not where. <code>sonde record</code> keeps whole stacks.
      </Notice>
    );
  }
  if (profile.series.some((series) => series.stack.length > 0)) {
    return (
      <Notice title={`${metricTitle(analysis.metric)}: none`}>
        Nothing was recorded for this metric. Choose another at the top right.
      </Notice>
    );
  }
  return (
    <Notice title="This profile has no samples">
      The program may have ended at once, or spent its time waiting. Give it more work, sample
      faster with <code>sonde record -F 10000</code>, or include waiting with{" "}
      <code>sonde record --wall</code>.
    </Notice>
  );
}
