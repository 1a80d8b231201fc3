//! A port that takes bots over the last mile and servers over turmoil's network.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use simul_kit::harness::{Acceptor, BoxFuture, Socket};
use turmoil::net::{TcpListener, TcpStream};

use super::Simulated;
use super::peer_socket::PeerSocket;
use super::player_socket::PlayerSocket;
use crate::state::split_address;

type NextPeer = BoxFuture<'static, io::Result<(TcpStream, SocketAddr)>>;

pub(super) struct Listener {
    platform: Simulated,
    address: SocketAddr,
    peers: Arc<TcpListener>,
    /// The mutex is never locked: it only makes the future `Sync`.
    next_peer: Mutex<NextPeer>,
}

fn next_peer(peers: &Arc<TcpListener>) -> Mutex<NextPeer> {
    let peers = peers.clone();
    Mutex::new(Box::pin(async move { peers.accept().await }))
}

impl Listener {
    /// A simulated machine has one address, so only the port counts.
    pub(super) async fn bind(platform: Simulated, address: &str) -> io::Result<Listener> {
        let peers = Arc::new(TcpListener::bind((Ipv4Addr::UNSPECIFIED, split_address(address)?.1)).await?);
        let port = peers.local_addr()?.port();
        let mut state = platform.shared.lock();
        state.last_mile.listen(platform.machine, port);
        let address = SocketAddr::new(state.machines[platform.machine].ip, port);
        drop(state);
        Ok(Listener { platform, address, next_peer: next_peer(&peers), peers })
    }
}

impl Acceptor for Listener {
    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<(Box<dyn Socket>, SocketAddr)>> {
        let platform = self.platform.clone();
        ready!(platform.poll_awake(cx, |_, _| Poll::Ready(())));
        if let Poll::Ready(accepted) = self.next_peer.get_mut().as_mut().poll(cx) {
            self.next_peer = next_peer(&self.peers);
            let (stream, peer) = accepted?;
            let (remote, _) = platform.shared.lock().resolve(&peer.to_string())?;
            return Poll::Ready(Ok((Box::new(PeerSocket::new(platform, remote, stream, true)), peer)));
        }
        let (key, peer) =
            ready!(platform.shared.lock().last_mile.poll_accept(platform.machine, self.address.port(), cx));
        Poll::Ready(Ok((Box::new(PlayerSocket { platform, key }), peer)))
    }

    fn local_address(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.platform.shared.lock().last_mile.stop_listening(self.platform.machine, self.address.port());
    }
}
