/** @param {import("simul").Bot} bot */
export default async function (bot) {
  while (bot.running) {
    try {
      const response = await fetch("/buy", { method: "POST" });
      const { ticket } = await response.json();
      bot.record("bought", ticket);
    } catch {
      // The server is down. The bot was told nothing, so it records nothing.
    }
    await bot.sleep(Math.random() * 500);
  }
}

/** @type {import("simul").Checks} */
export const checks = {
  async "sold-once"(events, check) {
    const sales = new Map();
    for await (const event of events) {
      if (event.name !== "bought") continue;
      const earlier = sales.get(event.value);
      check.assert(!earlier, `ticket ${event.value} was sold twice`, earlier);
      sales.set(event.value, event);
    }
  },
};
