// Usage: node chdb-server.cjs FOLDER
// As much of ClickHouse's HTTP interface as Sonde uses, over the current engine that chdb embeds.
// Prints its address once it listens.

const { writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { join } = require("node:path");
const { buffer } = require("node:stream/consumers");
const { Session } = require("chdb");

const NOT_SETTINGS = ["database", "query", "wait_end_of_query"];
const folder = process.argv[2];
const session = new Session(join(folder, "data"));

async function run(parameters, body) {
  session.query(`USE ${parameters.get("database") ?? "default"}`);
  for (const [name, value] of parameters) {
    if (!NOT_SETTINGS.includes(name)) session.query(`SET ${name} = ${value}`);
  }
  const insert = parameters.get("query");
  if (!insert) return (await session.queryAsync(body.toString(), { format: "RowBinary" })).bytes();
  const rows = join(folder, "rows");
  writeFileSync(rows, body);
  session.query(insert.replace(" FORMAT ", ` FROM INFILE '${rows}' FORMAT `));
  return "";
}

// The session has one current database, so statements take turns.
let queue = Promise.resolve();
const server = createServer(async (request, response) => {
  const { searchParams } = new URL(request.url, "http://localhost");
  const body = await buffer(request).catch(() => undefined);
  if (!body) return;
  queue = queue
    .then(() => run(searchParams, body))
    .then(
      (rows) => response.end(rows),
      (error) => response.writeHead(500).end(String(error)),
    );
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
