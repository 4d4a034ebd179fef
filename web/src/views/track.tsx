// Activity along the time axis, on which a range can be chosen.

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatDuration, formatValue } from "../model/format.ts";
import type { SlotRange } from "../model/state.ts";
import { type Activity, axisTicks, overview } from "../model/timeline.ts";
import { prepareCanvas, themeValue } from "../widgets/canvas.ts";
import { percent } from "../widgets/controls.tsx";
import { Floating, type Point, TOOLTIP_GAP } from "../widgets/floating.tsx";
import { type Size, useSize } from "../widgets/use-size.ts";
import { useShared } from "./context.ts";

const TICK_COUNT = 10;
const KEY_STEPS = 20;
const DRAG_THRESHOLD = 3;

/** The chosen range, shown live while it is dragged, and what tracks call to drag it. */
export interface RangeControl {
  readonly range: SlotRange | undefined;
  readonly onPress: (event: PointerEvent, track: DOMRect) => void;
}

export function useRangeControl(): RangeControl {
  const { profile, time, update } = useShared();
  const [dragged, setDragged] = useState<SlotRange>();
  const onPress = (press: PointerEvent, track: DOMRect): void => {
    const slotAt = (x: number): number =>
      Math.min(Math.max((x - track.left) / track.width, 0), 1) * profile.slotCount;
    const rangeTo = ({ clientX }: PointerEvent): SlotRange | undefined => {
      if (Math.abs(clientX - press.clientX) < DRAG_THRESHOLD) return undefined;
      const ends = [slotAt(press.clientX), slotAt(clientX)];
      return [Math.floor(Math.min(...ends)), Math.ceil(Math.max(...ends))];
    };
    const drag = new AbortController();
    const finish = (release: PointerEvent): void => {
      drag.abort();
      setDragged(undefined);
      update({ time: rangeTo(release)?.join("-") ?? "" });
    };
    window.addEventListener("pointermove", (move) => setDragged(rangeTo(move)), drag);
    window.addEventListener("pointerup", finish, drag);
    window.addEventListener("pointercancel", () => drag.abort(), drag);
  };
  return { range: dragged ?? time, onPress };
}

/** Paints the top of the stack first, and each lower layer over it. */
function paintActivity(
  context: CanvasRenderingContext2D,
  { width, height }: Size,
  { layers, stacked, full }: Activity,
): void {
  for (let layer = layers.length - 1; layer >= 0; layer--) {
    const slots = stacked[layer];
    const step = width / slots.length;
    context.beginPath();
    context.moveTo(0, height);
    for (const [slot, value] of slots.entries()) {
      const top = value > 0 ? height - Math.max(Math.min(value / full, 1) * height, 1) : height;
      context.lineTo(slot * step, top);
      context.lineTo((slot + 1) * step, top);
    }
    context.lineTo(width, height);
    context.fillStyle = themeValue(layers[layer].colour);
    context.fill();
  }
}

interface Hover {
  readonly slot: number;
  readonly at: Point;
}

/** What happened in the slot under the mouse. */
function Readout({
  activity,
  hover,
}: {
  readonly activity: Activity;
  readonly hover: Hover;
}): VNode {
  const { slotNs } = useShared().profile;
  const { layers, stacked, unit } = activity;
  const weightOf = (layer: number): number =>
    stacked[layer][hover.slot] - (stacked[layer - 1]?.[hover.slot] ?? 0);
  return (
    <Floating class="tooltip" at={hover.at} gap={TOOLTIP_GAP}>
      <b>At {formatDuration(hover.slot * slotNs)}</b>
      <span class="muted">, for {formatDuration(slotNs)}</span>
      <table>
        <tbody>
          {layers.map(
            ({ title }, layer) =>
              weightOf(layer) > 0 && (
                <tr key={title}>
                  <th>{title}</th>
                  <td>{formatValue(weightOf(layer), unit)}</td>
                </tr>
              ),
          )}
        </tbody>
      </table>
      <div class="remark">Drag to choose a time range</div>
    </Floating>
  );
}

interface TrackProps {
  readonly activity: Activity;
  readonly control: RangeControl;
}

export function Track({ activity, control: { range, onPress } }: TrackProps): VNode {
  const { profile, dark } = useShared();
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(box);
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (context) paintActivity(context, size, activity);
  }, [size, activity, dark]);
  const [hover, setHover] = useState<Hover>();
  const follow = ({ clientX: x, clientY: y, buttons }: PointerEvent): void => {
    const along = (x - (box.current?.getBoundingClientRect().left ?? 0)) / size.width;
    const slot = Math.min(Math.floor(along * profile.slotCount), profile.slotCount - 1);
    setHover(buttons ? undefined : { slot, at: { x, y } });
  };
  const [from, to] = range?.map((slot) => slot / profile.slotCount) ?? [];
  return (
    <div
      ref={box}
      class="track"
      onPointerMove={follow}
      onPointerLeave={() => setHover(undefined)}
      onPointerDown={(event) =>
        event.button === 0 && onPress(event, event.currentTarget.getBoundingClientRect())
      }
    >
      <canvas ref={canvas} />
      {hover && <Readout activity={activity} hover={hover} />}
      {range && <div class="range" style={{ left: percent(from), width: percent(to - from) }} />}
    </div>
  );
}

function rangeAfterKey(event: KeyboardEvent, range: SlotRange, slotCount: number): SlotRange {
  const [from, to] = range;
  const step = Math.ceil(slotCount / KEY_STEPS) * (event.key === "ArrowLeft" ? -1 : 1);
  if (event.shiftKey) return [from, Math.min(Math.max(to + step, from + 1), slotCount)];
  if (to - from >= slotCount) return [0, Math.abs(step)];
  const shift = Math.min(Math.max(step, -from), slotCount - to);
  return [from + shift, to + shift];
}

/** The chosen threads together, under the time axis. */
export function Overview({ control }: { readonly control?: RangeControl }): VNode {
  const { profile, analysis, time, update } = useShared();
  const { metric, threads, labelSets } = analysis.scope;
  const ownControl = useRangeControl();
  const activity = useMemo(
    () => overview(analysis.shapes, { metric, threads, labelSets }),
    [analysis.shapes, metric, threads, labelSets],
  );
  const range = time ?? ([0, profile.slotCount] as const);
  const durationNs = profile.slotCount * profile.slotNs;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Backspace") update({ time: "" });
    if (event.altKey || (event.key !== "ArrowLeft" && event.key !== "ArrowRight")) return;
    update({ time: rangeAfterKey(event, range, profile.slotCount).join("-") }, time && "replace");
  };
  return (
    <div
      class="overview"
      role="slider"
      aria-label="Time range"
      aria-valuemax={profile.slotCount}
      aria-valuenow={range[0]}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div class="axis">
        {axisTicks(durationNs, TICK_COUNT).map((tick) => (
          <span key={tick} style={{ left: percent(tick / durationNs) }}>
            {formatDuration(tick)}
          </span>
        ))}
      </div>
      <Track activity={activity} control={control ?? ownControl} />
      <span class="caption">{activity.caption}</span>
    </div>
  );
}
