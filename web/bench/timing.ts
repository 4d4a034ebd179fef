// Usage: timing FOLDER REPEATS
// Times FOLDER/page.html, and speedscope on FOLDER/stacks.speedscope.json, in one Chromium.
// Prints JSON: a list of milliseconds for each measure.
// bench/suites/viewer.py prepares the folder.

import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, normalize } from "node:path";
import type { Page } from "playwright-core";
import { launchBrowser, WATCHDOG_MS } from "../tests/support/browser.ts";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
};
const [folder, repeats] = process.argv.slice(2);
const results: Record<string, number[]> = {};

function note(measure: string, milliseconds: number): void {
  results[measure] = [...(results[measure] ?? []), milliseconds];
}

/** Runs in the page. Both viewers write the names of frames on a 2D canvas. */
function watchFirstPaint(): void {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
    if (text === "main") document.documentElement.dataset.painted ??= `${performance.now()}`;
    fillText.call(this, text, ...rest);
  };
}

async function firstPaint(page: Page, url: string): Promise<number> {
  await page.addInitScript(watchFirstPaint);
  await page.goto(url, { waitUntil: "commit" });
  const root = await page.waitForSelector("html[data-painted]", { timeout: WATCHDOG_MS });
  return Number(await root.getAttribute("data-painted"));
}

/** From the input event to the end of the frame that shows its result. */
async function latency(page: Page, event: string, act: () => Promise<void>): Promise<number> {
  const pending = await page.evaluateHandle((type) => {
    const done = new Promise<number>((resolve) => {
      const onInput = ({ timeStamp }: Event): void => {
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
      };
      window.addEventListener(type, onInput, { once: true, capture: true });
    });
    return { done };
  }, event);
  await act();
  return pending.evaluate(({ done }) => done);
}

async function timeInteractions(page: Page): Promise<void> {
  const { x, y } = (await page.locator(".flame").boundingBox()) ?? { x: 0, y: 0 };
  const clickRow = (row: number) => () => page.mouse.click(x + 5, y + 11 + 22 * row);
  const press = (key: string): Promise<number> =>
    latency(page, "keydown", () => page.keyboard.press(key));
  for (const row of [6, 12]) {
    note("zoom", await latency(page, "click", clickRow(row)));
    note("zoom", await latency(page, "click", clickRow(0)));
  }
  await press("/");
  for (const key of "step12") note("search", await press(key));
  await press("Escape");
  note("invert", await press("i"));
  note("table", await press("3"));
  note("sandwich", await press("ArrowDown"));
  note("graph", await press("4"));
  note("timeline", await press("6"));
}

const server = createServer((request, response) => {
  const path = join(folder, normalize(request.url ?? "/"));
  response.setHeader("Content-Type", TYPES[extname(path)] ?? "text/plain");
  createReadStream(path)
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
});
await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const speedscope = `${origin}/node_modules/speedscope/dist/release/index.html`;
const browser = await launchBrowser();
try {
  for (let round = 0; round < Number(repeats); round++) {
    const ours = await browser.newPage();
    note("sonde", await firstPaint(ours, `${origin}/page.html`));
    await timeInteractions(ours);
    await ours.close();
    const theirs = await browser.newPage();
    note(
      "speedscope",
      await firstPaint(theirs, `${speedscope}#profileURL=${origin}/stacks.speedscope.json`),
    );
    await theirs.close();
  }
} finally {
  await browser.close();
  server.close();
}
console.log(JSON.stringify(results));
