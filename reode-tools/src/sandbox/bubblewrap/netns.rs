//! Listening on a sandbox's private loopback from outside. This module holds all of the crate's unsafe code.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use nix::sched::{CloneFlags, clone};
use nix::sys::signal::{SigSet, SigmaskHow};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, sockopt};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

/// Listens on each of `ports` at 127.0.0.1, in the network namespace of `process`.
pub(super) fn listen(process: Pid, ports: impl Iterator<Item = u16>) -> io::Result<Vec<TcpListener>> {
    let network = File::open(format!("/proc/{}/ns/net", process.as_raw_nonzero()))?;
    let owner = owner(&network)?;
    ports
        .map(|port| {
            let socket = socket_in(&owner, &network)?;
            // bubblewrap may not have brought the loopback up yet.
            sockopt::set_ip_freebind(&socket, true)?;
            rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
            rustix::net::listen(&socket, 4096)?;
            Ok(socket.into())
        })
        .collect()
}

/// The user namespace that owns `namespace`. The process itself may have moved on to a nested one.
fn owner(namespace: &File) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument and touches none of our memory.
    let fd = unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
}

/// A socket stays in the network namespace where it was made. A process with threads may not enter a user namespace,
/// so a short-lived child makes it. The child shares our memory and descriptors, so nothing is copied or sent.
fn socket_in(owner: &OwnedFd, network: &File) -> io::Result<OwnedFd> {
    let mut socket = Err(Errno::CHILD);
    let make = Box::new(|| {
        socket = move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))
            .and_then(|()| move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)))
            .and_then(|()| socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None));
        0
    });
    let mut stack = vec![0; 256 << 10];
    let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK | CloneFlags::CLONE_FILES;

    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: as in `posix_spawn`, CLONE_VFORK suspends this thread until the child has exited, so the child alone uses
    // the closure, what it borrows, the stack and this thread's locals. It makes three system calls, which need a tiny
    // part of the stack, and does not allocate, lock or panic. All signals are blocked, so no handler runs in it.
    let child = unsafe { clone(make, &mut stack, flags, Some(libc::SIGCHLD)) };
    mask.thread_set_mask()?;

    if let Some(child) = Pid::from_raw(child?.as_raw()) {
        retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    }
    Ok(socket?)
}
