// The viewer on real recordings. `sonde report --json` gives the figures that it must show.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Analysis, shapesOf } from "../src/model/analysis.ts";
import { formatCount, formatShare, formatSpeedup, formatValue } from "../src/model/format.ts";
import {
  compileOrders,
  payloadOf,
  programs,
  record,
  report,
  rowNamed,
  sonde,
} from "./support/sonde.ts";
import { UNTRANSFORMED, type Viewer, viewerTest } from "./support/viewer.ts";

compileOrders("orders");
compileOrders("counted", "-pg");
record("cpu", [], "./orders");
record("slower", [], "./orders", "16");
record("wall", ["--wall"], "./orders");
record("heap", ["--heap=all"], "./orders");
record("calls", ["--calls"], "./counted");
sonde("export", "cpu.sonde", "-o", "graph.callgrind");
sonde("export", "graph.callgrind", "-o", "graph.sonde");
sonde("export", "graph.sonde", "-o", "graph.html");
sonde("diff", "cpu.sonde", "slower.sonde", "-f", "html", "-o", "diff.html");

const cpu = report("cpu.sonde");
const time = (nanoseconds: number): string => formatValue(nanoseconds, "nanoseconds");
const shareOf = (name: string, rows = cpu.rows): string =>
  formatShare(rowNamed(rows, name).total / cpu.total);
/** The cost of a function's widest box, which lacks any samples whose stacks were cut. */
const boxCost = (name: string, ...reportArgs: string[]): number =>
  Math.max(
    ...report("--tree", ...reportArgs)
      .tree.filter((row) => row.name === name)
      .map((row) => row.total),
  );
const [priceOrder] = report("cpu.sonde", "--callers", "price_order").matches;
const cell = (name: string, column: string): string =>
  `.table-row:has(.name:text-is("${name}")) [data-column="${column}"]`;

async function assertTotal(viewer: Viewer, ...reportArgs: string[]): Promise<void> {
  const { total, samples } = report(...reportArgs);
  assert.ok(samples > 1);
  assert.equal(await viewer.text(".total"), `${time(total)} in ${formatCount(samples)} samples`);
}

for (const name of ["cpu", "wall", "heap", "calls", "graph"]) {
  test(`every figure of every metric equals the report's: ${name}`, async () => {
    const profile = await payloadOf(name);
    const order = (a: unknown[], b: unknown[]): number => (`${a}` < `${b}` ? -1 : 1);
    for (const metric of profile.metrics.filter(({ total }) => total > 0)) {
      const expected = report(`${name}.sonde`, "--metric", metric.name);
      const analysis = new Analysis(shapesOf(profile, UNTRANSFORMED), { metric, measured: metric });
      const { self, total } = analysis.functionCosts();
      const rows = expected.rows.filter((row) => row.total > 0);
      assert.deepEqual([analysis.total, analysis.samples], [expected.total, expected.samples]);
      assert.deepEqual(
        analysis
          .activeFunctions()
          .map((func) => {
            const { name, module, calls } = profile.functions[func];
            return [name, module, self[func], total[func], calls];
          })
          .sort(order),
        rows
          .map((row) => [row.name, basename(row.module ?? ""), row.self, row.total, row.calls ?? 0])
          .sort(order),
      );
      for (const row of rows) {
        const { low = -1, high = -1 } = analysis.interval(row.total) ?? {};
        assert.ok(Math.abs(low - (row.share_low ?? -1)) < 1e-4, `${row.name}: ${low}`);
        assert.ok(Math.abs(high - (row.share_high ?? -1)) < 1e-4, `${row.name}: ${high}`);
      }
    }
  });
}

viewerTest(
  "the flame graph shows shares, and marks what kind each frame is",
  "cpu",
  async (viewer) => {
    await assertTotal(viewer, "cpu.sonde");
    const cost = boxCost("add_tax", "cpu.sonde");
    await viewer.zoomTo("add_tax");
    const tooltip = await viewer.tooltipOf("add_tax");
    assert.match(tooltip, /viewer_orders\.c · inlined/);
    assert.ok(tooltip.includes(`Total ${formatShare(cost / cpu.total)} ${time(cost)}`), tooltip);
    const italics = (await viewer.drawn()).filter(({ italic }) => italic).map(({ text }) => text);
    assert.ok(italics.includes("add_tax") && !italics.includes("price_order"));
    const [ownRed, , ownBlue] = await viewer.colourOf("price_order");
    // What starts a thread is in the C library, under whatever name its symbols give.
    const names = await viewer.names();
    const [libraryRed, , libraryBlue] = await viewer.colourOf(names[names.indexOf("serve") - 1]);
    assert.ok(ownRed > ownBlue && libraryRed < libraryBlue);
  },
);

viewerTest(
  "a click zooms and shows the source; Back and the root return",
  "cpu",
  async (viewer) => {
    // By the program's own clocks, this is over half of its caller.
    await viewer.zoomTo("price_order");
    await viewer.clickFrame("add_tax");
    assert.match(await viewer.text(".breadcrumbs"), /serve price_order add_tax$/);
    assert.ok(!(await viewer.names()).includes("apply_rules"));
    assert.match(await viewer.text('.line[aria-current="true"]'), /the tax line/);

    await viewer.page.reload();
    assert.match(await viewer.text(".breadcrumbs"), /add_tax$/);
    await viewer.settle();
    await viewer.clickFrame("all");
    assert.equal(await viewer.text(".breadcrumbs"), "all");
    await viewer.back();
    assert.match(await viewer.text(".breadcrumbs"), /add_tax$/);
  },
);

viewerTest("a search gives its share and carries into the table", "cpu", async (viewer) => {
  const query = "^(add_tax|price_order|load_catalogue)$";
  await viewer.search(query);
  const share = formatShare(report("cpu.sonde", "--focus", query).total / cpu.total);
  assert.equal(await viewer.text(".search output"), `${share} match`);
  await viewer.click(".tabs :text-is('Table')");
  const names = await viewer.texts(".table .name");
  assert.deepEqual(names.sort(), ["add_tax", "load_catalogue", "price_order"]);
});

viewerTest("the table shows the report's rows, and sorts", "cpu#view=table", async (viewer) => {
  const highestSelf = formatShare(cpu.rows[0].self / cpu.total);
  assert.equal(await viewer.text('[data-column="self"] .share'), highestSelf);
  await viewer.click(".column-titles :text-is('Total')");
  await viewer.search("^(serve|price_order|apply_rules|add_tax|main)$");
  for (const name of ["serve", "price_order", "apply_rules", "add_tax"]) {
    const row = rowNamed(cpu.rows, name);
    assert.equal(await viewer.text(cell(name, "total")), `${time(row.total)} ${shareOf(name)}`);
    assert.equal(await viewer.text(cell(name, "speedup")), formatSpeedup(row.total / cpu.total));
    const title = await viewer.page.getAttribute(`${cell(name, "total")} .share-bar`, "title");
    const [low, high] = (title?.match(/\d+\.\d/g) ?? []).map(Number);
    assert.ok(Math.abs(low - 100 * (row.share_low ?? 0)) < 0.051, `${title}`);
    assert.ok(Math.abs(high - 100 * (row.share_high ?? 0)) < 0.051, `${title}`);
  }
  const shares = (await viewer.texts('[data-column="total"] .share')).map(Number.parseFloat);
  assert.deepEqual(
    shares,
    [...shares].sort((a, b) => b - a),
  );

  await viewer.click(cell("price_order", "total"));
  assert.deepEqual((await viewer.names("Callers")).slice(0, 2), ["price_order", "serve"]);
  for (const name of ["add_tax", "apply_rules"]) {
    const tooltip = await viewer.tooltipOf(name, "Callees");
    assert.ok(tooltip.includes(`Total ${shareOf(name, priceOrder.callees)}`), tooltip);
  }
});

viewerTest(
  "the call graph shows shares, prunes, pans and zooms",
  "cpu#view=graph",
  async (viewer) => {
    const node = '.graph-node[title="price_order"]';
    assert.ok((await viewer.text(node)).includes(`${shareOf("price_order")} total`));
    assert.ok((await viewer.texts(".edge text")).includes(shareOf("serve", priceOrder.callers)));
    const place = async () => (await viewer.page.locator(node).boundingBox()) ?? { x: 0, width: 0 };
    const before = await place();
    await viewer.press("ArrowLeft");
    assert.ok((await place()).x > before.x);
    await viewer.press("+");
    assert.ok((await place()).width > before.width);
    await viewer.page.locator(".slider input").press("Home");
    await viewer.settle();
    assert.equal(await viewer.page.locator(".graph-node").count(), 4);
  },
);

viewerTest("the source view gives each line its cost", "cpu#view=source", async (viewer) => {
  const source = readFileSync(join(programs, "viewer_orders.c"), "utf8").split("\n");
  const line = source.findIndex((text) => text.includes("the tax line")) + 1;
  const rows = report("cpu.sonde", "--by", "line").rows.filter((row) => row.line === line);
  await viewer.search("add_tax");
  await viewer.click(cell("add_tax", "total"));
  const current = '.line[aria-current="true"]';
  assert.equal(await viewer.text(`${current} .number`), `${line}`);
  assert.equal(await viewer.text(`${current} code`), source[line - 1].trim());
  const expected = formatShare(rowNamed(rows, "add_tax").total / cpu.total);
  assert.equal(await viewer.text(`${current} .total`), expected);
});

viewerTest(
  "the summary names the run and leads to the source",
  "cpu#view=summary",
  async (viewer) => {
    const info = JSON.parse(sonde("info", "cpu.sonde", "--json"));
    const text = await viewer.text(".summary");
    for (const fact of ["Command ./orders", `Host ${info.host}`, `Engine ${info.engine}`]) {
      assert.ok(text.includes(fact), fact);
    }
    assert.ok(text.includes(`Lost samples ${formatCount(info.lost_samples)}`));
    const [lead] = cpu.where_to_look;
    assert.ok((await viewer.text(".lead")).includes(`${lead.name} at`));
    assert.ok(Math.abs(Number.parseFloat(await viewer.text(".lead")) - 100 * lead.share) < 0.051);
    await viewer.click(".lead");
    assert.equal(await viewer.text('.line[aria-current="true"] .number'), `${lead.line}`);
  },
);

viewerTest("a dragged range filters every view", "cpu#view=timeline", async (viewer) => {
  const { slotNs } = await payloadOf("cpu");
  const track = await viewer.page.locator(".overview .track").boundingBox();
  assert.ok(track);
  await viewer.page.mouse.move(track.x + 1, track.y + 5);
  await viewer.page.mouse.down();
  await viewer.page.mouse.move(track.x + track.width * 0.9, track.y + 5);
  await viewer.page.mouse.up();
  await viewer.press("2");
  const ends = (await viewer.state("time"))?.split("-").map((slot) => `${+slot * slotNs}ns`);
  await assertTotal(viewer, "cpu.sonde", "--time", `${ends?.join("..")}`);
  await viewer.click(".chip");
  await assertTotal(viewer, "cpu.sonde");
});

viewerTest("threads and labels can be chosen", "cpu#view=timeline", async (viewer) => {
  const lane = '.lane:has(.clip:text-is("till-1"))';
  const tid = await viewer.text(`${lane} label .muted`);
  await viewer.click(`${lane} :text-is("only")`);
  await assertTotal(viewer, "cpu.sonde", "--thread", tid);
  const label = await viewer.page.getAttribute('option:has-text("checkout")', "value");
  await viewer.choose("Filter by label", `${label}`);
  assert.match(await viewer.text(".filters"), /request checkout/);
  await assertTotal(viewer, "cpu.sonde", "--thread", tid, "--label", "request=checkout");
});

viewerTest("a focus filters the timeline too", "cpu", async (viewer) => {
  await viewer.zoomTo("load_catalogue");
  await viewer.clickFrame("load_catalogue", "right");
  await viewer.click('.menu button:has-text("Focus")');
  await viewer.press("6");
  const { total } = rowNamed(cpu.rows, "load_catalogue");
  assert.equal(await viewer.text(".lane.process .figure"), time(total));
});

viewerTest("wall time shows waits, and the metric can be switched", "wall", async (viewer) => {
  await assertTotal(viewer, "wall.sonde");
  const waited = boxCost("serve", "wall.sonde", "--metric", "off-cpu");
  await viewer.zoomTo("serve");
  assert.match(await viewer.tooltipOf("serve"), new RegExp(`Waiting \\S+ ${time(waited)}`));
  await viewer.press("6");
  assert.match(await viewer.text(".legend"), /On CPU.*Asleep/);
  await viewer.choose("Metric", "cpu");
  await assertTotal(viewer, "wall.sonde", "--metric", "cpu");
});

viewerTest("a heap profile shows its size over time", "heap#metric=peak", async (viewer) => {
  const peak = report("heap.sonde", "--metric", "peak");
  assert.equal(await viewer.text(".total"), formatValue(peak.total, "bytes"));
  assert.ok((await viewer.names()).includes("print_receipt"));
  assert.match(await viewer.text(".caption"), /^Heap size, up to [\d.]+ MiB$/);
  const { heap } = await payloadOf("heap");
  // The program holds at most 40 receipts of 1 MiB, and little else.
  assert.ok(heap && Math.max(...heap) < 42 * 2 ** 20);
  await viewer.press("3");
  assert.equal(await viewer.page.locator(".whisker, [data-column=speedup]").count(), 0);
});

viewerTest("counted calls show in the table and the graph", "calls#view=table", async (viewer) => {
  await viewer.search("price_order|apply_rules");
  assert.equal(await viewer.text(cell("price_order", "calls")), "40");
  assert.equal(await viewer.text(cell("apply_rules", "calls")), "240");
  await viewer.click(cell("price_order", "calls"));
  await viewer.click(".tabs :text-is('Call graph')");
  assert.ok((await viewer.texts(".edge text")).some((text) => text.endsWith(" · 40×")));
});

viewerTest("the diff finds what grew", "diff", async (viewer) => {
  const slower = report("slower.sonde");
  const [before, after] = [cpu, slower].map(({ rows }) => time(rowNamed(rows, "add_tax").total));
  assert.ok(
    (await viewer.text(".headline")).startsWith(`${time(cpu.total)} → ${time(slower.total)}`),
  );
  const boxes = ["cpu.sonde", "slower.sonde"].map((file) => time(boxCost("add_tax", file)));
  await viewer.zoomTo("add_tax");
  assert.ok((await viewer.tooltipOf("add_tax")).includes(`Before ${boxes[0]} After ${boxes[1]}`));
  await viewer.search("add_tax");
  assert.equal(await viewer.text(cell("add_tax", "before")), before);
  assert.equal(await viewer.text(cell("add_tax", "after")), after);
  assert.match(await viewer.text(`${cell("add_tax", "total-change")} .slower`), /^\+/);
});

viewerTest(
  "every view fits in 1,000 pixels, sharp and in both themes",
  "diff",
  async (viewer) => {
    const background = () => viewer.page.evaluate(() => getComputedStyle(document.body).background);
    const dark = await background();
    for (const key of "1234567") {
      await viewer.press(key);
      const outside = await viewer.page.evaluate(() =>
        [...document.querySelectorAll(".header *, .toolbar > *, .footer > *, .card, .table-row")]
          .filter((element) => element.getBoundingClientRect().right > innerWidth)
          .map((element) => element.className),
      );
      assert.deepEqual(outside, [], `view ${key}`);
    }
    const pixels = await viewer
      .flame()
      .evaluate((canvas: HTMLCanvasElement) => canvas.width / canvas.clientWidth);
    assert.equal(pixels, 2);
    await viewer.press("t");
    assert.notEqual(await background(), dark);
  },
  { viewport: { width: 1000, height: 700 }, deviceScaleFactor: 2, colorScheme: "dark" },
);

test("source that a profile lacks is added only on request", async () => {
  record("bare", ["--no-source"], "./orders", "1");
  const keptText = async (): Promise<string> =>
    (await payloadOf("bare")).files.flatMap(({ lines }) => lines.map(([, text]) => text)).join();
  assert.equal(await keptText(), "");
  sonde("export", "bare.sonde", "--source-dir", programs, "-o", "bare.html");
  assert.match(await keptText(), /static void load_catalogue/);
});
