use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::windows::io::AsRawSocket;
use std::time::Duration;

use socket2::{Domain, Socket, TcpKeepalive, Type};
use windows_sys::Win32::Networking::WinSock::{
    SO_EXCLUSIVEADDRUSE, SOL_SOCKET, WSAEMFILE, WSAENOBUFS, setsockopt,
};
use windows_sys::Win32::System::SystemInformation::ComputerNamePhysicalDnsFullyQualified;

/// Winsock locks all that it is given to send into memory, and fails if that is too much.
const LONGEST_SEND: usize = 4 << 20;
/// `SOMAXCONN_HINT(65535)`, the longest queue of callers. Windows refuses those that do not fit, and
/// the `SOMAXCONN` of windows-sys is that of Winsock 1, which is 5.
const BACKLOG: i32 = -65535;

/// An IPv6 listener takes IPv4 too.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // Without this, another process could bind the same port on one of the addresses.
    let (raw, yes) = (socket.as_raw_socket() as _, 1_i32.to_ne_bytes());
    // SAFETY: the socket is open, and the value has the length given.
    if unsafe { setsockopt(raw, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, yes.as_ptr(), 4) } != 0 {
        return Err(io::Error::last_os_error());
    }
    socket.bind(&address.into()).map_err(|error| match error.kind() {
        // The answer for a port that is reserved, or that another holds in this way.
        ErrorKind::PermissionDenied => io::Error::new(ErrorKind::AddrInUse, error),
        _ => error,
    })?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

pub fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    Ok(tune(listener.accept().map(|(stream, _)| stream.into()))?.into())
}

/// The stream becomes writable when it has connected or failed.
pub fn start_connecting(address: SocketAddr) -> io::Result<TcpStream> {
    // Options cannot be set while it connects.
    let socket = tune(Socket::new(Domain::for_address(address), Type::STREAM, None))?;
    match socket.connect(&address.into()) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        _ => Ok(socket.into()),
    }
}

/// No delay for short writes, and an error within half a minute if the other host vanishes.
fn tune(socket: io::Result<Socket>) -> io::Result<Socket> {
    let socket = socket.map_err(|error| match error.raw_os_error() {
        Some(WSAEMFILE | WSAENOBUFS) => io::Error::new(ErrorKind::QuotaExceeded, error),
        _ => error,
    })?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    // Windows sends ten probes.
    let (idle, interval) = (Duration::from_secs(10), Duration::from_secs(2));
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(idle).with_interval(interval))?;
    Ok(socket)
}

#[inline]
pub fn send(mut stream: &TcpStream, parts: [&[u8]; 2]) -> io::Result<usize> {
    let [first, second] = parts;
    let first = &first[..first.len().min(LONGEST_SEND)];
    let second = &second[..second.len().min(LONGEST_SEND - first.len())];
    stream.write_vectored(&[first, second].map(IoSlice::new)).map_err(|error| match error.kind() {
        // Why it did not connect is kept apart.
        ErrorKind::NotConnected => stream.take_error().ok().flatten().unwrap_or(error),
        _ => error,
    })
}

#[inline]
pub fn receive(mut stream: &TcpStream, room: &mut [u8]) -> io::Result<usize> {
    stream.read(room)
}

/// A process that exits resets the connections on which it has not said this, and so discards what
/// has not left yet.
pub fn finish_sending(stream: &TcpStream) {
    let _ = stream.shutdown(std::net::Shutdown::Write);
}

/// Text that is equal for exactly those processes that reach each other over loopback.
pub fn network_name() -> io::Result<String> {
    super::computer_name(ComputerNamePhysicalDnsFullyQualified)
}
