// The part of the package that client.mjs uses. It has no types of its own.
declare module "minecraft-classic-protocol" {
  import type { EventEmitter } from "node:events";

  export type Fields = Record<string, string | number | Buffer>;

  export interface Client extends EventEmitter {
    write(name: string, fields: Fields): void;
    end(): void;
  }

  export function createClient(options: { host: string; port: number; username: string }): Client;
}
