//! What a program may expect of a connection, tried on the last mile and on real loopback sockets alike.

use std::io::ErrorKind;
use std::time::Duration;

use simul_kit::{Host, Listener, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::runs::simulate;

const ECHO: u8 = 1;
const COUNT_TO_THE_END: u8 = 2;
const CLOSE: u8 = 3;
const CLOSE_WITH_BYTES_UNREAD: u8 = 4;
const NEVER_READ: u8 = 5;

const MOMENT: Duration = Duration::from_millis(300);

pub async fn serve(host: Host, mut listener: Listener) {
    while let Ok((mut stream, _)) = listener.accept().await {
        let waiting = host.clone();
        host.spawn(async move {
            match stream.read_u8().await? {
                ECHO => {
                    let (mut reader, mut writer) = tokio::io::split(stream);
                    tokio::io::copy(&mut reader, &mut writer).await?;
                }
                COUNT_TO_THE_END => {
                    let count = stream.read_to_end(&mut Vec::new()).await?;
                    stream.write_u64(count as u64).await?;
                }
                CLOSE => stream.write_all(b"bye").await?,
                CLOSE_WITH_BYTES_UNREAD => {}
                _ => waiting.sleep(Duration::from_secs(3600)).await,
            }
            std::io::Result::Ok(())
        });
    }
}

async fn open(host: &Host, address: &str, opening: &[u8]) -> Stream {
    let mut stream = host.connect(address).await.unwrap();
    stream.write_all(opening).await.unwrap();
    stream
}

pub async fn every_case(host: &Host, address: &str, closed_port: &str) {
    bytes_arrive_in_order_through_a_full_window(open(host, address, &[ECHO]).await).await;
    a_half_close_leaves_the_other_direction_open(open(host, address, &[COUNT_TO_THE_END]).await).await;
    a_close_ends_reading_and_then_fails_writing(host, open(host, address, &[CLOSE]).await).await;
    a_reader_that_stops_blocks_the_writer(host, open(host, address, &[NEVER_READ]).await).await;

    let mut unread = open(host, address, &[CLOSE_WITH_BYTES_UNREAD, 0, 0]).await;
    assert_eq!(unread.read_u8().await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_eq!(host.connect(closed_port).await.err().unwrap().kind(), ErrorKind::ConnectionRefused);
    host.count("suites", 1);
}

async fn bytes_arrive_in_order_through_a_full_window(stream: Stream) {
    let sent: Vec<u8> = (0..600_000_u32).map(|place| (place % 251) as u8).collect();
    let mut received = vec![0; sent.len()];
    let (mut reader, mut writer) = tokio::io::split(stream);
    tokio::try_join!(writer.write_all(&sent), reader.read_exact(&mut received)).unwrap();
    assert!(received == sent);
}

async fn a_half_close_leaves_the_other_direction_open(mut stream: Stream) {
    stream.write_all(b"12345").await.unwrap();
    stream.shutdown().await.unwrap();
    assert_eq!(stream.write_u8(0).await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert_eq!(stream.read_u64().await.unwrap(), 5);
}

async fn a_close_ends_reading_and_then_fails_writing(host: &Host, mut stream: Stream) {
    let mut last_words = Vec::new();
    stream.read_to_end(&mut last_words).await.unwrap();
    assert_eq!(last_words, b"bye");
    stream.write_u8(0).await.expect("the first write cannot know that the other end has gone");
    for _ in 0..50 {
        host.sleep(MOMENT).await;
        if stream.write_u8(0).await.is_err() {
            return;
        }
    }
    panic!("writes to a closed connection never failed");
}

async fn a_reader_that_stops_blocks_the_writer(host: &Host, mut stream: Stream) {
    for _ in 0..1024 {
        if host.timeout(MOMENT, stream.write_all(&[0; 65_536])).await.is_err() {
            return;
        }
    }
    panic!("64 MiB were taken with nobody reading");
}

pub fn real_loopback_keeps_the_rules() {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let host = Host::real("");
        let listener = host.listen("127.0.0.1:0").await.unwrap();
        let address = listener.local_address().unwrap().to_string();
        // Bound and not listening, so that it is refused and nobody else can have the port.
        let reserved = tokio::net::TcpSocket::new_v4().unwrap();
        reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
        host.spawn(serve(host.clone(), listener));
        every_case(&host, &address, &reserved.local_addr().unwrap().to_string()).await;
    });
}

pub fn the_last_mile_keeps_the_rules() {
    let population = |link| format!("[[bots]]\nscript = 'toy.sockets'\ncount = 3\nlink = '{link}'\n");
    let scenario =
        format!("duration = '60s'\n{}", ["lan", "broadband", "mobile", "satellite"].map(population).concat());
    assert_eq!(simulate(&scenario, &[]).passed().counters["suites"], 12);
}
