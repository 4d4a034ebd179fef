import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatShare, formatValue, plural } from "../model/format.ts";
import { metricTitle } from "../model/profile.ts";
import { matchedWeight } from "../model/search.ts";
import type { View } from "../model/state.ts";
import { useShared } from "./context.ts";
import { LabelPicker } from "./labels.tsx";

export const SEARCH_ID = "search";

const VIEW_TITLES: Record<View, string> = {
  summary: "Summary",
  flame: "Flame graph",
  table: "Table",
  graph: "Call graph",
  source: "Source",
  timeline: "Timeline",
  diff: "Diff",
};

export function Logo(): VNode {
  return (
    <span class="logo">
      <svg viewBox="0 0 20 20" aria-hidden="true">
        <rect x="1" y="2" width="18" height="4.5" rx="1.5" fill="#f2a93b" />
        <rect x="1" y="7.75" width="12" height="4.5" rx="1.5" fill="#ec8035" />
        <rect x="1" y="13.5" width="6" height="4.5" rx="1.5" fill="#dd5532" />
      </svg>
      Sonde
    </span>
  );
}

function Search(): VNode {
  const { analysis, state, update, matches } = useShared();
  const matched = useMemo(
    () => matches && matchedWeight(analysis.byFunction, matches),
    [analysis, matches],
  );
  return (
    <label class="search">
      <input
        id={SEARCH_ID}
        type="text"
        placeholder="Search functions (regex)"
        aria-label="Search functions"
        spellcheck={false}
        autocomplete="off"
        value={state.search}
        onInput={({ currentTarget }) =>
          update({ search: currentTarget.value }, state.search ? "replace" : "push")
        }
      />
      {matched === undefined ? (
        <kbd>/</kbd>
      ) : (
        <output>
          {matched > 0 ? `${formatShare(analysis.share(matched))} match` : "no match"}
        </output>
      )}
    </label>
  );
}

function MetricSwitcher(): VNode {
  const { profile, analysis, update } = useShared();
  const { metric, total, samples } = analysis;
  return (
    <div class="metric">
      <span class="total clip" hidden={total === 0}>
        <b>{formatValue(total, metric.unit)}</b>
        {metric.name === "samples" && (total === 1 ? " sample" : " samples")}
        {!metric.exact && metric.name !== "samples" && ` in ${plural(samples, "sample")}`}
      </span>
      <LabelPicker />
      <select
        aria-label="Metric"
        value={metric.name}
        onChange={({ currentTarget }) => update({ metric: currentTarget.value })}
        hidden={profile.metrics.length < 2}
      >
        {profile.metrics.map((each) => (
          <option key={each.name} value={each.name}>
            {metricTitle(each)}
          </option>
        ))}
      </select>
    </div>
  );
}

function Tabs(): VNode {
  const { analysis, views, view, update } = useShared();
  const { warnings } = analysis.metric;
  return (
    <nav class="tabs">
      {views.map((each) => (
        <button
          key={each}
          type="button"
          aria-current={each === view ? "page" : undefined}
          onClick={() => update({ view: each })}
        >
          {VIEW_TITLES[each]}
          {each === "summary" && warnings.length > 0 && (
            <span class="badge" title={warnings.join("\n")}>
              {plural(warnings.length, "warning")}
            </span>
          )}
        </button>
      ))}
    </nav>
  );
}

export function Header({ onHelp }: { readonly onHelp: () => void }): VNode {
  const { profile, dark, update } = useShared();
  const otherTheme = dark ? "light" : "dark";
  return (
    <header class="header">
      <div class="bar">
        <Logo />
        <h1 title={profile.title}>{profile.title}</h1>
        <Search />
        <button
          type="button"
          class="button icon"
          title={`Switch to the ${otherTheme} theme`}
          aria-label={`Switch to the ${otherTheme} theme`}
          onClick={() => update({ theme: otherTheme }, "replace")}
        >
          <span class="half-disc" />
        </button>
        <button type="button" class="button icon" title="Help and keys" onClick={onHelp}>
          ?
        </button>
      </div>
      <div class="bar">
        <Tabs />
        <MetricSwitcher />
      </div>
    </header>
  );
}
