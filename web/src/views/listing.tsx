// The selected function's source, with the cost of each line.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { basename, formatShare, formatValue } from "../model/format.ts";
import { holdsText, type Listing, listFunction, type SourceLine } from "../model/source.ts";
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

function Lines({ listings }: { readonly listings: readonly Listing[] }): VNode {
  const { state } = useShared();
  const entries = useMemo(() => entriesOf(listings), [listings]);
  const lines = listings.flatMap((listing) => listing.lines);
  const hottest = lines.reduce((most, each) => (each.total > most.total ? each : most));
  const current = lines.find(({ line }) => line === state.line) ?? hottest;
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

function useListings(func: number): Listing[] {
  const { analysis } = useShared();
  return useMemo(() => (func === NONE ? [] : listFunction(analysis, func)), [analysis, func]);
}

export function FunctionListing({ func }: { readonly func: number }): VNode {
  const listings = useListings(func);
  return (
    <section class="listing pane">
      <div class="pane-title">{func !== NONE && <FunctionName func={func} />}</div>
      {listings.length === 0 ? (
        <Notice title="No lines are known for this function">
          Build it with <code>-g</code>, or install its debug symbols, and record again.
          Optimization can stay on.
        </Notice>
      ) : (
        <Lines listings={listings} />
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

/** The selected function's source beneath the flame graph, when the profile holds it. */
export function SourcePeek(): VNode | null {
  const { profile, selected, update } = useShared();
  const anyText = useMemo(() => holdsText(profile), [profile]);
  const listings = useListings(anyText ? selected : NONE);
  if (!hasText(listings)) return null;
  return (
    <section class="listing pane lower-pane">
      <div class="pane-title">
        <FunctionName func={selected} />
        <span class="muted">over all its callers</span>
        <button type="button" class="link" onClick={() => update({ selected: "", line: 0 })}>
          Close
        </button>
      </div>
      <Lines listings={listings} />
    </section>
  );
}
