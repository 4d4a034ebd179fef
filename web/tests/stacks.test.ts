// The viewer on profiles whose every figure is known: small, odd and huge.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, convert, folder, record, sonde } from "./support/sonde.ts";
import { type Viewer, viewerTest } from "./support/viewer.ts";

async function useMenu(viewer: Viewer, frame: string, item: string): Promise<void> {
  await viewer.clickFrame(frame, "right");
  await viewer.click(`.menu button:has-text("${item}")`);
}

async function visitEveryView(viewer: Viewer): Promise<void> {
  for (const key of "134562") {
    await viewer.press(key);
    assert.notEqual(await viewer.text(".view"), "", `view ${key}`);
  }
}

convert("small", "main;read 100\nmain;walk;walk;walk;hash 300\nmain;walk;hash 200\nmain;zip 400\n");

viewerTest(
  "the graph is left-heavy, and can be ordered, flipped and inverted",
  "small",
  async (viewer) => {
    assert.deepEqual((await viewer.names()).slice(0, 5), ["all", "main", "walk", "zip", "read"]);
    await viewer.press("a");
    assert.deepEqual((await viewer.names()).slice(2, 5), ["read", "walk", "zip"]);
    assert.ok((await viewer.frame("all")).y < (await viewer.frame("main")).y);
    await viewer.press("a", "f");
    assert.ok((await viewer.frame("all")).y > (await viewer.frame("main")).y);
    await viewer.press("i");
    assert.deepEqual((await viewer.names()).slice(0, 5), ["all", "hash", "zip", "read", "walk"]);
    assert.match(await viewer.tooltipOf("hash"), /Cost 50\.0% 500/);
  },
);

viewerTest(
  "the menu focuses, hides, drops, collapses and copies",
  "small",
  async (viewer) => {
    await useMenu(viewer, "walk", "Collapse recursion");
    assert.deepEqual(await viewer.names(), ["all", "main", "walk", "zip", "read", "hash"]);
    await useMenu(viewer, "hash", "Copy the stack");
    assert.equal(
      await viewer.page.evaluate(() => navigator.clipboard.readText()),
      "main\nwalk\nhash",
    );
    await useMenu(viewer, "walk", "Hide");
    assert.deepEqual(await viewer.names(), ["all", "main", "hash", "zip", "read"]);
    await useMenu(viewer, "zip", "Drop");
    assert.equal(await viewer.text(".total"), "600 samples");
    await viewer.click(":text-is('Clear all')");
    await useMenu(viewer, "walk", "Focus");
    assert.deepEqual((await viewer.names()).slice(0, 2), ["all", "walk"]);
    assert.equal(await viewer.text(".total"), "500 samples");
    await viewer.back();
    assert.equal(await viewer.text(".total"), "1,000 samples");
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

viewerTest("the keyboard alone reaches frames, menus, rows and help", "small", async (viewer) => {
  await viewer.press("ArrowDown", "ArrowDown", "ArrowRight");
  assert.match(await viewer.text(".tooltip"), /^zip/);
  await viewer.press("Enter");
  assert.equal(await viewer.text(".breadcrumbs"), "all main zip");
  await viewer.press("m", "ArrowDown", "Enter");
  assert.equal(await viewer.text('.graph-node[aria-pressed="true"] b'), "zip");
  await viewer.press("3");
  assert.equal(await viewer.text('[aria-selected="true"] .name'), "zip");
  await viewer.press("ArrowUp");
  assert.deepEqual((await viewer.names("Callers")).slice(0, 2), ["hash", "walk"]);
  await viewer.press("/", "w", "a", "Enter");
  assert.equal(await viewer.text(".search output"), "50.0% match");
  await viewer.press("?");
  assert.match(await viewer.text("dialog"), /How to read it/);
  await viewer.press("Escape");
  await viewer.page.waitForSelector("dialog", { state: "detached" });
});

const sampleAt = (milliseconds: number, ...frames: [name: string, line: number][]): string =>
  `app 1/1 1.000000: ${milliseconds * 1e6} cpu-clock:\n${frames
    .map(([name, line]) => `\t${line}0 ${name}+0x0 (/srv/app)\n  app.c:${line}\n`)
    .reverse()
    .join("")}\n`;
const SOURCE = Array.from({ length: 32 }, (_, index) => `line ${index + 1}\n`).join("");
writeFileSync(join(folder, "app.c"), SOURCE);
convert(
  "lines",
  sampleAt(50, ["main", 1], ["load", 10], ["copy", 30]) +
    sampleAt(30, ["main", 2], ["save", 20], ["copy", 31]) +
    sampleAt(20, ["main", 2], ["save", 21], ["copy", 32], ["grow", 25]),
);
sonde("export", "lines.txt", "--source-dir", ".", "-o", "text.html");
const CURRENT_LINE = '.line[aria-current="true"]';

viewerTest("a click goes to the line under that frame's own path", "text", async (viewer) => {
  await viewer.clickFrame("save");
  await viewer.clickFrame("copy");
  assert.equal(await viewer.text(CURRENT_LINE), "30.0% 30.0% 30.0 ms 31 line 31");
  assert.deepEqual((await viewer.texts(".line .total")).filter(Boolean), ["30.0%", "20.0%"]);
  await viewer.press("5");
  assert.equal(await viewer.text(`${CURRENT_LINE} .number`), "31");

  await viewer.press("2", "i");
  await viewer.clickFrame("grow");
  await viewer.clickFrame("save");
  assert.equal(await viewer.text(CURRENT_LINE), "20.0% 20.0 ms 21 line 21");
  await useMenu(viewer, "copy", "Show the source");
  assert.equal(await viewer.text(`${CURRENT_LINE} .number`), "32");
});

viewerTest("so does a click after a filter, or on a caller or callee", "text", async (viewer) => {
  await useMenu(viewer, "main", "Hide");
  await viewer.clickFrame("save");
  await viewer.clickFrame("copy");
  assert.equal(await viewer.text(`${CURRENT_LINE} .number`), "31");
  await viewer.press("3");
  await viewer.clickFrame("load", "left", "Callers");
  assert.equal(await viewer.text(CURRENT_LINE), "50.0% 50.0 ms 10 line 10");
  await viewer.click('.table .name:text-is("save")');
  await viewer.clickFrame("copy", "left", "Callees");
  assert.equal(await viewer.text(`${CURRENT_LINE} .number`), "31");
});

viewerTest("without the text, a click names the file and line", "lines", async (viewer) => {
  await viewer.clickFrame("save");
  await viewer.clickFrame("copy");
  assert.match(await viewer.text(".place"), /at app\.c:31,/);
});

convert("before", "main;same 4000\nmain;grows 1000\nmain;shrinks 3000\nmain;gone 900\n");
convert("after", "main;same 4050\nmain;grows 3000\nmain;shrinks 1000\nmain;fresh 900\n");
sonde("diff", "before.txt", "after.txt", "-f", "html", "-o", "diff.html");

viewerTest("a diff is orange and blue, with noise in grey", "diff", async (viewer) => {
  const warmth = async (name: string): Promise<number> => {
    const [red, , blue] = await viewer.colourOf(name);
    return red - blue;
  };
  assert.ok((await warmth("grows")) > 50 && (await warmth("shrinks")) < -50);
  assert.ok(Math.abs(await warmth("same")) < 15);
  assert.match(await viewer.tooltipOf("same"), /Within the noise/);
  assert.match(await viewer.tooltipOf("fresh"), /Before 0 After 900 Change \+900 new/);
  await viewer.click(".toolbar :text-is('Before')");
  assert.match(await viewer.tooltipOf("gone"), /Before 900 After 0/);
  await viewer.clickFrame("shrinks");
  assert.equal(await viewer.text(".headline"), "3,000 → 1,000 −66.7%");
});

const MARKUP = [
  "</script><script>document.title='taken'</script>",
  "<img src=x onerror=document.title='taken'>",
  `<!-- "quotes" & \\ 'more'`,
  "__proto__",
  "Less<a<b>>::operator()",
];
const LONG_NAME = "scope::".repeat(3000);
convert(
  "names",
  Buffer.concat([
    Buffer.from([...MARKUP, `${LONG_NAME}end`].map((name) => `main;${name} 10\n`).join("")),
    Buffer.from("main;esc\x1b[31m\xff 10\n", "latin1"),
  ]),
);
sonde("export", "names.txt", "--full-names", "-o", "names.html");

viewerTest("names that hold markup or stray bytes stay text", "names", async (viewer) => {
  assert.ok((await viewer.names()).some((name) => /^…(scope::)*end$/.test(name)));
  await viewer.press("ArrowDown", "ArrowDown", "Enter", "m", "Escape");
  await visitEveryView(viewer);
  await viewer.press("3");
  const names = await viewer.texts(".table .name");
  for (const name of [...MARKUP, `${LONG_NAME}end`]) assert.ok(names.includes(name), name);
  assert.ok(names.some((name) => name.startsWith("esc\\x1b[31m")));
  assert.equal(await viewer.page.locator("img").count(), 0);
  assert.equal(await viewer.page.title(), "Sonde");
});

const DEPTH = 20_000;
const deepFrames = Array.from({ length: DEPTH }, (_, depth) => `level${depth % 5000}`);
convert("deep", `main;${deepFrames.join(";")};bottom 300\nmain;shallow 100\n`);

viewerTest("a stack 20,000 deep works in every view", "deep", async (viewer) => {
  await viewer.page.locator(".flame-scroller").evaluate((list) => list.scrollTo(0, 1e9));
  await viewer.settle();
  assert.match(await viewer.tooltipOf("bottom"), /Total 75\.0% 300/);
  await viewer.clickFrame("bottom");
  assert.match(await viewer.text(".breadcrumbs"), /level4999 bottom$/);
  assert.deepEqual((await viewer.names()).slice(0, 2), ["all", "level4997"]);
  await visitEveryView(viewer);
  await viewer.press("i");
  assert.deepEqual((await viewer.names()).slice(0, 4), ["all", "bottom", "shallow", "level4999"]);
});

const THREADS = 2000;
const perfSample = (index: number): string =>
  `worker-${index} 100/${100 + index} ${(1 + index / 1000).toFixed(6)}: ${1000000 + index} cpu-clock:\n` +
  "\t1010 work+0x10 (/srv/app)\n\t2020 main+0x20 (/srv/app)\n\n";
convert("threads", Array.from({ length: THREADS }, (_, index) => perfSample(index)).join(""));

viewerTest("2,000 threads can be scrolled and chosen", "threads#view=timeline", async (viewer) => {
  assert.match(await viewer.text(".lane.process"), /2,000 threads/);
  assert.ok((await viewer.page.locator(".lane").count()) < 100);
  await viewer.page.locator(".virtual-list").evaluate((list) => list.scrollTo(0, 1e9));
  await viewer.click('.lane:has(.clip:text-is("worker-0")) input');
  assert.equal(await viewer.text(".total"), "2.00 s in 1,999 samples");
});

const digits = (index: number): string => [...`${index}`.padStart(6, "0")].join(";f");
convert("wide", Array.from({ length: 1e6 }, (_, index) => `f${digits(index)} 1\n`).join(""));

viewerTest("a million distinct stacks keep their whole weight", "wide", async (viewer) => {
  assert.equal(await viewer.text(".total"), "1,000,000 samples");
  await viewer.search("f7");
  // All but the 9^6 numbers that lack a 7.
  assert.equal(await viewer.text(".search output"), "46.9% match");
});

record("empty", ["--paused"], "true");

viewerTest("an empty profile says what to try", "empty", async (viewer) => {
  assert.match(await viewer.text(".notice"), /no samples.*--wall/);
  await visitEveryView(viewer);
});

convert("flat", "parse 2\nprint 1\n");

viewerTest(
  "a tiny profile without callers opens on the table, and says why",
  "flat",
  async (viewer) => {
    assert.deepEqual(await viewer.texts(".table .name"), ["parse", "print"]);
    await visitEveryView(viewer);
    assert.match(await viewer.text(".caveat"), /no callers/);
  },
);

convert("graph", "events: Ir\nfl=a.c\nfn=main\n1 20\ncfn=work\ncalls=3 5\n2 80\n\nfn=work\n5 80\n");

viewerTest("a call graph's stacks are marked as estimates", "graph", async (viewer) => {
  assert.match(await viewer.text(".caveat"), /estimates/);
  await viewer.press("4");
  assert.deepEqual(await viewer.texts(".edge text"), ["80.0% · 3×"]);
});

const whole = readFileSync(join(folder, "small.html"), "utf8");
writeFileSync(join(folder, "cut.html"), whole.slice(0, -100));

viewerTest("a page that was cut short says so", "cut", async (viewer) => {
  assert.match(await viewer.text(".notice"), /could not be opened/);
});

test("the page without data stays under 300 KB", () => {
  assert.ok(statSync(join(build, "web/viewer.html")).size < 300_000);
});
