// Comparing a profile with its base.

import { Analysis } from "./analysis.ts";
import { NORMAL_95 } from "./interval.ts";
import type { Measured } from "./profile.ts";

export interface Change {
  readonly before: number;
  readonly after: number;
  readonly amount: number;
  /** From -1 for a cost that is gone to 1 for one that is new. */
  readonly strength: number;
  /** Whether it is more than the luck of sampling would give 19 times in 20. */
  readonly real: boolean;
}

export class Difference {
  readonly before: Analysis;
  readonly after: Analysis;

  /** Two runs share neither a clock nor threads, so those filters of `shown` do not apply. */
  constructor(shown: Analysis, base: Measured) {
    const { metric, labelSets, threads, time } = shown.scope;
    const whole = (measured: Measured): Analysis =>
      new Analysis(shown.shapes, { metric, measured, labelSets });
    this.before = whole(base);
    this.after = threads || time ? whole(metric) : shown;
  }

  change(before: number, after: number): Change {
    const amount = after - before;
    const noise = Math.sqrt(this.before.variance(before) + this.after.variance(after));
    const strength = amount === 0 ? 0 : amount / Math.max(before, after);
    return { before, after, amount, strength, real: Math.abs(amount) > NORMAL_95 * noise };
  }

  ofFunction(func: number, cost: "self" | "total"): Change {
    const [before, after] = [this.before.functionCosts(), this.after.functionCosts()];
    return this.change(before[cost][func], after[cost][func]);
  }

  /** The functions that cost anything on either side. */
  activeFunctions(): number[] {
    return [...new Set([...this.after.activeFunctions(), ...this.before.activeFunctions()])];
  }
}
