import type { ComponentChildren, VNode } from "preact";
import { formatInterval, formatShare, formatSpeedup } from "../model/format.ts";
import { shareInterval } from "../model/interval.ts";
import { type Fact, type Lead, metricTitle } from "../model/profile.ts";
import { menuHandler, selection, useShared } from "./context.ts";
import { LabelCards } from "./labels.tsx";

interface FactsProps {
  readonly title: string;
  readonly facts: readonly Fact[] | null;
}

function Facts({ title, facts }: FactsProps): VNode | null {
  if (!facts?.length) return null;
  return (
    <section class="card">
      <h2>{title}</h2>
      <dl>
        {facts.map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

function LeadRow({ lead }: { readonly lead: Lead }): VNode {
  const shared = useShared();
  const { profile, analysis, update } = shared;
  const { func, share, file, line, source, library, callers } = lead;
  const { metric } = analysis;
  const nameOf = (index: number): string => profile.functions[index].name;
  const bounds = metric.grain > 0 && shareInterval(share, metric.total / metric.grain);
  return (
    <button
      type="button"
      class="lead"
      title={line ? "Show its source" : "Show its callers and callees"}
      onClick={() => update({ view: line ? "source" : "table", ...selection(profile, func, line) })}
      onContextMenu={menuHandler(shared, func)}
    >
      <span class="figure">
        <b class="large">{formatShare(share)}</b>
        {bounds && <small class="muted">{formatInterval(bounds)}</small>}
      </span>
      <span>
        <span class="clip">
          <b>{nameOf(func)}</b>
          {line > 0 && <span class="muted">{` at ${file}:${line}`}</span>}
          {library !== null && `, calling ${nameOf(library)}`}
        </span>
        {source && <code class="clip">{source}</code>}
        {callers.length > 0 && (
          <small class="muted clip">via {callers.map(nameOf).join(" › ")}</small>
        )}
      </span>
      {metric.hasSpeedup && share < 1 && (
        <span class="figure">
          <b>{formatSpeedup(share)}</b>
          <small class="muted">without it</small>
        </span>
      )}
    </button>
  );
}

/** Sets what stands between backticks as code. */
function withCode(text: string): ComponentChildren {
  return text.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part));
}

export function SummaryView(): VNode {
  const { profile, analysis } = useShared();
  const { leads, warnings } = analysis.metric;
  return (
    <div class="summary">
      {warnings.map((warning) => (
        <p key={warning} class="caveat">
          <b>Warning</b> {withCode(warning)}
        </p>
      ))}
      <section class="card leads">
        <h2>
          Where to look <span class="muted">{metricTitle(analysis.metric)}, whole profile</span>
        </h2>
        {leads.map((lead) => (
          <LeadRow key={`${lead.func} ${lead.file} ${lead.line}`} lead={lead} />
        ))}
        {leads.length === 0 && (
          <p class="muted">No line of your own code stands out. The table lists every function.</p>
        )}
      </section>
      <div class="cards">
        <Facts title="Recording" facts={profile.facts} />
        <Facts title="Accounting" facts={profile.accounting} />
        <Facts title="Compared with" facts={profile.baseFacts} />
        <LabelCards />
      </div>
    </div>
  );
}
