// Short names for functions and frames that depend on nothing but what they name. The URL holds
// them, and colours come from them.

import { type Func, frameFunction, type Profile } from "./profile.ts";
import { NONE } from "./tree.ts";

const RADIX = 36;
const HALF_LENGTH = 4;
const tokens = new WeakMap<Func, string>();

/** FNV-1a from `seed`, with a last mixing step so that every bit counts. */
export function hashText(text: string, seed = 0x811c9dc5): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0;
}

function spellHalf(hash: number): string {
  return hash.toString(RADIX).padStart(HALF_LENGTH, "0").slice(-HALF_LENGTH);
}

export function textToken(text: string): string {
  return spellHalf(hashText(text)) + spellHalf(hashText(text, text.length));
}

export function functionToken(func: Func): string {
  let token = tokens.get(func);
  if (token === undefined) {
    token = textToken(`${func.module}\n${func.name}\n${func.namesakes}`);
    tokens.set(func, token);
  }
  return token;
}

export function frameToken(profile: Profile, frame: number, byLine: boolean): string {
  const token = functionToken(frameFunction(profile, frame));
  return byLine ? `${token}-${profile.frames.line[frame]}` : token;
}

/** The index of the function with `token`, or NONE. */
export function findFunction(profile: Profile, token: string): number {
  return token ? profile.functions.findIndex((func) => functionToken(func) === token) : NONE;
}
