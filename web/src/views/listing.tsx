// The selected function's source, with the cost of each line.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { FlameNode } from "../model/flame-tree.ts";
import { basename, formatShare, formatValue } from "../model/format.ts";
import { costliestLine, type Listing, listFunction, type SourceLine } from "../model/source.ts";
import { NONE } from "../model/tree.ts";
import { Notice, percent } from "../widgets/controls.tsx";
import { VirtualList } from "../widgets/virtual-list.tsx";
import { useShared } from "./context.ts";
import { FunctionName } from "./frames.tsx";

const LINE_HEIGHT = 20;

/** A line, the name that heads another file's lines, or "" for lines that are left out. */
type Entry = SourceLine | string;

function entriesOf(listings: readonly Listing[]): Entry[] {
  return listings.flatMap(({ path, lines }, index) => [
    ...(index > 0 ? [basename(path)] : []),
    ...lines.flatMap((each, at): Entry[] =>
      at > 0 && each.line > lines[at - 1].line + 1 ? ["", each] : [each],
    ),
  ]);
}

function hasText(listings: readonly Listing[]): boolean {
  return listings.some(({ lines }) => lines.some(({ text }) => text !== undefined));
}

interface LineProps {
  readonly line: SourceLine;
  readonly hottest: number;
  readonly current: boolean;
}

function Line({ line: { line, text, self, total }, hottest, current }: LineProps): VNode {
  const { analysis } = useShared();
  const share = (value: number): string => (value > 0 ? formatShare(analysis.share(value)) : "");
  return (
    <div class="line" aria-current={current} style={{ "--heat": percent(total / hottest) }}>
      <span class="figure self">{share(self)}</span>
      <span class="figure total">{share(total)}</span>
      <span class="figure muted">{total > 0 && formatValue(total, analysis.metric.unit)}</span>
      <span class="figure number">{line}</span>
      <code>{text}</code>
    </div>
  );
}

/** The line numbered `wanted`, or else the costliest. */
function chooseLine(listings: readonly Listing[], wanted: number): SourceLine | undefined {
  const costly = listings.flatMap(({ lines }) => lines).filter(({ total }) => total > 0);
  return costly.find(({ line }) => line === wanted) ?? costliestLine(listings);
}

interface LinesProps {
  readonly listings: readonly Listing[];
  readonly current: SourceLine;
}

function Lines({ listings, current }: LinesProps): VNode {
  const entries = useMemo(() => entriesOf(listings), [listings]);
  const hottest = costliestLine(listings) ?? current;
  const row = (entry: Entry, index: number): VNode =>
    typeof entry === "string" ? (
      <div key={index} class="line-gap muted">
        {entry || "⋯"}
      </div>
    ) : (
      <Line key={index} line={entry} hottest={hottest.total} current={entry === current} />
    );
  return (
    <>
      <div class="line column-titles">
        <span class="figure">Self</span>
        <span class="figure">Total</span>
        <span />
        <span class="figure">Line</span>
        <span class="path clip" title={listings[0].path}>
          {basename(listings[0].path)}
        </span>
      </div>
      <VirtualList
        items={entries}
        rowHeight={LINE_HEIGHT}
        row={row}
        reveal={entries.indexOf(current)}
        attributes={{ tabIndex: 0, role: "region", "aria-label": "Source lines" }}
      />
    </>
  );
}

function useListings(func: number, box?: FlameNode): Listing[] {
  const { analysis } = useShared();
  return useMemo(
    () => (func === NONE ? [] : listFunction(analysis, func, box)),
    [analysis, func, box],
  );
}

export function FunctionListing({ func }: { readonly func: number }): VNode {
  const listings = useListings(func);
  const current = chooseLine(listings, useShared().state.line);
  return (
    <section class="listing pane">
      <div class="pane-title">{func !== NONE && <FunctionName func={func} />}</div>
      {current ? (
        <Lines listings={listings} current={current} />
      ) : (
        <Notice title="No lines are known for this function">
          Build it with <code>-g</code>, or install its debug symbols, and record again.
          Optimization can stay on.
        </Notice>
      )}
      {listings.length > 0 && !hasText(listings) && (
        <p class="caveat">
          The profile holds no text for these lines. Name the folder with the source:{" "}
          <code>sonde view --source-dir DIR</code>.
        </p>
      )}
    </section>
  );
}

interface PeekProps {
  readonly func: number;
  /** 0 for the costliest. */
  readonly line: number;
  /** The box of a flame graph by function whose cost is shown, in place of all the function's. */
  readonly box: FlameNode | undefined;
  readonly onClose: () => void;
}

/** A function's source beneath a graph, or just its file and line when the text is not held. */
export function SourcePeek({ func, line, box, onClose }: PeekProps): VNode | null {
  const listings = useListings(func, box);
  const current = chooseLine(listings, line);
  const listing = listings.find(({ lines }) => current && lines.includes(current));
  if (!current || !listing) return null;
  const title = (remark: string): VNode => (
    <div class="pane-title">
      <FunctionName func={func} />
      <span class="muted clip">{remark}</span>
      <button type="button" class="link" onClick={onClose}>
        Close
      </button>
    </div>
  );
  if (!hasText(listings)) {
    const place = `${basename(listing.path)}:${current.line}`;
    return (
      <section class="place">{title(`at ${place}, whose text is not in the profile`)}</section>
    );
  }
  return (
    <section class="listing pane lower-pane">
      {title(box ? "along this call path" : "over all its callers")}
      <Lines listings={listings} current={current} />
    </section>
  );
}

/** The same for the selected function, within `box` if that is one of its own. */
export function SelectedSource({ box }: { readonly box?: FlameNode | undefined }): VNode {
  const { profile, state, selected, update } = useShared();
  const within = box?.parent && profile.frames.func[box.frame] === selected ? box : undefined;
  const close = (): void => update({ selected: "", line: 0 });
  return <SourcePeek func={selected} line={state.line} box={within} onClose={close} />;
}
