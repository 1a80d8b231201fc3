//! Puts your own tokio server under Simul's deterministic simulator and its load generator.
//!
//! 1. Have the server reach the outside through a [`Host`].
//! 2. Implement [`Game`]: the server's processes, bots that play, and a [`Check`] of what they saw.
//! 3. Call [`main`] or [`main_with`]. The binary has every command of `simul`, and those of `simul-swarm` after `swarm`.
//! 4. Run scenarios from `cargo test` with [`Simulation`].
//!
//! The feature `web` adds the module `web`: axum on a `Host`, and HTTP and WebSocket clients for bots.
//!
//! This is a whole program, for an echo server:
//!
//! ```standalone_crate
//! use std::{io, process::ExitCode, time::Duration};
//!
//! use simul_harness::tokio::{self, io::{AsyncReadExt, AsyncWriteExt}};
//! use simul_harness::*;
//!
//! async fn serve(host: Host) -> io::Result<()> {
//!     let mut listener = host.listen("0.0.0.0:7000").await?;
//!     loop {
//!         let (mut reader, mut writer) = tokio::select! {
//!             (stream, _) = listener.next() => tokio::io::split(stream),
//!             () = host.stopping() => return Ok(()),
//!         };
//!         host.spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
//!     }
//! }
//!
//! struct Echoed { sent: u32, heard: u32 }
//!
//! async fn play(bot: &Bot) -> io::Result<()> {
//!     let mut stream = bot.host.connect(bot.target(0)).await?;
//!     stream.write_u32(bot.id.0).await?;
//!     bot.host.record(Echoed { sent: bot.id.0, heard: stream.read_u32().await? });
//!     bot.host.message(Flow::In, "echo", 4, 4);
//!     Ok(())
//! }
//!
//! struct Faithful;
//!
//! impl Check for Faithful {
//!     const NAME: &'static str = "faithful";
//!     type Event = Echoed;
//!
//!     fn observe(&mut self, entry: &Entry<'_, Echoed>, judge: &mut Judge<'_>) {
//!         judge.examined("echo", 1);
//!         if entry.event.heard != entry.event.sent {
//!             judge.violation(Violation::new("echo", entry.actor, "heard another number"));
//!         }
//!     }
//! }
//!
//! struct Echo;
//!
//! impl Game for Echo {
//!     fn name(&self) -> &'static str { "echo" }
//!
//!     fn scripts(&self) -> Vec<Described> {
//!         vec![Described { name: "echo.caller", about: "Sends its number each second" }]
//!     }
//!
//!     fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
//!         setup.settings.parse::<NoKeys>()?;
//!         let mut parts = Parts::default();
//!         parts.server(Server::new("echo", serve).public(7000));
//!         for population in &setup.populations {
//!             population.settings.parse::<NoKeys>()?;
//!             parts.script(async |bot: Bot| {
//!                 let mut pace = Pace::new(&bot.host, Duration::from_secs(1));
//!                 while pace.next().await.is_some() {
//!                     _ = bot.host.timeout(Duration::from_secs(1), play(&bot)).await;
//!                 }
//!             });
//!         }
//!         parts.check(Faithful);
//!         Ok(parts)
//!     }
//! }
//!
//! const SMOKE: &str = "duration = '5s'\n[[bots]]\nscript = 'echo.caller'\ncount = 3";
//!
//! fn main() -> ExitCode {
//! #   if std::env::args().len() == 1 {
//! #       Simulation::new(std::env::current_exe().unwrap(), "smoke").assert_passes();
//! #       return ExitCode::SUCCESS;
//! #   }
//!     simul_harness::main(Catalog::new(&[&Echo], &[("smoke", SMOKE)]))
//! }
//! ```

mod command;
mod simulation;

pub use command::{main, main_with};
pub use simul_kit::*;
#[cfg(feature = "web")]
#[doc(no_inline)]
pub use simul_web as web;
pub use simulation::{Outcome, Simulation};
pub use {clap, rand, tokio};
