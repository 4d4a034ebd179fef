import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Analysis, type Shapes, shapesOf } from "../model/analysis.ts";
import { matchLabelSets } from "../model/labels.ts";
import { findMetric, hasCallers, type Metric, type Profile } from "../model/profile.ts";
import { matchFunctions } from "../model/search.ts";
import { parseRange, parseThreads, VIEWS, type View, type ViewState } from "../model/state.ts";
import { findFunction } from "../model/token.ts";
import { NONE } from "../model/tree.ts";
import { CallGraphView } from "./call-graph-view.tsx";
import { type MenuTarget, type Shared, SharedContext, useShared } from "./context.ts";
import { DiffView } from "./diff-view.tsx";
import { Filters, NothingToShow } from "./filters.tsx";
import { FlameView } from "./flame-view.tsx";
import { FunctionMenu } from "./function-menu.tsx";
import { Header } from "./header.tsx";
import { HelpSheet, useShortcuts } from "./keyboard.tsx";
import { SourceView } from "./source-view.tsx";
import { SummaryView } from "./summary-view.tsx";
import { TableView } from "./table-view.tsx";
import { TimelineView } from "./timeline-view.tsx";
import { Overview } from "./track.tsx";
import { useDarkTheme } from "./use-theme.ts";
import { useUrlState } from "./use-url-state.ts";

const COMPONENTS: Record<View, () => VNode> = {
  summary: SummaryView,
  flame: FlameView,
  table: TableView,
  graph: CallGraphView,
  source: SourceView,
  timeline: TimelineView,
  diff: DiffView,
};

/** Stands in for the metrics of a profile that has none. */
const NO_METRIC: Metric = {
  name: "samples",
  unit: "count",
  series: [],
  hasSpeedup: false,
  total: 0,
  grain: 0,
  stated: null,
  exact: true,
  snapshot: false,
  counts: true,
  base: null,
  leads: [],
  warnings: [],
};

/** The views on offer, and the one to start with. */
function viewsOf(profile: Profile): [readonly View[], View] {
  if (profile.baseFacts) return [VIEWS, "diff"];
  const flat = profile.stacks.parent.length > 1 && !hasCallers(profile);
  return [VIEWS.filter((view) => view !== "diff"), flat ? "table" : "flame"];
}

function useShapes(profile: Profile, state: ViewState): Shapes {
  const { focus, ignore, hide, collapse, hideInlined } = state;
  const find = (tokens: readonly string[]): number[] =>
    tokens.map((token) => findFunction(profile, token)).filter((func) => func !== NONE);
  return useMemo(
    () =>
      shapesOf(profile, {
        focus: find(focus),
        ignore: find(ignore),
        hide: find(hide),
        collapse: find(collapse),
        hideInlined,
      }),
    // By content: going Back makes equal lists anew, and the trees are costly to rebuild.
    [profile, [focus, ignore, hide, collapse].join(" "), hideInlined],
  );
}

function useSharedValue(profile: Profile, openMenu: Shared["openMenu"]): Shared {
  const [state, update] = useUrlState();
  const dark = useDarkTheme(state.theme);
  const [views, firstView] = useMemo(() => viewsOf(profile), [profile]);
  const shapes = useShapes(profile, state);
  const metric = findMetric(profile, state.metric) ?? profile.metrics[0] ?? NO_METRIC;
  const threads = useMemo(
    () => parseThreads(state.threads, profile.threads.length),
    [profile, state.threads],
  );
  const time = useMemo(() => parseRange(state.time), [state.time]);
  const labelSets = useMemo(
    () => matchLabelSets(profile, state.labels),
    [profile, state.labels.join()],
  );
  const analysis = useMemo(
    () => new Analysis(shapes, { metric, measured: metric, threads, labelSets, time }),
    [shapes, metric, threads, labelSets, time],
  );
  const selected = useMemo(() => findFunction(profile, state.selected), [profile, state.selected]);
  const matches = useMemo(
    () => matchFunctions(profile.functions, state.search),
    [profile, state.search],
  );
  const view = views.find((each) => each === state.view) ?? firstView;
  const chosen = { state, update, views, view, dark, selected, matches, threads, time };
  return { profile, analysis, openMenu, ...chosen };
}

function CurrentView(): VNode {
  const { profile, analysis, view } = useShared();
  const needsSamples = view !== "summary" && view !== "timeline" && view !== "diff";
  const Component = needsSamples && !analysis.hasFrames ? NothingToShow : COMPONENTS[view];
  const timed = profile.slotCount > 0 && (!analysis.metric.snapshot || profile.heap !== null);
  return (
    <>
      {timed && needsSamples && <Overview />}
      {profile.stacksEstimated && (
        <p class="caveat">
          This profile holds a call graph, not stacks. The widths in flame graphs, and whatever is
          filtered, are estimates.
        </p>
      )}
      <Filters />
      <main class="view">
        <Component />
      </main>
    </>
  );
}

/** The whole viewer for one profile. It fills its parent, which should be a flex column. */
export function Viewer({ profile }: { readonly profile: Profile }): VNode {
  const [menu, setMenu] = useState<MenuTarget>();
  const [helping, setHelping] = useState(false);
  const shared = useSharedValue(profile, setMenu);
  useShortcuts(shared, () => setHelping((open) => !open));
  return (
    <SharedContext.Provider value={shared}>
      <div class="viewer">
        <Header onHelp={() => setHelping(true)} />
        <CurrentView />
        {menu && <FunctionMenu target={menu} onClose={() => setMenu(undefined)} />}
        {helping && <HelpSheet onClose={() => setHelping(false)} />}
      </div>
    </SharedContext.Provider>
  );
}
