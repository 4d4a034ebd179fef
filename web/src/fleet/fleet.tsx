import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { formatDuration } from "../model/format.ts";
import { parseState, spellState } from "../model/state.ts";
import { Logo } from "../views/header.tsx";
import { useDarkTheme } from "../views/use-theme.ts";
import { Viewer } from "../views/viewer.tsx";
import { Notice, Toggle } from "../widgets/controls.tsx";
import {
  apiUrl,
  getJson,
  getProfile,
  type Labels,
  NOT_FOUND,
  UNAUTHORIZED,
  type Values,
} from "./api.ts";
import {
  parseQuery,
  profileParameters,
  type Query,
  rangeOf,
  type Side,
  spellQuery,
} from "./query.ts";
import { ServiceList } from "./service-list.tsx";
import { SidePanel } from "./side-panel.tsx";
import { TokenForm } from "./token-form.tsx";
import { Freshness, useAnswer } from "./use-answer.ts";

const LENGTH_TOLERANCE = 0.02;

/** The query, kept in the URL so that links, reloading and Back all work. */
function useUrlQuery(): [Query, (query: Query) => void] {
  const [search, setSearch] = useState(location.search);
  useLayoutEffect(() => {
    const follow = (): void => setSearch(location.search);
    window.addEventListener("popstate", follow);
    return () => window.removeEventListener("popstate", follow);
  }, []);
  const query = parseQuery(search);
  const update = (next: Query): void => {
    const url = new URL(location.href);
    url.search = spellQuery(next);
    if (!next.base !== !query.base) url.hash = spellState({ ...parseState(url.hash), view: "" });
    history.pushState(history.state, "", url);
    setSearch(location.search);
  };
  return [query, update];
}

/** The seconds that the server takes a side's range to cover. */
function useLength(side: Side): number | undefined {
  const url = apiUrl("labels", { selector: side.selector, ...rangeOf(side) });
  const { value, loading } = useAnswer(url, getJson<Labels>);
  return value && !loading ? value.to - value.from : undefined;
}

function Result({ query }: { readonly query: Query }): VNode {
  const url = apiUrl("profile", profileParameters(query));
  const { value, refusal, request, loading } = useAnswer(url, getProfile);
  const cause = refusal?.message.split("\n") ?? [];
  return (
    <div class="result" aria-busy={loading}>
      {value ? (
        <Viewer key={request} profile={value} />
      ) : loading ? (
        <Notice title="Merging profiles…" />
      ) : refusal?.status === NOT_FOUND ? (
        <Notice title="No samples">
          {cause[0]}. Try a longer range, or send some with{" "}
          <code>sonde agent --server {location.origin}</code>
        </Notice>
      ) : (
        <Notice title="The server gave no profile">{cause.join(". ")}</Notice>
      )}
    </div>
  );
}

/** The comparison is of totals, so a longer range looks costlier. */
function LengthCaveat({ current, base }: Required<Query>): VNode | null {
  const [ours, theirs] = [useLength(current), useLength(base)];
  if (!ours || !theirs || Math.abs(ours / theirs - 1) < LENGTH_TOLERANCE) return null;
  return (
    <p class="caveat">
      The ranges differ in length, {formatDuration(ours * 1e9)} against the baseline's{" "}
      {formatDuration(theirs * 1e9)}, and the changes include that.
    </p>
  );
}

function Page({ refresh }: { readonly refresh: () => void }): VNode {
  const [query, update] = useUrlQuery();
  const { current, base } = query;
  useDarkTheme(parseState(location.hash).theme);
  const services = useAnswer(apiUrl("services", rangeOf(current)), getJson<Values>);
  document.title = `${current.selector || "Fleet"} · Sonde`;
  if (services.refusal?.status === UNAUTHORIZED) {
    return services.loading ? (
      <Notice title="Checking the token…" />
    ) : (
      <TokenForm onDone={refresh} />
    );
  }
  return (
    <div class="fleet">
      <aside>
        <Logo />
        <ServiceList
          services={services.value}
          selector={current.selector}
          onChoose={(selector) =>
            update({ current: { ...current, selector }, base: base && { ...base, selector } })
          }
        />
      </aside>
      <div class="pane">
        <SidePanel
          title={base && "Current"}
          side={current}
          onChange={(side) => update({ current: side, base })}
        >
          <button type="button" class="button" onClick={refresh}>
            Refresh
          </button>
          <Toggle
            label="Compare"
            hint="Compare with another time or selector"
            on={base !== undefined}
            set={(on) => update({ current, base: on ? current : undefined })}
          />
        </SidePanel>
        {base && (
          <SidePanel
            title="Baseline"
            side={base}
            onChange={(side) => update({ current, base: side })}
          />
        )}
        {base && <LengthCaveat current={current} base={base} />}
        <Result query={query} />
      </div>
    </div>
  );
}

/** The pages of `sonde server`: choose samples from a fleet, and see them in the viewer. */
export function Fleet(): VNode {
  const [freshness, setFreshness] = useState(0);
  return (
    <Freshness.Provider value={freshness}>
      <Page refresh={() => setFreshness(freshness + 1)} />
    </Freshness.Provider>
  );
}
