import type { VNode } from "preact";
import { formatShare } from "../model/format.ts";
import { type Fact, type Lead, metricTitle } from "../model/profile.ts";
import { percent } from "../widgets/controls.tsx";
import { menuHandler, selection, useShared } from "./context.ts";
import { FunctionName } from "./frames.tsx";

function Facts({ title, facts }: { readonly title: string; readonly facts: readonly Fact[] }): VNode | null {
  if (facts.length === 0) return null;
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

function LeadRow({ lead: { func, share, text } }: { readonly lead: Lead }): VNode {
  const shared = useShared();
  return (
    <button
      type="button"
      class="lead"
      title="Show its callers and callees"
      onClick={() => shared.update({ view: "table", ...selection(shared.profile, func) })}
      onContextMenu={menuHandler(shared, func)}
    >
      <b class="figure">{formatShare(share)}</b>
      <FunctionName func={func} />
      <span class="share-bar">
        <span class="fill" style={{ width: percent(share) }} />
      </span>
      <span class="muted">{text}</span>
    </button>
  );
}

export function SummaryView(): VNode {
  const { profile, analysis } = useShared();
  const { leads } = analysis.metric;
  return (
    <div class="summary">
      {profile.warnings.map((warning) => (
        <p key={warning} class="caveat">
          <b>Warning</b> {warning}
        </p>
      ))}
      <section class="card leads">
        <h2>
          Where to look <span class="muted">{metricTitle(analysis.metric)}, whole profile</span>
        </h2>
        {leads.map((lead) => (
          <LeadRow key={lead.func} lead={lead} />
        ))}
        {leads.length === 0 && <p class="muted">Nothing stands out.</p>}
      </section>
      <div class="cards">
        <Facts title="Recording" facts={profile.facts} />
        <Facts title="Accounting" facts={profile.accounting} />
      </div>
    </div>
  );
}
