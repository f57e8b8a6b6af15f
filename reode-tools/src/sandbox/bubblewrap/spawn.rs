//! Starting a program with extra descriptors and a session of its own. std can do that only through `pre_exec`, which
//! forks, at a cost that grows with the host's heap.

use std::ffi::{CString, OsStr};
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::Path;

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::SigSet;

/// All the descriptors that a child gets, by their numbers there.
pub(super) struct Descriptors(Vec<OwnedFd>);

impl Descriptors {
    pub fn new(input: impl Into<OwnedFd>, output: PipeWriter) -> io::Result<Self> {
        Ok(Self(vec![input.into(), output.try_clone()?.into(), output.into()]))
    }

    /// Returns the number that `fd` will have.
    pub fn pass(&mut self, fd: impl Into<OwnedFd>) -> String {
        self.0.push(fd.into());
        (self.0.len() - 1).to_string()
    }
}

/// Starts `executable` with no variables and no terminal, and returns its process id.
pub(super) fn in_new_session<'a>(
    executable: &Path,
    words: impl Iterator<Item = &'a OsStr>,
    Descriptors(fds): Descriptors,
) -> io::Result<u32> {
    let words = words.map(|word| CString::new(word.as_encoded_bytes())).collect::<Result<Vec<_>, _>>()?;

    // Moved above the numbers that they will get, so that none overwrites another.
    let count = fds.len() as RawFd;
    let fds = fds.into_iter().map(|fd| rustix::io::fcntl_dupfd_cloexec(fd, count)).collect::<Result<Vec<_>, _>>()?;
    let mut actions = PosixSpawnFileActions::init()?;
    for (number, fd) in (0..).zip(&fds) {
        actions.add_dup2(fd.as_raw_fd(), number)?;
    }
    // bubblewrap would pass on whatever this process has inherited or opened without close-on-exec.
    for entry in std::fs::read_dir("/proc/self/fd")? {
        if let Some(fd) = entry?.file_name().to_str().and_then(|name| name.parse().ok()).filter(|&fd| fd >= count) {
            actions.add_close(fd)?;
        }
    }

    let mut attributes = PosixSpawnAttr::init()?;
    let new_session = PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into());
    attributes
        .set_flags(new_session | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK)?;
    attributes.set_sigdefault(&SigSet::all())?;
    attributes.set_sigmask(&SigSet::empty())?;
    Ok(posix_spawn(executable, &actions, &attributes, &words, &[] as &[CString])?.as_raw().cast_unsigned())
}
