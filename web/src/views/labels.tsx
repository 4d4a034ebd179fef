// Choosing samples by their labels.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatShare, formatValue } from "../model/format.ts";
import { labelCosts } from "../model/labels.ts";
import { findMetric, WAIT_REASON } from "../model/profile.ts";
import { ShareBar } from "./columns.tsx";
import { type Shared, useShared } from "./context.ts";

const MAX_IN_PICKER = 200;
const MAX_IN_CARD = 10;

function choose({ state, update }: Shared, token: string): void {
  update({ labels: [...new Set([...state.labels, token])] });
}

export function LabelPicker(): VNode | null {
  const shared = useShared();
  const { analysis } = shared;
  const keys = useMemo(() => labelCosts(analysis, MAX_IN_PICKER), [analysis]);
  if (keys.length === 0) return null;
  return (
    <select
      class="label-picker"
      aria-label="Filter by label"
      value=""
      onChange={({ currentTarget }) => currentTarget.value && choose(shared, currentTarget.value)}
    >
      <option value="">Labels</option>
      {keys.map(([key, values]) => (
        <optgroup key={key} label={key}>
          {values.map(({ value, token, weight }) => (
            <option key={token} value={token}>
              {value} ({formatShare(analysis.share(weight))})
            </option>
          ))}
        </optgroup>
      ))}
    </select>
  );
}

/** A card for each key, with the cost of its values. */
export function LabelCards(): VNode {
  const shared = useShared();
  const { analysis } = shared;
  const keys = useMemo(() => labelCosts(analysis, MAX_IN_CARD), [analysis]);
  const hasWaits = findMetric(shared.profile, "off-cpu") !== undefined;
  return (
    <>
      {keys.map(([key, values]) => (
        <section key={key} class="card">
          <h2 class="clip">{hasWaits && key === WAIT_REASON ? "Waits, by reason" : `By ${key}`}</h2>
          {values.map(({ value, token, weight }) => (
            <button
              key={token}
              type="button"
              class="label-row"
              title="Keep only the samples with this label"
              onClick={() => choose(shared, token)}
            >
              <span class="clip">{value}</span>
              <span class="figure muted">{formatValue(weight, analysis.metric.unit)}</span>
              <span class="figure">{formatShare(analysis.share(weight))}</span>
              <ShareBar share={analysis.share(weight)} interval={analysis.interval(weight)} />
            </button>
          ))}
        </section>
      ))}
    </>
  );
}
