// Sells numbered tickets, and saves the count once a second.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";

const file = `${process.env.DATA}/sold`;
let sold = existsSync(file) ? Number(readFileSync(file, "utf8")) : 0;

function save() {
  writeFileSync(`${file}.new`, String(sold));
  renameSync(`${file}.new`, file);
}
setInterval(save, 1000);

createServer((request, response) => {
  sold += 1;
  response.end(JSON.stringify({ ticket: sold }));
}).listen(Number(process.env.PORT), "127.0.0.1");
