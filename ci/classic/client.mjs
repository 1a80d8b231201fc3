// Usage: node client.mjs BINARY. Plays on `BINARY serve` through npm's minecraft-classic-protocol, which shares no code
// with the server or its bots.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";
import protocol from "minecraft-classic-protocol";

/** @typedef {import("minecraft-classic-protocol").Fields} Fields */
/** @typedef {{x: number, y: number, z: number}} Cell */

const signal = AbortSignal.timeout(60_000);

/**
 * Logs in and downloads the level.
 * @param {number} port
 * @param {string} username
 */
async function join(port, username) {
  const client = protocol.createClient({ host: "127.0.0.1", port, username });
  const packets = on(client, "packet", { signal, close: ["end"] });
  /** @type {Buffer[]} */
  const chunks = [];
  client.on("level_data_chunk", (/** @type {{chunk_data: Buffer}} */ chunk) => chunks.push(chunk.chunk_data));

  /** The next packet called `name`, which must have the `expected` fields.
   * @type {(name: string, expected?: Fields) => Promise<Fields>} */
  const expect = async (name, expected = {}) => {
    const { done, value } = await packets.next();
    assert(!done, `${username} was disconnected before ${name}`);
    const [fields, meta] = /** @type {[Fields, {name: string}]} */ (value);
    if (meta.name !== name) return expect(name, expected);
    assert.deepEqual(fields, { ...fields, ...expected });
    return fields;
  };

  await expect("server_identification", { protocol_version: 7 });
  await expect("level_finalize", { x_size: 512, y_size: 64, z_size: 512 });
  const level = gunzipSync(Buffer.concat(chunks));
  assert.deepEqual([level.readUInt32BE(0), level.length - 4], [512 * 64 * 512, 512 * 64 * 512]);
  const { x, y, z } = await expect("spawn_player", { player_id: -1, player_name: username });
  /** @type {(cell: Cell) => number} */
  const blockAt = (cell) => level[4 + (cell.y * 512 + cell.z) * 512 + cell.x];
  return { client, expect, blockAt, place: { x: Number(x), y: Number(y) + 22, z: Number(z) } };
}

/** @type {(port: number) => Promise<void>} */
async function play(port) {
  const cell = { x: 300, y: 32, z: 7 };
  const alice = await join(port, "alice");
  assert.deepEqual([0, 31, 32].map((y) => alice.blockAt({ ...cell, y })), [7, 2, 0]);
  console.log("ok: logs in and downloads bedrock, grass and air");

  const bob = await join(port, "bob");
  const { player_id } = await bob.expect("spawn_player", { player_name: "alice", ...alice.place });
  await alice.expect("spawn_player", { player_name: "bob" });
  alice.client.write("set_block", { ...cell, mode: 1, block_type: 45 });
  await Promise.all([alice, bob].map((player) => player.expect("set_block", { ...cell, block_type: 45 })));
  console.log("ok: a second client sees the first, and the block that it places");

  alice.client.write("position", { player_id: 255, ...alice.place, x: alice.place.x - 5, yaw: 0, pitch: 0 });
  await bob.expect("position_update", { player_id, change_in_x: -5, change_in_y: 0, change_in_z: 0 });
  alice.client.write("position", { player_id: 255, x: 48, y: 1115, z: 80, yaw: 10, pitch: 20 });
  await bob.expect("player_teleport", { player_id, x: 48, y: 1115, z: 80, yaw: 10, pitch: 20 });
  alice.client.write("message", { unused: 255, message: "hello" });
  await bob.expect("message", { player_id, message: "alice: hello" });
  alice.client.end();
  await bob.expect("despawn_player", { player_id });
  console.log("ok: and sees it walk, talk and leave");

  const carol = await join(port, "carol");
  assert.equal(carol.blockAt(cell), 45);
  console.log("ok: a later client finds the block in its level");
  for (const player of [bob, carol]) player.client.end();
}

const server = spawn(process.argv[2], ["serve", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => server.kill("SIGKILL"));
const [line] = await once(createInterface(server.stdout), "line", { signal });
await play(Number(line.split(":").at(-1)));
server.kill("SIGTERM");
assert.deepEqual(await once(server, "exit", { signal }), [0, null]);
