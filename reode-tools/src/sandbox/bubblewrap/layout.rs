use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::etc;
use crate::sandbox::policy::{Access, Policy};

/// Readable where the machine has them.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ca-certificates/extracted",
    "/etc/crypto-policies",
    "/etc/fonts",
    "/etc/localtime",
    "/etc/pki/ca-trust",
    "/etc/ssl/certs",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
];

const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];

/// bubblewrap's options, each ended by a NUL byte.
#[derive(Default)]
pub(super) struct Options(Vec<u8>);

impl Options {
    pub fn add(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        for word in words {
            self.0.extend(word.as_ref().as_encoded_bytes());
            self.0.push(0);
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The file system that commands see.
pub(super) struct Layout {
    pub mounts: Options,
    /// systemd's cleaning of old temporary files leaves a locked folder alone.
    _lock: File,
}

enum Entry {
    Bind(Access),
    Symlink(PathBuf),
    Device(PathBuf),
    /// A new file system, made by this option.
    Fresh(&'static str),
}

impl Layout {
    /// Prepares the root folder, which all commands share, so that each has only its mounts to make.
    pub fn new(policy: &Policy) -> io::Result<Self> {
        let (root, entries) = (policy.scratch().join("root"), entries(policy));
        // Before any symlink, so that nothing is written through one.
        for (path, content) in etc::files(policy) {
            fs::write(place(&root, path.as_ref())?, content)?;
        }

        let (mut mounts, nothing) = (Options::default(), PathBuf::from("/dev/null"));
        mounts.add([OsStr::new("--ro-bind"), root.as_ref(), OsStr::new("/")]);
        // bubblewrap reads the whole table of mounts after each one, and /sys can bring a dozen.
        let (sys, others): (Vec<_>, Vec<_>) = entries.iter().partition(|(path, _)| path.starts_with("/sys"));
        for (path, entry) in others.into_iter().chain(sys) {
            if !path.ancestors().skip(1).any(|folder| entries.contains_key(folder)) {
                match (place(&root, path)?, entry) {
                    (made, _) if made.exists() => {}
                    (link, Entry::Symlink(target)) => symlink(target, link)?,
                    (file, Entry::Bind(_)) if !path.is_dir() => fs::write(file, "")?,
                    (folder, _) => fs::create_dir(folder)?,
                }
                if let Entry::Symlink(_) = entry {
                    continue;
                }
            }
            let (option, source) = match entry {
                Entry::Bind(Access::Hidden) => ("--ro-bind", Some(&nothing)),
                Entry::Bind(Access::Read) => ("--ro-bind", Some(path)),
                Entry::Bind(Access::Write) => ("--bind", Some(path)),
                Entry::Symlink(target) => ("--symlink", Some(target)),
                Entry::Device(node) => ("--dev-bind", Some(node)),
                Entry::Fresh(option) => (*option, None),
            };
            mounts.add([option]);
            mounts.add(source.into_iter().chain([path]));
        }
        // Root needs no capability to change the kernel's settings through a writable /proc.
        mounts.add(["--remount-ro", "/proc"]);

        let lock = File::open(policy.scratch())?;
        let _ = lock.try_lock_shared();
        Ok(Self { mounts, _lock: lock })
    }
}

/// Where the sandbox's `path` lies in `root`. The folders above it are made.
fn place(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let place = root.join(path.strip_prefix("/").unwrap_or(path));
    fs::create_dir_all(place.parent().unwrap_or(root))?;
    Ok(place)
}

/// In the order of mounting: a folder before what it holds.
fn entries(policy: &Policy) -> BTreeMap<PathBuf, Entry> {
    let fresh = [("/dev", "--dev"), ("/proc", "--proc"), ("/tmp", "--tmpfs")];
    let mut entries: BTreeMap<PathBuf, _> = fresh.map(|(path, option)| (path.into(), Entry::Fresh(option))).into();
    entries.extend(DEVICES.into_iter().filter_map(|name| private_device(name, policy.scratch()).ok()));
    for path in SYSTEM.iter().map(Path::new) {
        // A link into /usr stays a link, which saves a mount and keeps the time zone's name.
        let entry = match path.canonicalize() {
            Ok(real) if real != path && real.starts_with("/usr") => Entry::Symlink(real),
            Ok(_) => Entry::Bind(Access::Read),
            Err(_) => continue,
        };
        entries.insert(path.into(), entry);
    }
    entries.extend(policy.paths.iter().map(|(path, &access)| (path.clone(), Entry::Bind(access))));
    for (alias, real) in &policy.aliases {
        let is_plain = !alias.components().any(|part| part == Component::ParentDir);
        if is_plain && !entries.keys().any(|path| path.starts_with(alias)) {
            entries.insert(alias.components().collect(), Entry::Symlink(real.clone()));
        }
    }

    // What already shows through from the host needs no entry, and a symlink could not be made there.
    let mut needed = BTreeMap::new();
    for (path, entry) in entries {
        match (path.ancestors().find_map(|folder| needed.get(folder)), &entry) {
            (Some(Entry::Symlink(_)), _)
            | (Some(Entry::Bind(_)), Entry::Symlink(_))
            | (Some(Entry::Bind(Access::Read)), Entry::Bind(Access::Read)) => {}
            _ => drop(needed.insert(path, entry)),
        }
    }
    needed
}

/// bubblewrap lends a sandbox the host's own device files, and root, their owner, could change their permissions for
/// the whole machine. So commands get copies where this process is allowed to make some that work.
fn private_device(name: &str, scratch: &Path) -> io::Result<(PathBuf, Entry)> {
    let (device, copy) = (Path::new("/dev").join(name), scratch.join(name));
    mknodat(CWD, &copy, FileType::CharacterDevice, Mode::empty(), device.metadata()?.rdev())?;
    fs::set_permissions(&copy, Permissions::from_mode(0o666))?;
    // Fails on a `nodev` file system. Not `copy` itself, because `tty` opens only for a process with a terminal.
    File::open(scratch.join(DEVICES[0]))?;
    Ok((device, Entry::Device(copy)))
}
