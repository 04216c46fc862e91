//! Connections between threads, and between processes that share only a name.
#![cfg(not(loom))]
#![forbid(unsafe_code)]

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use mpi_shm::Connection;

const LONG: Duration = Duration::from_secs(60);
const LENGTHS: [usize; 12] =
    [0, 1, 31, 2048, 2049, 9000, 16_384, 16_385, 65_536, 65_537, 0, 3_000_001];
/// Tells this program, when it is run again, which name to open.
const NAME_VARIABLE: &str = "CONNECTION_TO_ECHO";

fn name(test: &str) -> String {
    format!("{test}-{}", std::process::id())
}

fn pair(test: &str) -> [Connection; 2] {
    let open = || Connection::open(&name(test), LONG).unwrap();
    thread::scope(|scope| [scope.spawn(open), scope.spawn(open)].map(|end| end.join().unwrap()))
}

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (len + index % 251) as u8).collect()
}

#[test]
fn another_process_echoes_until_it_is_killed() {
    if let Ok(name) = std::env::var(NAME_VARIABLE) {
        let mut connection = Connection::open(&name, LONG).unwrap();
        loop {
            let message = connection.receive().unwrap();
            connection.send(&message).unwrap();
        }
    }
    let mut other = Command::new(std::env::current_exe().unwrap())
        .arg("another_process_echoes")
        .env(NAME_VARIABLE, name("echo"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut connection = Connection::open(&name("echo"), LONG).unwrap();
    for message in LENGTHS.map(pattern) {
        connection.send(&message).unwrap();
        assert!(connection.receive_with(|echo| echo == message).unwrap());
    }
    other.kill().and_then(|()| other.wait()).unwrap();
    assert_eq!(connection.receive().unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert_eq!(connection.send(&pattern(3_000_000)).unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn a_flood_keeps_its_order_and_outlives_its_sender() {
    let [mut sender, mut receiver] = pair("flood");
    let lengths = || (0..5000).map(|number| number % 300).chain(LENGTHS).chain([5]);
    let sending = thread::spawn(move || lengths().try_for_each(|len| sender.send(&pattern(len))));
    lengths().for_each(|len| assert!(receiver.receive().unwrap() == pattern(len)));
    sending.join().unwrap().unwrap();
    assert_eq!(receiver.receive().unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn waits_have_limits() {
    let short = Duration::from_millis(5);
    let refusal = |name: &str| Connection::open(name, short).err().unwrap().kind();
    assert_eq!(refusal(&name("limits")), ErrorKind::TimedOut);
    assert_eq!(refusal(&"x".repeat(81)), ErrorKind::InvalidInput);
    assert_eq!(refusal(&format!("{:80}", name("longest"))), ErrorKind::TimedOut);

    let [mut one, mut other] = pair("limits");
    assert!(!one.wait(Duration::ZERO).unwrap() && !one.wait(short).unwrap());
    other.send(b"last words").unwrap();
    drop(other);
    assert!(one.wait(Duration::ZERO).unwrap());
    assert_eq!(one.receive().unwrap(), b"last words");
    assert_eq!(one.wait(LONG).unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn a_crowd_on_one_name_forms_pairs() {
    let meet = |own: usize| {
        let mut connection = Connection::open(&name("crowd"), LONG).unwrap();
        connection.send(&[own as u8]).unwrap();
        usize::from(connection.receive().unwrap()[0])
    };
    let partners: [usize; 6] = thread::scope(|scope| {
        std::array::from_fn(|own| scope.spawn(move || meet(own))).map(|it| it.join().unwrap())
    });
    (0..6).for_each(|own| assert!(partners[own] != own && partners[partners[own]] == own));
}
