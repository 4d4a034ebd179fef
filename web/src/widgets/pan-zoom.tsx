import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Extent } from "../model/graph-layout.ts";
import { useSize } from "./use-size.ts";

interface Camera {
  readonly x: number;
  readonly y: number;
  readonly scale: number;
}

const MIN_SCALE = 0.05;
const MAX_SCALE = 3;
/** A drawing starts no smaller than this, since its text could not be read. */
const READABLE_SCALE = 0.7;
const WIDE_ALLOWANCE = 0.75;
const KEY_ZOOM = 1.25;
const KEY_PAN = 80;
const WHEEL_ZOOM_PER_PIXEL = 0.002;
const DRAG_THRESHOLD = 4;

function fitted(content: Extent, view: Extent, minScale: number): Camera {
  const whole = Math.min(view.width / content.width, view.height / content.height, 1);
  // Scrolling down is natural, so a tall drawing may overflow sooner than a wide one.
  const across = Math.max(view.width / content.width, minScale * WIDE_ALLOWANCE);
  const scale = Math.max(whole, Math.min(minScale, across));
  const x = (view.width - content.width * scale) / 2;
  return { x, y: Math.max((view.height - content.height * scale) / 2, 0), scale };
}

function zoomedAbout(camera: Camera, factor: number, x: number, y: number): Camera {
  const scale = Math.min(Math.max(camera.scale * factor, MIN_SCALE), MAX_SCALE);
  const applied = scale / camera.scale;
  return { x: x - (x - camera.x) * applied, y: y - (y - camera.y) * applied, scale };
}

function afterKey(key: string, camera: Camera, content: Extent, view: Extent): Camera | undefined {
  const pan = (x: number, y: number): Camera => ({ ...camera, x: camera.x + x, y: camera.y + y });
  const zoom = (by: number): Camera => zoomedAbout(camera, by, view.width / 2, view.height / 2);
  const cameras: Record<string, Camera | undefined> = {
    ArrowLeft: pan(KEY_PAN, 0),
    ArrowRight: pan(-KEY_PAN, 0),
    ArrowUp: pan(0, KEY_PAN),
    ArrowDown: pan(0, -KEY_PAN),
    "+": zoom(KEY_ZOOM),
    "=": zoom(KEY_ZOOM),
    "-": zoom(1 / KEY_ZOOM),
    "0": fitted(content, view, MIN_SCALE),
  };
  return cameras[key];
}

/** Pans with the pointer until it is released. A press that hardly moves stays a click. */
function startDrag(press: PointerEvent, from: Camera, setCamera: (camera: Camera) => void): void {
  const surface = press.currentTarget;
  const drag = new AbortController();
  const follow = ({ clientX, clientY, pointerId }: PointerEvent): void => {
    const [x, y] = [clientX - press.clientX, clientY - press.clientY];
    if (Math.hypot(x, y) < DRAG_THRESHOLD) return;
    if (surface instanceof Element) surface.setPointerCapture(pointerId);
    setCamera({ ...from, x: from.x + x, y: from.y + y });
  };
  window.addEventListener("pointermove", follow, drag);
  window.addEventListener("pointerup", () => drag.abort(), drag);
}

interface Props {
  readonly name: string;
  /** The size of the drawing. The view starts afresh when this is another object. */
  readonly content: Extent;
  /** A point of the drawing to bring into view. */
  readonly reveal: { readonly x: number; readonly y: number } | undefined;
  readonly children: ComponentChildren;
}

function revealing(camera: Camera, point: Props["reveal"], view: Extent): Camera {
  if (!point) return camera;
  const axis = (origin: number, at: number, length: number): number => {
    const shown = origin + at * camera.scale;
    return shown > 0 && shown < length ? origin : length / 2 - at * camera.scale;
  };
  const x = axis(camera.x, point.x, view.width);
  return { ...camera, x, y: axis(camera.y, point.y, view.height) };
}

const BUTTONS = [
  ["+", "+", "Zoom in"],
  ["-", "−", "Zoom out"],
  ["0", "Fit", "Show all of it"],
];

export function PanZoom({ name, content, reveal, children }: Props): VNode {
  const surface = useRef<HTMLDivElement>(null);
  const view = useSize(surface);
  const [camera, setCamera] = useState<Camera>({ x: 0, y: 0, scale: 1 });
  useLayoutEffect(() => setCamera(fitted(content, view, READABLE_SCALE)), [content, view.width]);
  useLayoutEffect(() => setCamera((old) => revealing(old, reveal, view)), [reveal, view]);

  const press = (key: string): boolean => {
    const next = afterKey(key, camera, content, view);
    if (next) setCamera(next);
    return next !== undefined;
  };
  const onWheel = (event: WheelEvent): void => {
    const { left = 0, top = 0 } = surface.current?.getBoundingClientRect() ?? {};
    const factor = Math.exp(-event.deltaY * WHEEL_ZOOM_PER_PIXEL);
    event.preventDefault();
    setCamera((old) => zoomedAbout(old, factor, event.clientX - left, event.clientY - top));
  };
  const transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`;
  return (
    <div class="pan-zoom">
      <div
        ref={surface}
        class="surface"
        role="tree"
        aria-label={name}
        tabIndex={0}
        onWheel={onWheel}
        onPointerDown={(event) => event.button === 0 && startDrag(event, camera, setCamera)}
        onKeyDown={(event) =>
          !event.ctrlKey && !event.altKey && press(event.key) && event.preventDefault()
        }
      >
        <div class="drawing" style={{ transform }}>
          {children}
        </div>
      </div>
      <div class="zoom-buttons">
        {BUTTONS.map(([key, label, hint]) => (
          <button key={key} type="button" class="button" title={hint} onClick={() => press(key)}>
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}
