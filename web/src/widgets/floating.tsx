import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** A position in the window. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

interface Props {
  readonly at: Point;
  readonly gap: number;
  readonly class: string;
  readonly children: ComponentChildren;
}

export const TOOLTIP_GAP = 14;
const WINDOW_MARGIN = 8;

/** A panel beside a point, moved as needed to stay inside the window. */
export function Floating({ at, gap, class: className, children }: Props): VNode {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = ref.current;
    const fitsBelow = at.y + gap + height + WINDOW_MARGIN <= window.innerHeight;
    const left = Math.min(at.x + gap, window.innerWidth - width - WINDOW_MARGIN);
    const top = fitsBelow ? at.y + gap : at.y - gap - height;
    style.translate = `${Math.round(Math.max(left, 0))}px ${Math.round(Math.max(top, 0))}px`;
  });
  return (
    <div ref={ref} class={`floating ${className}`}>
      {children}
    </div>
  );
}
