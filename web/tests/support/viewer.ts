// Drives an exported page as a user would.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { ROW_HEIGHT } from "../../src/flame/paint.ts";
import { Analysis, shapesOf } from "../../src/model/analysis.ts";
import { type FlameNode, topDown } from "../../src/model/flame-tree.ts";
import { frameFunction, type Profile } from "../../src/model/profile.ts";
import { frameToken } from "../../src/model/token.ts";
import { launchBrowser, WATCHDOG_MS } from "./browser.ts";
import { folder, payloadOf } from "./sonde.ts";

let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

/** Runs in the page: keeps on each canvas the texts that were drawn since it was cleared. */
function spyOnCanvases(): void {
  const { fillText, scale } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.scale = function (x, y) {
    Object.assign(this.canvas, { drawn: [] });
    scale.call(this, x, y);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const italic = this.font.includes("italic");
    (this.canvas as unknown as { drawn: Drawn[] }).drawn.push({ text, x, y, italic });
    fillText.call(this, text, x, y);
  };
}

export interface Drawn {
  text: string;
  x: number;
  y: number;
  italic: boolean;
}

export const UNTRANSFORMED = { focus: [], ignore: [], hide: [], collapse: [], hideInlined: false };

function widestBox(profile: Profile, name: string): FlameNode {
  const [metric] = profile.metrics;
  const analysis = new Analysis(shapesOf(profile, UNTRANSFORMED), { metric, measured: metric });
  const boxes = [...topDown(analysis.byFunction).children];
  for (const box of boxes) boxes.push(...box.children);
  const named = boxes.filter(({ frame }) => frameFunction(profile, frame).name === name);
  assert.ok(named.length > 0, `no stack holds ${name}`);
  return named.reduce((widest, box) => (box.total > widest.total ? box : widest));
}

export class Viewer {
  readonly page: Page;
  private readonly name: string;

  constructor(page: Page, name: string) {
    this.page = page;
    this.name = name;
  }

  /** Waits for what the last input changed to be drawn. */
  async settle(): Promise<void> {
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  async click(selector: string): Promise<void> {
    await this.page.click(selector);
    await this.settle();
  }

  async choose(picker: string, option: string): Promise<void> {
    await this.page.getByLabel(picker, { exact: true }).selectOption(option);
    await this.settle();
  }

  async search(query: string): Promise<void> {
    await this.page.fill("#search", query);
    await this.settle();
  }

  /** Goes Back, and waits until the page has heard of it. */
  async back(): Promise<void> {
    await this.page.evaluate(
      () =>
        new Promise((done) => {
          window.addEventListener("popstate", () => done(true), { once: true });
          history.back();
        }),
    );
    await this.settle();
  }

  /**
   * Follows a link to the widest box with this name. It and its nearest callers then fill the
   * width, and so have their labels however small a part of a recording they are.
   */
  async zoomTo(name: string): Promise<void> {
    const profile = await payloadOf(this.name);
    const [, ...path] = widestBox(profile, name).path;
    await this.page.evaluate(
      (zoom) =>
        new Promise((done) => {
          window.addEventListener("popstate", () => done(true), { once: true });
          location.hash = `zoom=${zoom}`;
        }),
      path.map(({ frame }) => frameToken(profile, frame, false)).join("."),
    );
    await this.settle();
  }

  /** The text of the first match, with its white space made single. */
  async text(selector: string): Promise<string> {
    return (await this.page.locator(selector).first().innerText()).replace(/\s+/g, " ").trim();
  }

  texts(selector: string): Promise<string[]> {
    return this.page.locator(selector).allTextContents();
  }

  /** A part of the state in the URL. */
  async state(name: string): Promise<string | null> {
    return new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1))).get(name);
  }

  flame(name = "Flame graph"): Locator {
    return this.page.locator(`.flame:has([aria-label="${name}"]) canvas`);
  }

  drawn(graph?: string): Promise<Drawn[]> {
    return this.flame(graph).evaluate((canvas) => (canvas as unknown as { drawn: Drawn[] }).drawn);
  }

  /** The names on a flame graph's boxes, row by row. */
  async names(graph?: string): Promise<string[]> {
    return (await this.drawn(graph)).map(({ text }) => text).filter((text) => !/[%×]$/.test(text));
  }

  /** Where in the window the first box with this name is. */
  async frame(name: string, graph?: string): Promise<{ x: number; y: number }> {
    const label = (await this.drawn(graph)).find(({ text }) => text === name);
    const box = await this.flame(graph).boundingBox();
    assert.ok(label && box, `${name} is not among ${await this.names(graph)}`);
    return { x: box.x + label.x, y: box.y + label.y };
  }

  async clickFrame(name: string, button: "left" | "right" = "left", graph?: string): Promise<void> {
    const { x, y } = await this.frame(name, graph);
    await this.page.mouse.click(x, y, { button });
    await this.settle();
  }

  async tooltipOf(name: string, graph?: string): Promise<string> {
    const { x, y } = await this.frame(name, graph);
    await this.page.mouse.move(x, y);
    await this.settle();
    return this.text(".tooltip");
  }

  /** Red, green and blue of a box, above its text. */
  async colourOf(name: string): Promise<number[]> {
    const label = (await this.drawn()).find(({ text }) => text === name);
    assert.ok(label, `${name} is not drawn`);
    return this.flame().evaluate(
      (canvas: HTMLCanvasElement, [x, y]) =>
        [...(canvas.getContext("2d")?.getImageData(x, y, 1, 1).data ?? [])].slice(0, 3),
      [label.x + 2, label.y - ROW_HEIGHT / 2 + 2],
    );
  }
}

/** A test of NAME.html, which may be followed by a fragment. It may throw and fetch nothing. */
export function viewerTest(
  title: string,
  address: string,
  body: (viewer: Viewer) => Promise<void>,
  options: BrowserContextOptions = {},
): void {
  test(title, async () => {
    browser ??= launchBrowser();
    const viewport = { width: 1600, height: 900 };
    const page = await (await browser).newPage({ viewport, colorScheme: "light", ...options });
    const [name, fragment = ""] = address.split("#");
    const url = pathToFileURL(join(folder, `${name}.html`)).href;
    const faults: string[] = [];
    page.setDefaultTimeout(WATCHDOG_MS);
    page.on("pageerror", (error) => faults.push(`${error.stack}`));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    try {
      await page.addInitScript(spyOnCanvases);
      await page.goto(`${url}#${fragment}`);
      await page.waitForSelector(".viewer, .notice h2");
      const viewer = new Viewer(page, name);
      await viewer.settle();
      await body(viewer);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });
}
