import { Fragment, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatValue, plural } from "../model/format.ts";
import { spellThreads } from "../model/state.ts";
import { groupByProcess, showsHeap, Timeline } from "../model/timeline.ts";
import { Notice } from "../widgets/controls.tsx";
import { VirtualList } from "../widgets/virtual-list.tsx";
import { useShared } from "./context.ts";
import { Swatch } from "./frames.tsx";
import { Overview, type RangeControl, Track, useRangeControl } from "./track.tsx";

const ROW_HEIGHT = 30;

/** A process with its threads, or one thread. */
interface Lane {
  readonly name: string;
  readonly id: number;
  readonly threads: readonly number[];
  readonly isProcess: boolean;
}

function LaneLabel({ lane, total }: { readonly lane: Lane; readonly total: number }): VNode {
  const { profile, analysis, threads, update } = useShared();
  const count = profile.threads.length;
  const chosen = lane.threads.filter((thread) => threads?.[thread] !== 0).length;
  const choose = (flags: Uint8Array, on: boolean): void => {
    for (const thread of lane.threads) flags[thread] = +on;
    update({ threads: spellThreads(flags) });
  };
  return (
    <div class="lane-label">
      <label>
        <input
          type="checkbox"
          checked={chosen === lane.threads.length}
          indeterminate={chosen > 0 && chosen < lane.threads.length}
          onChange={({ currentTarget }) =>
            choose(threads?.slice() ?? new Uint8Array(count).fill(1), currentTarget.checked)
          }
        />
        <span class="clip" title={lane.name}>
          {lane.name}
        </span>
        {lane.id > 0 && <span class="muted">{lane.id}</span>}
      </label>
      <button type="button" class="link" onClick={() => choose(new Uint8Array(count), true)}>
        only
      </button>
      <span class="figure">{formatValue(total, analysis.metric.unit)}</span>
    </div>
  );
}

interface LaneProps {
  readonly lane: Lane;
  readonly timeline: Timeline;
  /** Undefined when the samples have no times. */
  readonly control: RangeControl | undefined;
}

interface ThreadTrackProps {
  readonly thread: number;
  readonly timeline: Timeline;
  readonly control: RangeControl;
}

function ThreadTrack({ thread, timeline, control }: ThreadTrackProps): VNode {
  const activity = useMemo(() => timeline.ofThread(thread), [timeline, thread]);
  return <Track activity={activity} control={control} />;
}

function LaneRow({ lane, timeline, control }: LaneProps): VNode {
  const { threads } = useShared();
  const [first] = lane.threads;
  const total = lane.threads.reduce((sum, thread) => sum + timeline.threadTotals[thread], 0);
  const off = lane.threads.every((thread) => threads?.[thread] === 0);
  return (
    <div class={`lane ${lane.isProcess ? "process" : "thread"}${off ? " off" : ""}`}>
      <LaneLabel lane={lane} total={total} />
      {lane.threads.length > 1 ? (
        <span class="muted">{plural(lane.threads.length, "thread")}</span>
      ) : (
        control && <ThreadTrack thread={first} timeline={timeline} control={control} />
      )}
    </div>
  );
}

function useLanes(timeline: Timeline): Lane[] {
  const { threads } = useShared().profile;
  const threadLane = (index: number): Lane => {
    const { name, tid } = threads[index];
    return { name: name || "thread", id: tid, threads: [index], isProcess: false };
  };
  return useMemo(
    () =>
      groupByProcess(threads, timeline.threadTotals).flatMap(({ name, pid, threads: members }) => [
        { name: name || "process", id: pid, threads: members, isProcess: true },
        ...(members.length > 1 ? members.map(threadLane) : []),
      ]),
    [threads, timeline],
  );
}

export function TimelineView(): VNode {
  const { profile, analysis, threads } = useShared();
  const { metric, shapes } = analysis;
  const { labelSets } = analysis.scope;
  const timeline = useMemo(
    () => new Timeline(shapes, metric, labelSets),
    [shapes, metric, labelSets],
  );
  const lanes = useLanes(timeline);
  const rangeControl = useRangeControl();
  const control = profile.slotCount > 0 && !metric.snapshot ? rangeControl : undefined;
  if (!control && !profile.heap && profile.threads.length < 2) {
    return (
      <Notice title="There is no timeline to show">
        {metric.snapshot
          ? "This metric is a snapshot of one moment. Choose another at the top right."
          : "The samples in this profile carry no times. Those from sonde record do."}
      </Notice>
    );
  }
  const row = (lane: Lane, index: number): VNode => (
    <LaneRow key={index} lane={lane} timeline={timeline} control={control} />
  );
  return (
    <>
      <div class="lane lane-titles">
        <b>
          {showsHeap(profile, metric) ? "Heap size" : threads ? "Chosen threads" : "All threads"}
        </b>
        {profile.slotCount > 0 ? (
          <Overview control={rangeControl} />
        ) : (
          <span class="muted">These samples carry no times.</span>
        )}
      </div>
      <VirtualList items={lanes} rowHeight={ROW_HEIGHT} row={row} />
      <footer class="footer">
        <span class="clip">Drag across a track to choose a time range. It filters every view.</span>
        <span class="legend">
          {timeline.layers.map(({ title, colour }) => (
            <Fragment key={title}>
              <Swatch colour={`var(${colour})`} /> {title}
            </Fragment>
          ))}
        </span>
      </footer>
    </>
  );
}
