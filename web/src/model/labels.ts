// The labels that samples carry, such as a request's type or the reason for a wait.

import type { Analysis } from "./analysis.ts";
import type { Label, Profile } from "./profile.ts";
import { textToken } from "./token.ts";

export interface LabelValue {
  readonly value: string;
  readonly token: string;
  weight: number;
}

function labelToken([key, value]: Label): string {
  return textToken(`${key}\n${value}`);
}

export function findLabel(profile: Profile, token: string): Label | undefined {
  return profile.labelSets.flat().find((label) => labelToken(label) === token);
}

/** A flag for each set of labels: whether it has all of `tokens`. Undefined for no tokens. */
export function matchLabelSets(
  profile: Profile,
  tokens: readonly string[],
): Uint8Array | undefined {
  if (tokens.length === 0) return undefined;
  return Uint8Array.from(profile.labelSets, (set) => {
    const held = set.map(labelToken);
    return +tokens.every((token) => held.includes(token));
  });
}

/** For each key, at most `limit` of its values that cost anything, costliest first. */
export function labelCosts(analysis: Analysis, limit: number): [string, LabelValue[]][] {
  const keys = new Map<string, Map<string, LabelValue>>();
  for (const [index, set] of analysis.shapes.profile.labelSets.entries()) {
    const weight = analysis.labelSetWeights[index];
    for (const [key, value] of weight > 0 ? set : []) {
      const values = keys.get(key) ?? new Map<string, LabelValue>();
      const entry = values.get(value) ?? { value, token: labelToken([key, value]), weight: 0 };
      entry.weight += weight;
      keys.set(key, values.set(value, entry));
    }
  }
  return [...keys].map(([key, values]) => [
    key,
    [...values.values()].sort((a, b) => b.weight - a.weight).slice(0, limit),
  ]);
}
