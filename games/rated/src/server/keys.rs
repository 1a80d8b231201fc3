//! Signatures: players' tokens, and the proofs that nodes give each other.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::protocol::PlayerId;

/// A secret that signs. Comparisons take the same time whatever they find.
#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

impl Key {
    pub fn new(secret: &str) -> Self {
        Self(Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length"))
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.clone().chain_update(message).finalize().into_bytes().to_vec()
    }

    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        self.0.clone().chain_update(message).verify_slice(signature).is_ok()
    }

    /// Whether `guess` is the secret itself.
    pub fn is(&self, guess: &str) -> bool {
        self.verify(&[], &Self::new(guess).sign(&[]))
    }

    /// A token that any node can verify without asking the store.
    pub fn token(&self, player: PlayerId) -> String {
        format!("{player}.{}", BASE64.encode(self.sign(&player.0.to_be_bytes())))
    }

    /// The player that a token was issued to.
    pub fn bearer(&self, token: &str) -> Option<PlayerId> {
        let (player, signature) = token.split_once('.')?;
        let player: PlayerId = player.parse().ok()?;
        self.verify(&player.0.to_be_bytes(), &BASE64.decode(signature).ok()?).then_some(player)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_good_only_for_its_player_under_its_key() {
        let key = Key::new("one");
        let token = key.token(PlayerId(7));
        assert_eq!(key.bearer(&token), Some(PlayerId(7)));
        assert_eq!(Key::new("two").bearer(&token), None);
        for forged in [token.replacen("7.", "8.", 1), token[..token.len() - 4].into(), token[..17].into(), "".into()] {
            assert_eq!(key.bearer(&forged), None, "{forged}");
        }
        assert!(key.is("one") && !key.is("two") && !key.is(""));
    }
}
