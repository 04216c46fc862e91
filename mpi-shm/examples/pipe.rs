//! Copies the standard input of one process to the standard output of another.
//!
//! ```sh
//! pipe read NAME > copy &
//! pipe write NAME < original
//! ```
#![forbid(unsafe_code)]

use std::io::{self, Read, Write};
use std::time::Duration;

use mpi_shm::Connection;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let open = |name| Connection::open(name, Duration::from_secs(60));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["write", name] => {
            let (mut connection, mut block) = (open(name)?, vec![0; 64 << 10]);
            loop {
                // An empty message marks the end.
                let len = io::stdin().read(&mut block)?;
                connection.send(&block[..len])?;
                if len == 0 {
                    return Ok(());
                }
            }
        }
        ["read", name] => {
            let (mut connection, mut output) = (open(name)?, io::stdout().lock());
            while connection
                .receive_with(|block| output.write_all(block).map(|()| block.len()))??
                > 0
            {}
            output.flush()
        }
        _ => Err(io::Error::other("usage: pipe read|write NAME")),
    }
}
