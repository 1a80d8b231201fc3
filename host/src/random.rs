//! Named streams of randomness.

use rand::{RngCore, SeedableRng};
use xxhash_rust::xxh3::xxh3_64;

/// The generator that [`Host::rng`](crate::Host::rng) gives. It is fit for secrets when its seed is secret.
pub type Random = rand_chacha::ChaCha8Rng;

/// The stream of `seed` called `name`. Streams are independent, so removing one user disturbs no other.
pub fn random_stream(seed: u64, name: &str) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(xxh3_64(name.as_bytes()));
    random
}

/// Gives the same numbers as the [`Random`] that it is made from, in a sixth of the memory. Each number takes about
/// 100 ns to work out, so it suits what every bot keeps and seldom draws from.
#[derive(Clone, Debug)]
pub struct SmallRandom {
    seed: [u8; 32],
    stream: u64,
    words_drawn: u64,
}

impl From<Random> for SmallRandom {
    fn from(random: Random) -> SmallRandom {
        SmallRandom { seed: random.get_seed(), stream: random.get_stream(), words_drawn: random.get_word_pos() as u64 }
    }
}

impl SmallRandom {
    fn draw<T>(&mut self, draw: impl FnOnce(&mut Random) -> T) -> T {
        let mut random = Random::from_seed(self.seed);
        random.set_stream(self.stream);
        random.set_word_pos(self.words_drawn.into());
        let drawn = draw(&mut random);
        self.words_drawn = random.get_word_pos() as u64;
        drawn
    }
}

impl RngCore for SmallRandom {
    fn next_u32(&mut self) -> u32 {
        self.draw(Random::next_u32)
    }

    fn next_u64(&mut self) -> u64 {
        self.draw(Random::next_u64)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.draw(|random| random.fill_bytes(bytes));
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn a_small_generator_goes_on_as_the_large_one_would() {
        let mut large = random_stream(1, "large");
        large.next_u32();
        let mut small = SmallRandom::from(large.clone());
        for turn in 0..500 {
            let draw = |random: &mut dyn RngCore| {
                let mut bytes = vec![0; turn % 11];
                random.fill_bytes(&mut bytes);
                (bytes, random.random::<u32>(), random.random::<u64>())
            };
            assert_eq!(draw(&mut small), draw(&mut large));
        }
    }
}
