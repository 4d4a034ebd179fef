// The colours of frames. A function keeps its colour in every view and every profile.

import type { Func, Origin } from "../model/profile.ts";
import { hashText } from "../model/token.ts";

interface Family {
  readonly hue: number;
  readonly hueSpread: number;
  readonly chroma: number;
}

// In OKLCH, where equal lightness looks equal, so that no family shouts.
const FAMILIES: Record<Origin, Family> = {
  own: { hue: 62, hueSpread: 44, chroma: 0.125 },
  library: { hue: 205, hueSpread: 40, chroma: 0.075 },
  kernel: { hue: 305, hueSpread: 26, chroma: 0.095 },
  wait: { hue: 258, hueSpread: 0, chroma: 0.09 },
  marker: { hue: 260, hueSpread: 0, chroma: 0.012 },
};
// Darker than this, orange turns to mud, so frames are bright and take dark text in both themes.
const LIGHTNESS = {
  light: { plain: 0.82, inlined: 0.92, neutral: 0.93 },
  dark: { plain: 0.73, inlined: 0.83, neutral: 0.3 },
};
const LIGHTNESS_SPREAD = 0.05;
const INLINED_CHROMA = 0.55;
const MIDDLE = 0.5;

function oklch(lightness: number, chroma: number, hue: number): string {
  return `oklch(${lightness.toFixed(3)} ${chroma.toFixed(3)} ${hue.toFixed(0)})`;
}

/** `variation` runs from 0 to 1 and tells neighbours apart. */
export function originColour(
  origin: Origin,
  inlined: boolean,
  dark: boolean,
  variation = MIDDLE,
): string {
  const { hue, hueSpread, chroma } = FAMILIES[origin];
  const lightness = LIGHTNESS[dark ? "dark" : "light"][inlined ? "inlined" : "plain"];
  const offset = variation - MIDDLE;
  return oklch(
    lightness + offset * LIGHTNESS_SPREAD,
    chroma * (inlined ? INLINED_CHROMA : 1),
    hue + offset * hueSpread,
  );
}

// By whether inlined, then by whether dark. A graph asks for thousands of these at each paint.
const colours = [0, 1].map(() => [0, 1].map(() => new WeakMap<Func, string>()));

export function functionColour(func: Func, inlined: boolean, dark: boolean): string {
  const known = colours[+inlined][+dark];
  let colour = known.get(func);
  if (colour === undefined) {
    colour = originColour(func.origin, inlined, dark, hashText(func.name) / 2 ** 32);
    known.set(func, colour);
  }
  return colour;
}

/** For what is not of interest: the root, frames that a search misses, noise in a diff. */
export function neutralColour(dark: boolean): string {
  const { hue, chroma } = FAMILIES.marker;
  return oklch(LIGHTNESS[dark ? "dark" : "light"].neutral, chroma / 2, hue);
}

const SLOWER_HUE = 50;
const FASTER_HUE = 250;

/**
 * Orange for growth and blue for shrinkage, which stay apart in every common kind of colour
 * blindness. `change` runs from -1 to 1.
 */
export function changeColour(change: number, dark: boolean): string {
  const strength = Math.sqrt(Math.abs(change));
  const lightness = dark ? 0.38 + 0.17 * strength : 0.9 - 0.16 * strength;
  return oklch(lightness, 0.04 + 0.11 * strength, change > 0 ? SLOWER_HUE : FASTER_HUE);
}
