import assert from "node:assert/strict";
import { test } from "node:test";
import {
  formatGrowth,
  formatShare,
  formatSpeedup,
  formatValue,
  shortenName,
} from "../src/model/format.ts";
import { shareInterval } from "../src/model/interval.ts";
import type { Func } from "../src/model/profile.ts";
import { matchFunctions } from "../src/model/search.ts";
import {
  DEFAULT_STATE,
  parseState,
  parseThreads,
  spellState,
  spellThreads,
} from "../src/model/state.ts";

test("a state survives its URL, and deep recursion keeps that short", () => {
  const zoom = ["main", ...new Array(20_000).fill("f"), "leaf"];
  const state = { ...DEFAULT_STATE, view: "table" as const, search: "a&b=#c d", zoom, line: 7 };
  assert.deepEqual(parseState(`#${spellState(state)}`), state);
  assert.ok(spellState(state).length < 100);
  assert.equal(spellState(DEFAULT_STATE), "");
});

test("nonsense in a URL gives the defaults", () => {
  assert.deepEqual(parseState("#view=toString&line=-3&graphSize=x&zoom=..&%=%"), DEFAULT_STATE);
});

test("every choice of threads survives its spelling", () => {
  for (let bits = 0; bits < 63; bits++) {
    const chosen = Uint8Array.from({ length: 6 }, (_, index) => (bits >> index) & 1);
    assert.deepEqual(parseThreads(spellThreads(chosen), 6), chosen);
  }
  assert.equal(parseThreads(spellThreads(Uint8Array.of(1, 1)), 2), undefined);
});

test("an interval with no hits has the closed form of its distribution", () => {
  for (const samples of [1, 10, 1000]) {
    const { low, high } = shareInterval(0, samples);
    assert.ok(Math.abs(low - (1 - 0.975 ** (1 / (samples + 1)))) < 1e-8);
    assert.ok(Math.abs(high - (1 - 0.025 ** (1 / (samples + 1)))) < 1e-8);
  }
});

test("a search is a pattern where it can be, and plain text otherwise", () => {
  const functions = ["Parse", "parse_line", "operator()", "a[i"].map((name) => ({ name }) as Func);
  const found = (query: string): number[] => [...(matchFunctions(functions, query) ?? [])];
  assert.deepEqual(found("^parse"), [1, 1, 0, 0]);
  assert.deepEqual(found("Parse"), [1, 0, 0, 0]);
  assert.deepEqual(found("operator()"), [0, 0, 1, 0]);
  assert.deepEqual(found("a[i"), [0, 0, 0, 1]);
});

test("a shortened name keeps what tells it apart", () => {
  assert.equal(shortenName("outer::inner::run", 12), "…inner::run");
  assert.equal(shortenName("libstdc++.so.6+0x9e70", 4), "…+0x9e70");
});

test("figures read well at every scale", () => {
  assert.equal(formatValue(1_250_000_000, "nanoseconds"), "1.25 s");
  assert.equal(formatValue(3.5 * 2 ** 20, "bytes"), "3.50 MiB");
  assert.equal(formatValue(1_234_567, "count"), "1,234,567");
  assert.equal(formatValue(123_456_789, "count"), "123 M");
  assert.equal(formatShare(0.0001), "<0.1%");
  assert.equal(formatSpeedup(0.75), "4.00×");
  assert.deepEqual(
    [formatGrowth(8, 10), formatGrowth(8, 4), formatGrowth(0, 1), formatGrowth(1, 0)],
    ["+25.0%", "−50.0%", "new", "gone"],
  );
});
