/** @param {import("simul").Bot} bot */
export default async function (bot) {
  while (bot.running) {
    // Each second, everybody wants the next seat.
    const seat = Math.floor(Date.now() / 1000) % 1000;
    const response = await fetch(`/${seat}/player-${bot.id}`, { method: "POST" });
    // Simul checks that all bots are told the same owner.
    bot.saw("seats", seat, await response.text());
    await bot.sleep(Math.random() * 1000);
  }
}
