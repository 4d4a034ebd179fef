// The flame graph whose zoom and arrangement live in the URL, with its toolbar.

import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { FlameGraph } from "../flame/flame-graph.tsx";
import type { Styling } from "../flame/paint.ts";
import type { NodeOrder } from "../model/flame-layout.ts";
import { bottomUp, type FlameNode, type FlameSource, topDown } from "../model/flame-tree.ts";
import { frameFunction, type Profile } from "../model/profile.ts";
import { lineOfBox } from "../model/source.ts";
import type { ViewState } from "../model/state.ts";
import { frameToken } from "../model/token.ts";
import { NONE } from "../model/tree.ts";
import { Toggle } from "../widgets/controls.tsx";
import { type Shared, selection, useShared } from "./context.ts";
import { FrameTooltip, frameLabel, openFrameMenu } from "./frames.tsx";
import { SelectedSource } from "./listing.tsx";

const MAX_CRUMBS = 5;

type Switch = "inverted" | "flipped" | "byName" | "byLine" | "hideInlined";

const SWITCHES: readonly (readonly [Switch, label: string, hint: string, keepsZoom: boolean])[] = [
  ["inverted", "Invert", "Start from where the cost arose, and show the callers (i)", false],
  ["flipped", "Flip", "Put the root at the bottom (f)", true],
  ["byName", "A–Z", "Order by name instead of heaviest first (a)", true],
  ["byLine", "Lines", "A box for each source line instead of each function (l)", false],
  ["hideInlined", "No inlines", "Charge inlined code to the function that holds it (n)", false],
];

/** Follows the zoom's path from `root` as far as it still leads. */
function followZoom(profile: Profile, root: FlameNode, { zoom, byLine }: ViewState): FlameNode {
  let node = root;
  for (const token of zoom) {
    const child = node.children.find(({ frame }) => frameToken(profile, frame, byLine) === token);
    if (!child) break;
    node = child;
  }
  return node;
}

function zoomChange({ profile, analysis, state }: Shared, node: FlameNode): Partial<ViewState> {
  if (node.frame === NONE) return { zoom: [], selected: "", line: 0 };
  return {
    zoom: node.path.slice(1).map(({ frame }) => frameToken(profile, frame, state.byLine)),
    ...selection(profile, profile.frames.func[node.frame], lineOfBox(analysis, node, state.byLine)),
  };
}

function nameOrder(profile: Profile): NodeOrder {
  const { line } = profile.frames;
  return (a, b) => {
    const [first, second] = [a, b].map(({ frame }) => frameFunction(profile, frame).name);
    return first === second ? line[a.frame] - line[b.frame] : first < second ? -1 : 1;
  };
}

function Breadcrumbs({ zoomed }: { readonly zoomed: FlameNode }): VNode {
  const shared = useShared();
  const { profile, state, update } = shared;
  const [root, ...rest] = zoomed.path;
  const crumb = (node: FlameNode): VNode => (
    <button
      key={node.depth}
      type="button"
      class="clip"
      onClick={() => update(zoomChange(shared, node))}
    >
      {frameLabel(profile, node.frame, state.byLine)}
    </button>
  );
  return (
    <nav class="breadcrumbs" aria-label="Zoom">
      {crumb(root)}
      {rest.length > MAX_CRUMBS && <span class="muted">…</span>}
      {rest.slice(-MAX_CRUMBS).map(crumb)}
    </nav>
  );
}

interface Props {
  readonly source: FlameSource;
  readonly styling: Styling;
  readonly figures: (node: FlameNode) => ComponentChildren;
  /** More controls for the toolbar. */
  readonly controls?: (zoomed: FlameNode) => ComponentChildren;
}

export function ZoomableFlame({ source, styling, figures, controls }: Props): VNode {
  const shared = useShared();
  const { profile, state, update } = shared;
  const { inverted, byName, byLine } = state;
  const root = useMemo(() => (inverted ? bottomUp : topDown)(source), [source, inverted]);
  const zoomed = useMemo(() => followZoom(profile, root, state), [profile, root, state]);
  const order = useMemo(() => (byName ? nameOrder(profile) : undefined), [profile, byName]);
  return (
    <>
      <div class="toolbar">
        <Breadcrumbs zoomed={zoomed} />
        {controls?.(zoomed)}
        {SWITCHES.map(([name, label, hint, keepsZoom]) => (
          <Toggle
            key={name}
            label={label}
            hint={hint}
            on={state[name]}
            set={(on) => update({ [name]: on, zoom: keepsZoom ? state.zoom : [] })}
          />
        ))}
      </div>
      <FlameGraph
        name="Flame graph"
        zoomed={zoomed}
        flipped={state.flipped}
        order={order}
        styling={styling}
        tooltip={(node) => (
          <FrameTooltip node={node} byLine={byLine}>
            {figures(node)}
          </FrameTooltip>
        )}
        onZoom={(node) => update(zoomChange(shared, node))}
        onMenu={(node, at) => openFrameMenu(shared, node, byLine, at)}
      />
      <SelectedSource box={byLine ? undefined : zoomed} />
    </>
  );
}
