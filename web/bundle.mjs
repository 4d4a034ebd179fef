// Usage: node bundle.mjs OUTPUT [DEPFILE]
// Bundles src/ into one page that loads nothing else. Sonde appends a profile's slot to it.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const [output, depfile] = process.argv.slice(2);
const folder = dirname(fileURLToPath(import.meta.url));
const template = resolve(folder, "src/page.html");
const BUNDLED_PACKAGES = ["preact", "@dagrejs/dagre"];

const { outputFiles, metafile } = buildSync({
  absWorkingDir: folder,
  entryPoints: ["src/main.tsx"],
  outdir: "dist",
  bundle: true,
  minify: true,
  write: false,
  metafile: true,
  legalComments: "none",
  target: ["chrome111", "firefox113", "safari16.4"],
  logLevel: "warning",
});

const textOf = (extension) => outputFiles.find(({ path }) => path.endsWith(extension)).text;
const licenceOf = (name) =>
  `${name}\n${readFileSync(resolve(folder, "node_modules", name, "LICENSE"), "utf8")}`;
const script = textOf(".js");
const parts = {
  LICENCES: BUNDLED_PACKAGES.map(licenceOf).join("\n"),
  SCRIPT_HASH: createHash("sha256").update(script).digest("base64"),
  STYLE: `<style>${textOf(".css")}</style>`,
  SCRIPT: `<script>${script}</script>`,
};

mkdirSync(dirname(output), { recursive: true });
writeFileSync(
  output,
  readFileSync(template, "utf8").replace(/@([A-Z_]+)@/g, (_, name) => parts[name]),
);
if (depfile) {
  const inputs = [template, ...Object.keys(metafile.inputs).map((path) => resolve(folder, path))];
  const escaped = inputs.map((path) => path.replaceAll("$", "$$$$").replace(/[ #]/g, "\\$&"));
  writeFileSync(depfile, `${output}: ${escaped.join(" ")}\n`);
}
