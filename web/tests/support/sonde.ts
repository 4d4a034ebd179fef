// Runs the built Sonde in a scratch folder that goes when the tests end.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { decodeBase64, decodePayload } from "../../src/model/payload.ts";
import type { Profile } from "../../src/model/profile.ts";
import { WATCHDOG_MS } from "./browser.ts";

export interface ReportRow {
  name: string;
  module: string | null;
  line: number | null;
  self: number;
  total: number;
  share: number;
  share_low: number | null;
  share_high: number | null;
  speedup: number | null;
  calls: number | null;
}

export interface Report {
  total: number;
  samples: number;
  rows: ReportRow[];
  tree: ReportRow[];
  where_to_look: ReportRow[];
  matches: (ReportRow & { callers: ReportRow[]; callees: ReportRow[] })[];
}

// Tests run from web/.test-build/.
const root = resolve(dirname(fileURLToPath(import.meta.url)), "../..");
export const build = resolve(root, process.env.SONDE_BUILD ?? "build");
export const programs = join(root, "tests/e2e/programs");
export const folder = mkdtempSync(join(tmpdir(), "sonde-viewer-"));
after(() => rmSync(folder, { recursive: true, force: true }));

function run(program: string, args: string[]): string {
  const { DEBUGINFOD_URLS, SUDO_UID, SUDO_GID, SUDO_USER, ...env } = process.env;
  return execFileSync(program, args, {
    cwd: folder,
    env: { ...env, XDG_CACHE_HOME: join(folder, "cache") },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    maxBuffer: 2 ** 28,
    timeout: WATCHDOG_MS,
  });
}

export function sonde(...args: string[]): string {
  return run(join(build, "sonde"), args);
}

export function report(...args: string[]): Report {
  return JSON.parse(sonde("report", "--json", ...args));
}

export function rowNamed(rows: ReportRow[], name: string): ReportRow {
  const row = rows.find((each) => each.name === name);
  if (!row) throw new Error(`the report has no ${name}`);
  return row;
}

/** Builds the order service as `name` in the scratch folder. */
export function compileOrders(name: string, ...flags: string[]): void {
  const library = [`-I${root}/src/runtime/include`, `-L${build}`, `-Wl,-rpath,${build}`, "-lsonde"];
  const source = join(programs, "viewer_orders.c");
  run("gcc", ["-O2", "-g", "-pthread", ...flags, source, ...library, "-o", name]);
}

/** Records to NAME.sonde, and exports NAME.html. */
export function record(name: string, flags: string[], ...command: string[]): void {
  sonde("record", "-o", `${name}.sonde`, ...flags, "--", ...command);
  sonde("export", `${name}.sonde`, "-o", `${name}.html`);
}

/** Writes another tool's profile to NAME.txt, and exports NAME.html. */
export function convert(name: string, content: string | Buffer): void {
  writeFileSync(join(folder, `${name}.txt`), content);
  sonde("export", `${name}.txt`, "-o", `${name}.html`);
}

/** The profile as the page NAME.html reads it. */
export function payloadOf(name: string): Promise<Profile> {
  const page = readFileSync(join(folder, `${name}.html`), "utf8");
  const slot = page.slice(page.lastIndexOf('">') + 2, page.lastIndexOf("</script>"));
  return decodePayload(decodeBase64(slot));
}
