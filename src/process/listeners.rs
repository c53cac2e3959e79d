//! Finds out which process listens on a port. Only Linux shows this.

use std::fs;

use super::orphans::{self, PreexistingPids};

/// Whether a process without `mark` listens on this TCP port. This is false on a system that does not show it.
pub fn is_port_of_another_process(port: u16, mark: &str) -> bool {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| fs::read_to_string(path).unwrap_or_default());
    let rows = tables.iter().flat_map(|table| table.lines());
    let sockets: Vec<String> = rows.filter_map(|row| listening_socket(row, port)).collect();
    let owns_a_socket = |pid: &i32| {
        let Ok(open) = fs::read_dir(format!("/proc/{pid}/fd")) else { return false };
        let mut targets = open.flatten().filter_map(|file| fs::read_link(file.path()).ok());
        targets.any(|target| sockets.iter().any(|socket| target.as_os_str() == socket.as_str()))
    };
    !sockets.is_empty() && !orphans::find(mark, PreexistingPids::ours()).iter().any(owns_a_socket)
}

/// The name that the socket in this row has among a process's open files.
fn listening_socket(row: &str, port: u16) -> Option<String> {
    const LISTENING: &str = "0A";
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [_, address, _, state, _, _, _, _, _, inode, ..] = fields[..] else { return None };
    (state == LISTENING && address.ends_with(&format!(":{port:04X}"))).then(|| format!("socket:[{inode}]"))
}
