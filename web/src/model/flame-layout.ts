// Places the nodes of a flame graph in rows, leaving out those too narrow to see.

import type { FlameNode } from "./flame-tree.ts";

export interface Box {
  readonly node: FlameNode;
  readonly x: number;
  readonly width: number;
}

/** A stretch of a row that holds only nodes too narrow to draw. */
export interface Crumbs {
  readonly x: number;
  readonly width: number;
}

export interface Row {
  /** From left to right. */
  readonly boxes: Box[];
  readonly crumbs: Crumbs[];
}

export type NodeOrder = (a: FlameNode, b: FlameNode) => number;

/** The root, the nearest ancestors and the zoomed node. More would crowd out what it calls. */
const MAX_ROWS_TO_ZOOM = 5;
const MIN_BOX_WIDTH = 1.5;
const MIN_CRUMBS_WIDTH = 0.5;
/** Rows that are not on screen are laid out too, for a true scroll bar, up to this many boxes. */
const OFFSCREEN_BOXES = 25_000;

export class FlameLayout {
  readonly rows: Row[];
  /** How many ancestors of the zoomed node, below the root, have no row. */
  readonly skipped: number;
  readonly zoomRow: number;
  private readonly scale: number;
  private readonly order: NodeOrder | undefined;
  private boxCount = 0;
  private complete = false;

  /** `zoomed` and its ancestors fill `width`. Without `order`, the heaviest child comes first. */
  constructor(zoomed: FlameNode, width: number, order?: NodeOrder) {
    const { path } = zoomed;
    this.skipped = path.splice(1, path.length - MAX_ROWS_TO_ZOOM).length;
    this.zoomRow = path.length - 1;
    this.rows = path.map((node) => ({ boxes: [{ node, x: 0, width }], crumbs: [] }));
    this.scale = zoomed.total > 0 ? width / zoomed.total : 0;
    this.order = order;
  }

  /** Lays out at least `rowCount` rows, if the graph has as many. */
  extend(rowCount: number): void {
    while (!this.complete && (this.rows.length < rowCount || this.boxCount < OFFSCREEN_BOXES)) {
      const row: Row = { boxes: [], crumbs: [] };
      for (const box of this.rows[this.rows.length - 1].boxes) this.placeChildren(box, row);
      if (row.boxes.length + row.crumbs.length > 0) this.rows.push(row);
      this.boxCount += row.boxes.length;
      this.complete = row.boxes.length === 0;
    }
  }

  rowOf(node: FlameNode): number {
    return Math.max(node.depth - this.skipped, 0);
  }

  boxAt(row: number, x: number): Box | undefined {
    return this.rows[row]?.boxes.find((box) => x >= box.x && x < box.x + box.width);
  }

  boxOf(node: FlameNode): Box | undefined {
    return this.rows[this.rowOf(node)]?.boxes.find((box) => box.node === node);
  }

  private placeChildren(parent: Box, row: Row): void {
    const wide: FlameNode[] = [];
    let crumbsWidth = 0;
    for (const child of parent.node.children) {
      const width = child.total * this.scale;
      if (width >= MIN_BOX_WIDTH) wide.push(child);
      else crumbsWidth += width;
    }
    if (this.order) wide.sort(this.order);
    let x = parent.x;
    for (const node of wide) {
      const width = node.total * this.scale;
      row.boxes.push({ node, x, width });
      x += width;
    }
    if (crumbsWidth >= MIN_CRUMBS_WIDTH) row.crumbs.push({ x, width: crumbsWidth });
  }
}
