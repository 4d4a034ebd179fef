import type { ComponentChildren, HTMLAttributes, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "./use-size.ts";

interface Props<Item> {
  readonly items: readonly Item[];
  readonly rowHeight: number;
  readonly row: (item: Item, index: number) => ComponentChildren;
  /** The index of a row to keep in view, or -1. */
  readonly reveal?: number;
  readonly attributes?: HTMLAttributes<HTMLDivElement>;
}

const SPARE_ROWS = 4;

/** A scrolling list that holds only the rows in view. */
export function VirtualList<Item>(props: Props<Item>): VNode {
  const { items, rowHeight, reveal = -1 } = props;
  const ref = useRef<HTMLDivElement>(null);
  const { height } = useSize(ref);
  const [scrollTop, setScrollTop] = useState(0);

  useLayoutEffect(() => {
    const list = ref.current;
    if (!list || reveal < 0 || height === 0) return;
    const top = reveal * rowHeight;
    if (top >= list.scrollTop && top + rowHeight <= list.scrollTop + height) return;
    list.scrollTop = top - (height - rowHeight) / 2;
    setScrollTop(list.scrollTop);
  }, [reveal, rowHeight, height, items]);

  const first = Math.max(Math.floor(scrollTop / rowHeight) - SPARE_ROWS, 0);
  const end = Math.ceil((scrollTop + height) / rowHeight) + SPARE_ROWS;
  const style = {
    height: `${items.length * rowHeight}px`,
    paddingTop: `${Math.min(first, items.length) * rowHeight}px`,
    "--row-height": `${rowHeight}px`,
  };
  return (
    <div
      {...props.attributes}
      class="virtual-list"
      ref={ref}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
    >
      <div style={style}>
        {items.slice(first, end).map((item, offset) => props.row(item, first + offset))}
      </div>
    </div>
  );
}

const PAGE_ROWS = 15;

/** Where `key` moves the choice in a list of `count` rows; undefined for any other key. */
export function moveInList(key: string, index: number, count: number): number | undefined {
  const targets: Record<string, number | undefined> = {
    ArrowDown: index + 1,
    ArrowUp: index - 1,
    PageDown: index + PAGE_ROWS,
    PageUp: index - PAGE_ROWS,
    Home: 0,
    End: count - 1,
  };
  const target = targets[key];
  return target === undefined || count === 0 ? undefined : Math.max(Math.min(target, count - 1), 0);
}
