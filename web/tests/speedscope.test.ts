// The real speedscope opens what Sonde exports, and shows the same costs.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchBrowser, WATCHDOG_MS } from "./support/browser.ts";
import { folder, sonde } from "./support/sonde.ts";

const PAGE = createRequire(import.meta.url).resolve("speedscope/dist/release/index.html");
const STACKS = "main;parse;leaf 300\nmain;parse 100\nmain;draw;leaf 400\n";

// speedscope draws with WebGL, which a machine with no display has only in software.
const browser = launchBrowser(["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]);
after(async () => (await browser).close());

/** The total and the self cost of each function in the Sandwich view, as it prints them. */
async function costsShown(file: string): Promise<Record<string, string[]>> {
  const page = await (await browser).newPage();
  page.setDefaultTimeout(WATCHDOG_MS);
  await page.goto(pathToFileURL(PAGE).href);
  await page.locator("input[type=file]").setInputFiles(file);
  await page.getByText("Sandwich").click();
  const rows = page.locator("tr").filter({ hasText: "%" });
  await rows.nth(3).waitFor();
  const costs: Record<string, string[]> = {};
  for (const row of await rows.all()) {
    const [total, self, name] = await row.locator("td").allTextContents();
    costs[name.trim()] = [total, self].map((cell) => cell.replace(/\s*\(.*/, "").trim());
  }
  await page.close();
  return costs;
}

test("speedscope shows the costs of an exported profile", async () => {
  writeFileSync(join(folder, "known.folded"), STACKS);
  sonde("export", "known.folded", "--unit", "ms", "-o", "known.speedscope.json");
  assert.deepEqual(await costsShown(join(folder, "known.speedscope.json")), {
    main: ["800.00ms", "0.00ns"],
    parse: ["400.00ms", "100.00ms"],
    draw: ["400.00ms", "0.00ns"],
    leaf: ["700.00ms", "700.00ms"],
  });
});
