// The cost of each line of one function, beside the text that the profile kept.

import type { Analysis } from "./analysis.ts";
import { type FlameNode, sandwich, topDown } from "./flame-tree.ts";
import type { Profile } from "./profile.ts";
import { type Costs, costsByGroup, NONE } from "./tree.ts";

export interface SourceLine {
  readonly line: number;
  /** Undefined when the profile does not hold this line. */
  readonly text: string | undefined;
  readonly self: number;
  readonly total: number;
}

export interface Listing {
  readonly path: string;
  readonly lines: readonly SourceLine[];
}

const CONTEXT_LINES = 12;

export function holdsText(profile: Profile): boolean {
  return profile.files.some(({ lines }) => lines.length > 0);
}

/** A flag for each function: whether it has lines with text, or else lines at all if none has. */
export function functionsToList(profile: Profile): Uint8Array {
  const { func, file, line } = profile.frames;
  const flags = new Uint8Array(profile.functions.length);
  const needsText = holdsText(profile);
  for (let frame = 0; frame < func.length; frame++) {
    const hasText = profile.files[file[frame]].lines.length > 0;
    if (line[frame] > 0 && (hasText || !needsText)) flags[func[frame]] = 1;
  }
  return flags;
}

interface Places {
  /** For each frame, its index in `frames`, or NONE if it is of another function. */
  readonly placeOfFrame: Int32Array;
  /** One frame for each distinct file and line. */
  readonly frames: number[];
}

function findPlaces({ frames: all }: Profile, func: number): Places {
  const placeOfFrame = new Int32Array(all.func.length).fill(NONE);
  const known = new Map<string, number>();
  const frames: number[] = [];
  for (let frame = 0; frame < all.func.length; frame++) {
    if (all.func[frame] !== func || all.line[frame] === 0) continue;
    const key = `${all.file[frame]}:${all.line[frame]}`;
    placeOfFrame[frame] = known.get(key) ?? frames.push(frame) - 1;
    known.set(key, placeOfFrame[frame]);
  }
  return { placeOfFrame, frames };
}

function sumByPlace(analysis: Analysis, { placeOfFrame, frames }: Places): Costs {
  const { tree, costs } = analysis.byLine();
  return costsByGroup(tree, costs, frames.length, (node) => placeOfFrame[tree.frame[node]]);
}

/** What stands for the root of a graph by function when that graph is drawn by line. */
function rootByLine(analysis: Analysis, { frame, upwards }: FlameNode): FlameNode | undefined {
  if (frame === NONE) return upwards ? analysis.invertedByLine() : topDown(analysis.byLine());
  const { func } = analysis.shapes.profile.frames;
  const halves = sandwich(analysis.byLine(), (other) => func[other] === func[frame]);
  return upwards ? halves?.callers : halves?.callees;
}

/** The boxes that one box of a graph by function falls into when that graph is drawn by line. */
function splitByLine(analysis: Analysis, box: FlameNode): FlameNode[] {
  const { func } = analysis.shapes.profile.frames;
  const [first, ...steps] = box.path;
  const root = rootByLine(analysis, first);
  let parts = root ? [root] : [];
  for (const step of steps) {
    const follows = ({ frame }: FlameNode): boolean => func[frame] === func[step.frame];
    parts = parts.flatMap(({ children }) => children.filter(follows));
  }
  return parts;
}

function sumWithin(analysis: Analysis, { placeOfFrame, frames }: Places, box: FlameNode): Costs {
  const [self, total] = [new Float64Array(frames.length), new Float64Array(frames.length)];
  // Upwards, cost arises only in the first row of the inverted graph.
  const isLeaf = box.parent?.frame === NONE;
  for (const part of splitByLine(analysis, box)) {
    const place = placeOfFrame[part.frame];
    if (place === NONE) continue;
    total[place] += part.total;
    if (!box.upwards) self[place] += part.self;
    else if (isLeaf) self[place] += part.total;
  }
  return { self, total };
}

function withText(profile: Profile, file: number, lines: Map<number, SourceLine>): Listing {
  const sampled = [...lines.keys()].sort((a, b) => a - b);
  const first = sampled[0] - CONTEXT_LINES;
  const last = sampled[sampled.length - 1] + CONTEXT_LINES;
  for (const [line, text] of profile.files[file].lines) {
    if (line < first || line > last) continue;
    lines.set(line, { line, self: 0, total: 0, ...lines.get(line), text });
  }
  return {
    path: profile.files[file].path,
    lines: [...lines.values()].sort((a, b) => a.line - b.line),
  };
}

/**
 * A listing for each file in which `func` has lines that cost anything: within one of its boxes
 * below the root of a flame graph by function, or else over all its callers.
 */
export function listFunction(analysis: Analysis, func: number, box?: FlameNode): Listing[] {
  const { profile } = analysis.shapes;
  const places = findPlaces(profile, func);
  if (places.frames.length === 0) return [];
  const { self, total } = box ? sumWithin(analysis, places, box) : sumByPlace(analysis, places);
  const files = new Map<number, Map<number, SourceLine>>();
  for (const [place, frame] of places.frames.entries()) {
    if (total[place] === 0) continue;
    const line = profile.frames.line[frame];
    const lines = files.get(profile.frames.file[frame]) ?? new Map<number, SourceLine>();
    lines.set(line, { line, text: undefined, self: self[place], total: total[place] });
    files.set(profile.frames.file[frame], lines);
  }
  return [...files].map(([file, lines]) => withText(profile, file, lines));
}

export function costliestLine(listings: readonly Listing[]): SourceLine | undefined {
  const lines = listings.flatMap((listing) => listing.lines);
  return lines.reduce((most, each) => (each.total > most.total ? each : most), lines[0]);
}

/** The line that a box of a flame graph stands for, or 0 for its function's costliest. */
export function lineOfBox(analysis: Analysis, box: FlameNode, byLine: boolean): number {
  const { func, line } = analysis.shapes.profile.frames;
  if (byLine) return line[box.frame];
  if (!box.parent) return 0;
  return costliestLine(listFunction(analysis, func[box.frame], box))?.line ?? 0;
}
