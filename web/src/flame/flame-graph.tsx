import type { ComponentChildren, RefObject, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Box, FlameLayout, type NodeOrder } from "../model/flame-layout.ts";
import type { FlameNode } from "../model/flame-tree.ts";
import { prepareCanvas } from "../widgets/canvas.ts";
import { Floating, type Point, TOOLTIP_GAP } from "../widgets/floating.tsx";
import { useSize } from "../widgets/use-size.ts";
import { FlamePainter, ROW_HEIGHT, rowAt, rowTop, type Styling, type Viewport } from "./paint.ts";

export interface FlameGraphProps {
  readonly name: string;
  /** The node that fills the width. */
  readonly zoomed: FlameNode;
  readonly flipped: boolean;
  readonly order?: NodeOrder | undefined;
  readonly styling: Styling;
  readonly tooltip: (node: FlameNode) => ComponentChildren;
  readonly onZoom: (node: FlameNode) => void;
  readonly onMenu: (node: FlameNode, at: Point) => void;
}

/** The node under the mouse, at `at`, or else the one that the keyboard is on. */
interface Cursor {
  readonly node: FlameNode;
  readonly at?: Point;
}

function neighbour(layout: FlameLayout, box: Box, key: string, flipped: boolean): Box | undefined {
  const { node } = box;
  const row = layout.rowOf(node);
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const { boxes } = layout.rows[row];
    return boxes[boxes.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
  }
  if ((key === "ArrowUp") !== flipped) return layout.boxAt(row - 1, box.x + box.width / 2);
  return layout.rows[row + 1]?.boxes.find((child) => child.node.parent === node);
}

/** Scrolls as little as will show `row`. */
function revealRow(scroller: HTMLElement, row: number, flipped: boolean): void {
  const least = (row + 1) * ROW_HEIGHT - scroller.clientHeight;
  const offset = Math.min(Math.max(Math.abs(scroller.scrollTop), least), row * ROW_HEIGHT);
  scroller.scrollTop = flipped ? -offset : offset;
}

interface Scene {
  readonly props: FlameGraphProps;
  readonly layout: FlameLayout;
  readonly viewport: Viewport;
  readonly cursor: Cursor | undefined;
  readonly setCursor: (cursor: Cursor | undefined) => void;
  readonly scroller: RefObject<HTMLElement | null>;
}

function pointBelow({ scroller, layout, viewport }: Scene, box: Box): Point {
  const { left = 0, top = 0 } = scroller.current?.getBoundingClientRect() ?? {};
  return { x: left + box.x, y: top + rowTop(layout.rowOf(box.node), viewport) + ROW_HEIGHT / 2 };
}

function handleKey(scene: Scene, event: KeyboardEvent): void {
  const { props, layout, cursor, scroller } = scene;
  const box = (cursor && layout.boxOf(cursor.node)) ?? layout.boxOf(props.zoomed);
  if (!box || !scroller.current || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.startsWith("Arrow")) {
    const { node } = neighbour(layout, box, event.key, props.flipped) ?? box;
    revealRow(scroller.current, layout.rowOf(node), props.flipped);
    scene.setCursor({ node });
  } else if (event.key === "Enter") {
    props.onZoom(box.node);
  } else if (event.key === "Backspace") {
    props.onZoom(props.zoomed.parent ?? props.zoomed);
  } else if (event.key === "Home") {
    props.onZoom(layout.rows[0].boxes[0].node);
  } else if (event.key === "m" || event.key === "ContextMenu") {
    props.onMenu(box.node, pointBelow(scene, box));
  } else {
    return;
  }
  event.preventDefault();
}

function handleMouse(scene: Scene, event: MouseEvent): void {
  const bounds = scene.scroller.current?.getBoundingClientRect();
  if (!bounds) return;
  const at = { x: event.clientX, y: event.clientY };
  const row = rowAt(at.y - bounds.top, scene.viewport);
  const node = scene.layout.boxAt(row, at.x - bounds.left)?.node;
  scene.setCursor(node && event.type === "mousemove" ? { node, at } : undefined);
  if (node && event.type === "click") scene.props.onZoom(node);
  if (node && event.type === "contextmenu") {
    event.preventDefault();
    scene.props.onMenu(node, at);
  }
}

function CursorMarks({ scene }: { readonly scene: Scene }): VNode | null {
  const { cursor, layout, viewport, props } = scene;
  const box = cursor && layout.boxOf(cursor.node);
  if (!box) return null;
  const style = {
    left: `${box.x}px`,
    top: `${rowTop(layout.rowOf(box.node), viewport)}px`,
    width: `${box.width}px`,
    height: `${ROW_HEIGHT - 1}px`,
  };
  return (
    <>
      <div class="flame-cursor" style={style} />
      <Floating class="tooltip" at={cursor.at ?? pointBelow(scene, box)} gap={TOOLTIP_GAP}>
        {props.tooltip(box.node)}
      </Floating>
    </>
  );
}

/** A canvas the size of the view, under an empty element that scrolls and takes the input. */
export function FlameGraph(props: FlameGraphProps): VNode {
  const { zoomed, flipped, order, styling } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(scroller);
  const [offset, setOffset] = useState(0);
  const [cursor, setCursor] = useState<Cursor>();
  const layout = useMemo(
    () => new FlameLayout(zoomed, size.width, order),
    [zoomed, size.width, order],
  );
  const viewport = useMemo(() => ({ ...size, offset, flipped }), [size, offset, flipped]);
  layout.extend((offset + 2 * size.height) / ROW_HEIGHT);

  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0);
    setOffset(0);
  }, [zoomed.depth, zoomed.frame, flipped]);

  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, viewport);
    if (context) new FlamePainter(context, viewport, styling).paint(layout);
  }, [layout, viewport, styling]);

  const scene = { props, layout, viewport, cursor, setCursor, scroller };
  const onMouse = (event: MouseEvent): void => handleMouse(scene, event);
  return (
    <div class={flipped ? "flame flipped" : "flame"}>
      <canvas ref={canvas} />
      <div
        ref={scroller}
        class={cursor?.at ? "flame-scroller pointing" : "flame-scroller"}
        role="tree"
        aria-label={props.name}
        tabIndex={0}
        onScroll={(event) => setOffset(Math.abs(event.currentTarget.scrollTop))}
        onKeyDown={(event) => handleKey(scene, event)}
        onMouseMove={onMouse}
        onClick={onMouse}
        onContextMenu={onMouse}
        onMouseLeave={() => setCursor(undefined)}
        onBlur={() => setCursor(undefined)}
      >
        <div style={{ height: `${layout.rows.length * ROW_HEIGHT}px` }} />
      </div>
      <div aria-live="polite">
        <CursorMarks scene={scene} />
      </div>
    </div>
  );
}
