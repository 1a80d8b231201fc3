// POST /SEAT/PLAYER takes the seat if it is free, and answers with its owner.
import { readFile, rename, writeFile } from "node:fs/promises";
import { createServer } from "node:http";

createServer(async (request, response) => {
  const [, seat, player] = String(request.url).split("/");
  const file = `${process.env.DATA}/seat-${seat}`;
  const owner = await readFile(file, "utf8").catch(() => null);
  if (!owner) {
    await writeFile(`${file}.${player}`, player);
    await rename(`${file}.${player}`, file);
  }
  response.end(owner ?? player);
}).listen(Number(process.env.PORT), "127.0.0.1");
