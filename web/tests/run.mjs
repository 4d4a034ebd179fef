// Usage: node tests/run.mjs [NAME...]
// Compiles tests/*.test.ts, or those with NAME in their name, and runs them with Node's runner.

import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const folder = dirname(fileURLToPath(import.meta.url));
const outdir = join(folder, "../.test-build");
const names = process.argv.slice(2);
const files = readdirSync(folder)
  .filter((file) => file.endsWith(".test.ts"))
  .filter((file) => names.length === 0 || names.some((name) => file.includes(name)));

rmSync(outdir, { recursive: true, force: true });
buildSync({
  entryPoints: files.map((file) => join(folder, file)),
  outdir,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  sourcemap: "inline",
  logLevel: "warning",
});

const { status } = spawnSync(
  process.execPath,
  [
    "--enable-source-maps",
    "--test",
    "--test-reporter=tap",
    ...files.map((file) => join(outdir, file.replace(/\.ts$/, ".js"))),
  ],
  { stdio: "inherit" },
);
process.exitCode = status ?? 1;
