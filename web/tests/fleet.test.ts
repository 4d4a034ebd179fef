// The pages of `sonde server`, in Chromium, against a real server.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import type { Browser, Locator, Page } from "playwright-core";
import { gapAt } from "../src/fleet/selector.ts";
import { launchBrowser, WATCHDOG_MS } from "./support/browser.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const SONDE = resolve(ROOT, process.env.SONDE_BUILD ?? "build", "sonde");
const TOKEN = "read-0123456789abcdef";
const MARKUP = '<img src=x onerror="document.title=1">';
const START = (Math.floor(Date.now() / 3600e3) - 2) * 3600;
const HOUR = `from=${START}&to=${START + 3600}`;

const folder = mkdtempSync(join(tmpdir(), "sonde-fleet-"));
let server: ChildProcess;
let url = "";
let browser: Browser;

async function ingest(name: string, minute: number, body: string): Promise<void> {
  const query = new URLSearchParams({ name, from: `${START + minute * 60}` });
  const response = await fetch(`${url}/ingest?${query}`, { method: "POST", body });
  assert.equal(response.status, 200, await response.text());
}

before(async () => {
  writeFileSync(join(folder, "token"), TOKEN);
  const flags = ["server", "--listen", ":0", "--read-token-file", "token"];
  const child = spawn(SONDE, flags, { cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  server = child;
  for await (const line of createInterface(child.stderr)) {
    url = /http:\S+/.exec(line)?.[0] ?? assert.fail(line);
    break;
  }
  await ingest("shop{host=web1,version=1}", 10, "main;parse 100\nmain;render 900");
  await ingest("shop{host=web2,version=2}", 45, "main;parse 1500\nmain;render 500");
  await ingest("db{host=db1}", 20, "main;scan 400");
  await ingest(MARKUP, 20, "main;odd 7");
  browser = await launchBrowser();
});

after(async () => {
  await browser?.close();
  if (server.kill()) await once(server, "exit");
  rmSync(folder, { recursive: true });
});

async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Read token").fill(token);
  await page.getByRole("button", { name: "Open" }).click();
}

/** Runs `steps` on a signed-in page, which must throw nothing. */
function pageTest(name: string, search: string, steps: (page: Page) => Promise<void>): void {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    page.setDefaultTimeout(WATCHDOG_MS);
    const errors: Error[] = [];
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(`${url}/?${search}`);
    await signIn(page, TOKEN);
    await steps(page);
    assert.deepEqual(errors, []);
    await page.close();
  });
}

function showsSamples(page: Page, count: string): Promise<void> {
  return page
    .locator('.result[aria-busy="false"]')
    .getByText(`in ${count} samples`)
    .first()
    .waitFor();
}

async function drag(panel: Locator, from: number, to: number): Promise<void> {
  const box = await panel.getByRole("img", { name: "cpu over time" }).boundingBox();
  assert.ok(box);
  const { mouse } = panel.page();
  await mouse.move(box.x + box.width * from, box.y + box.height / 2);
  await mouse.down();
  await mouse.move(box.x + box.width * to, box.y + box.height / 2, { steps: 3 });
  await mouse.up();
  await panel.getByRole("button", { name: "Zoom in" }).waitFor();
}

test("completion fills the gap at the caret", () => {
  const fill = (text: string, choice: string): string | undefined => {
    const filled = gapAt(text.replace("|", ""), text.indexOf("|"))?.fill(choice);
    return filled && `${filled[0].slice(0, filled[1])}|${filled[0].slice(filled[1])}`;
  };
  assert.equal(fill("ho|", "host"), '{host="|}');
  assert.equal(fill('shop{a="x,}", h|o!="1"}', "host"), 'shop{a="x,}", host|!="1"}');
  assert.equal(fill('{host="w|eb", a="b"}', 'x"y'), '{host="x\\"y"|, a="b"}');
  assert.equal(fill("{host=~|", "a.b"), '{host=~"a\\\\.b"|}');
  assert.equal(fill('{host="web"|}', "x"), undefined);
});

pageTest("services are listed by cost, as text, and open with a click", HOUR, async (page) => {
  await showsSamples(page, "3,407");
  const services = page.getByRole("navigation", { name: "Services" });
  await services.getByTitle(MARKUP).waitFor();
  const names = await services.locator(".clip").allTextContents();
  assert.deepEqual(names, ["All services", "shop", "db", MARKUP]);
  await services.getByTitle(MARKUP).click();
  await showsSamples(page, "7");
  assert.equal(await page.locator("img").count(), 0);
  await page.goBack();
  await showsSamples(page, "3,407");
});

pageTest("the selector box completes labels and then values", HOUR, async (page) => {
  const box = page.getByRole("combobox", { name: "Selector" });
  await box.pressSequentially('{service="shop", ho');
  await page.getByRole("option", { name: "host" }).click();
  await page.getByRole("option", { name: "web1" }).waitFor();
  assert.deepEqual(await page.locator(".choices div").allTextContents(), ["web2", "web1"]);
  await box.press("ArrowDown");
  await box.press("Enter");
  await box.press("Enter");
  assert.equal(await box.inputValue(), '{service="shop", host="web2"}');
  await showsSamples(page, "2,000");
  await box.fill("{host}");
  await box.press("Enter");
  await page.locator(".result").getByText("expected an operator").waitFor();
});

pageTest("a drag selects a time, which a reload keeps", `selector=shop&${HOUR}`, async (page) => {
  await drag(page.getByRole("region", { name: "Query" }), 0.5, 0.05);
  await showsSamples(page, "1,000");
  await page.reload();
  await showsSamples(page, "1,000");
  await page.getByTitle("Select the whole range again").click();
  await showsSamples(page, "3,000");
});

pageTest("two ranges or two selectors are compared", `selector=shop&${HOUR}`, async (page) => {
  const parseRow = page.locator('.result[aria-busy="false"] .table-row', { hasText: "parse" });
  await page.getByRole("button", { name: "Compare" }).click();
  const baseline = page.getByRole("region", { name: "Baseline" });
  await drag(baseline, 0.05, 0.5);
  await drag(page.getByRole("region", { name: "Current" }), 0.6, 0.9);
  await parseRow.filter({ hasText: "+14.0 s" }).first().waitFor();
  await page.getByText("The ranges differ in length").waitFor();

  await baseline.getByTitle("Select the whole range again").click();
  await parseRow.filter({ hasText: "−1.00 s" }).first().waitFor();
  await baseline.getByRole("combobox", { name: "Selector" }).fill('{version="1"}');
  await page.keyboard.press("Enter");
  await parseRow.filter({ hasText: "+14.0 s" }).first().waitFor();
});

pageTest("an empty range and a wrong token are explained", "from=15m", async (page) => {
  await page.getByRole("heading", { name: "No samples" }).waitFor();
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await signIn(page, "wrong");
  await page.getByText("That token was refused").waitFor();
});
