import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatValue } from "../model/format.ts";
import { percent } from "../widgets/controls.tsx";
import type { Timeline } from "./api.ts";
import type { TimeRange } from "./query.ts";
import { formatRange, ticksOf } from "./times.ts";

const TICK_COUNT = 10;
const HEADROOM = 1.3; // leaves the caption clear of the tallest bar

function formatRate(total: number, { step, metric, unit }: Timeline): string {
  if (unit !== "nanoseconds") return `${formatValue(total / step, unit ?? "")} a second`;
  return `${Number((total / step / 1e9).toPrecision(3))} ${metric === "cpu" ? "cores" : "threads"}`;
}

interface Props {
  readonly timeline: Timeline;
  readonly picked?: TimeRange;
  readonly onPick: (range: TimeRange | undefined) => void;
}

/** Cost over time. A drag picks whole steps, and a click picks everything again. */
export function Chart({ timeline, picked, onPick }: Props): VNode {
  const { points, step } = timeline;
  const [anchor, setAnchor] = useState<number>();
  const [hovered, setHovered] = useState<number>();
  const start = points[0]?.time ?? timeline.from;
  const place = (time: number): number => (time - start) / (step * points.length);
  const span = (a: number, b: number): TimeRange => [
    start + Math.min(a, b) * step,
    start + (Math.max(a, b) + 1) * step,
  ];
  const indexAt = (event: PointerEvent): number => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    const index = Math.floor(((event.clientX - left) / width) * points.length);
    return Math.min(Math.max(index, 0), points.length - 1);
  };

  const peak = Math.max(0, ...points.map(({ total }) => total));
  const outline = points.map(({ total }) => `V${1 - total / (peak * HEADROOM || 1)}h1`).join("");
  const shown = anchor === undefined ? picked : span(anchor, hovered ?? anchor);
  const under = hovered === undefined ? undefined : points[hovered];
  const caption = under
    ? `${formatRate(under.total, timeline)}, ${formatRange([under.time, under.time + step])}`
    : peak > 0
      ? `${timeline.metric}, at most ${formatRate(peak, timeline)}. Drag to select a time.`
      : "No samples in this range";
  return (
    <>
      <div
        class="track"
        role="img"
        aria-label={`${timeline.metric} over time`}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(indexAt(event));
        }}
        onPointerMove={(event) => setHovered(indexAt(event))}
        onPointerLeave={() => setHovered(undefined)}
        onPointerCancel={() => setAnchor(undefined)}
        onPointerUp={(event) => {
          const end = indexAt(event);
          if (anchor !== undefined) onPick(end === anchor ? undefined : span(anchor, end));
          setAnchor(undefined);
        }}
      >
        <svg viewBox={`0 0 ${points.length} 1`} preserveAspectRatio="none" aria-hidden="true">
          <path d={`M0 1${outline}V1z`} />
        </svg>
        {shown && (
          <div
            class="range"
            style={{ left: percent(place(shown[0])), right: percent(1 - place(shown[1])) }}
          />
        )}
        <span class="chart-caption">{caption}</span>
      </div>
      <div class="axis">
        {ticksOf([start, start + step * points.length], TICK_COUNT).map(([time, text]) => (
          <span key={time} style={{ left: percent(place(time)) }}>
            {text}
          </span>
        ))}
      </div>
    </>
  );
}
