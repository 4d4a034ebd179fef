// Draws the rows of a flame graph that are in view.

import type { Box, FlameLayout, Row } from "../model/flame-layout.ts";
import type { FlameNode } from "../model/flame-tree.ts";
import { ELLIPSIS, plural, withoutOuterScope } from "../model/format.ts";
import { themeValue } from "../widgets/canvas.ts";
import type { Size } from "../widgets/use-size.ts";

export const ROW_HEIGHT = 22;
const FONT_SIZE = 12;
const TEXT_PADDING = 5;
const MIN_TEXT_WIDTH = 26;
const MIN_ROUNDED_WIDTH = 8;
const CORNER_RADIUS = 2.5;
const FIGURE_GAP = 16;
const FADED = 0.45;
const MUTED = 0.55;
const MIN_CHARACTERS = 2;
const FIGURE_ALPHA = 0.68;
const CRUMBS_ALPHA = 0.16;
const WAITING_HEIGHT = 3;

export interface Look {
  readonly colour: string;
  /** Whether the colour is bright even in the dark theme, and so takes dark text. */
  readonly bright?: boolean;
  readonly italic?: boolean;
  readonly muted?: boolean;
  readonly outlined?: boolean;
  /** The share of its time that was spent waiting, which a line along its foot shows. */
  readonly waiting?: number;
}

/** What a flame graph's nodes look like and say. */
export interface Styling {
  look(node: FlameNode): Look;
  label(node: FlameNode): string;
  /** Shown at the right of a box that has room for it. */
  figure(node: FlameNode): string;
}

export interface Viewport extends Size {
  /** How far the view is scrolled away from the root. */
  readonly offset: number;
  readonly flipped: boolean;
}

export function rowTop(row: number, { offset, flipped, height }: Viewport): number {
  const fromRoot = row * ROW_HEIGHT - offset;
  return flipped ? height - fromRoot - ROW_HEIGHT : fromRoot;
}

export function rowAt(y: number, { offset, flipped, height }: Viewport): number {
  return Math.floor(((flipped ? height - y : y) + offset) / ROW_HEIGHT);
}

export class FlamePainter {
  private readonly context: CanvasRenderingContext2D;
  private readonly viewport: Viewport;
  private readonly styling: Styling;
  private readonly ink = themeValue("--text");
  private readonly darkInk = themeValue("--text-on-bright");
  private readonly waitingColour = themeValue("--waited");
  private readonly font = `${FONT_SIZE}px ${themeValue("--font")}`;
  private readonly characterWidths = new Map<string, number>();

  constructor(context: CanvasRenderingContext2D, viewport: Viewport, styling: Styling) {
    this.context = context;
    this.viewport = viewport;
    this.styling = styling;
    context.textBaseline = "middle";
    context.textRendering = "optimizeSpeed";
    context.strokeStyle = this.ink;
  }

  /** The rows before the zoomed one are faded: their width no longer stands for their weight. */
  paint(layout: FlameLayout): void {
    const { offset, height } = this.viewport;
    const end = Math.min(Math.ceil((offset + height) / ROW_HEIGHT), layout.rows.length);
    for (let row = Math.floor(offset / ROW_HEIGHT); row < end; row++) {
      this.paintRow(layout.rows[row], rowTop(row, this.viewport), row < layout.zoomRow);
    }
    if (layout.skipped > 0) this.paintSkipped(layout.skipped);
  }

  private paintSkipped(count: number): void {
    const { context, viewport } = this;
    context.font = this.font;
    context.textAlign = "center";
    context.fillStyle = this.ink;
    context.globalAlpha = FIGURE_ALPHA;
    const text = `and ${plural(count, "more level")} · click to zoom out`;
    context.fillText(text, viewport.width / 2, rowTop(0, viewport) + ROW_HEIGHT / 2);
  }

  private paintRow(row: Row, top: number, faded: boolean): void {
    const { context } = this;
    for (const box of row.boxes) {
      const look = this.styling.look(box.node);
      context.globalAlpha = faded ? FADED : 1;
      context.fillStyle = look.colour;
      this.fillBox(box.x, box.width, top, look.outlined);
      if (look.waiting && !look.muted) this.paintWaiting(box, top, look.waiting);
      if (box.width >= MIN_TEXT_WIDTH) this.paintText(box, top, look, faded);
    }
    context.globalAlpha = CRUMBS_ALPHA;
    context.fillStyle = this.ink;
    for (const { x, width } of row.crumbs) this.fillBox(x, width, top, false);
  }

  private paintWaiting({ x, width }: Box, top: number, share: number): void {
    this.context.fillStyle = this.waitingColour;
    const foot = top + ROW_HEIGHT - 1 - WAITING_HEIGHT;
    this.context.fillRect(x, foot, (width - 1) * share, WAITING_HEIGHT);
  }

  private fillBox(x: number, width: number, top: number, outlined = false): void {
    const { context } = this;
    const { ratio } = this.viewport;
    const snap = (position: number): number => Math.round(position * ratio) / ratio;
    const left = snap(x);
    const gap = width >= MIN_ROUNDED_WIDTH ? 1 : 1 / ratio;
    const inner = Math.max(snap(x + width) - left - gap, 1 / ratio);
    if (width < MIN_ROUNDED_WIDTH) {
      context.fillRect(left, snap(top), inner, ROW_HEIGHT - 1);
      return;
    }
    context.beginPath();
    context.roundRect(left, snap(top), inner, ROW_HEIGHT - 1, CORNER_RADIUS);
    context.fill();
    if (!outlined) return;
    context.beginPath();
    context.roundRect(left + 0.5, snap(top) + 0.5, inner - 1, ROW_HEIGHT - 2, CORNER_RADIUS);
    context.stroke();
  }

  private paintText({ node, x, width }: Box, top: number, look: Look, faded: boolean): void {
    const { context } = this;
    const middle = top + ROW_HEIGHT / 2;
    const room = width - 2 * TEXT_PADDING;
    context.font = look.italic ? `italic ${this.font}` : this.font;
    context.fillStyle = look.bright && !faded ? this.darkInk : this.ink;
    context.globalAlpha = look.muted ? MUTED : 1;
    const [label, labelWidth] = this.fit(this.styling.label(node), room);
    context.fillText(label, x + TEXT_PADDING, middle);
    if (labelWidth + FIGURE_GAP + MIN_TEXT_WIDTH > room) return;
    const figure = this.styling.figure(node);
    const figureWidth = context.measureText(figure).width;
    if (labelWidth + FIGURE_GAP + figureWidth > room) return;
    context.globalAlpha *= FIGURE_ALPHA;
    context.fillText(figure, x + TEXT_PADDING + room - figureWidth, middle);
  }

  /** As much of `name` as fits in `room`, and its width. Scopes are dropped before its end. */
  private fit(name: string, room: number): [string, number] {
    for (let text = name; ; ) {
      const [length, width] = this.measure(text, room);
      if (length === text.length) return [text, width];
      const shorter = withoutOuterScope(text);
      if (shorter === text) {
        const bare = text.replace(ELLIPSIS, "");
        const [kept] = this.measure(bare, room - this.widthOf(ELLIPSIS));
        return [kept >= MIN_CHARACTERS ? bare.slice(0, kept) + ELLIPSIS : "", room];
      }
      text = shorter;
    }
  }

  /** The length of the longest start of `text` that fits in `room`, and its width. */
  private measure(text: string, room: number): [number, number] {
    let width = 0;
    let length = 0;
    for (const character of text) {
      if (width + this.widthOf(character) > room) break;
      width += this.widthOf(character);
      length += character.length;
    }
    return [length, width];
  }

  private widthOf(character: string): number {
    let width = this.characterWidths.get(character);
    if (width === undefined) {
      width = this.context.measureText(character).width;
      this.characterWidths.set(character, width);
    }
    return width;
  }
}
