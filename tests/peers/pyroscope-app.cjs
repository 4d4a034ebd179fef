// Usage: node pyroscope-app.cjs SERVER_URL TOKEN
// Works and allocates under Pyroscope's own SDK, until its standard input ends.

const Pyroscope = require("@pyroscope/nodejs");

Pyroscope.init({
  serverAddress: process.argv[2],
  authToken: process.argv[3],
  appName: "checkout.api",
  tags: { region: "north" },
  flushIntervalMs: 500,
  heap: { samplingIntervalBytes: 4096 },
});
Pyroscope.start();

const hoard = [];

function crunchNumbers() {
  let sum = 0;
  for (let i = 0; i < 5e6; i++) sum += Math.sqrt(i);
  if (hoard.length < 1000) hoard.push(new Array(10000).fill(sum));
}

setInterval(() => Pyroscope.wrapWithLabels({ route: "/pay" }, crunchNumbers), 20);
process.stdin.resume().on("end", () => process.exit(0));
