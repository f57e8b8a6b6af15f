//! The files of a sandbox's /etc. The host's whole /etc would not do: root could read its keys and password hashes.

use std::ffi::OsStr;

use crate::sandbox::policy::Policy;

/// Small files are copied once, which costs less than mounting them.
const COPIED: [&str; 7] = [
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/openssl.cnf",
    "/etc/timezone",
];

pub(super) fn files(policy: &Policy) -> Vec<(&'static str, Vec<u8>)> {
    let (uid, gid) = policy.ids;
    let named = policy.env.0.get(OsStr::new("USER")).and_then(|name| name.to_str());
    let named = named.filter(|name| !name.is_empty() && *name != "root" && !name.contains([':', '\n']));
    let user = if uid == 0 { "root" } else { named.unwrap_or("user") };
    let home = policy.home.as_os_str().as_encoded_bytes();
    let host = rustix::system::uname();

    let made = [
        // Some runtimes take the home from here, and ignore HOME.
        ("/etc/passwd", [format!("{user}:x:{uid}:{gid}::").as_bytes(), home, b":/bin/sh\n"].concat()),
        ("/etc/group", format!("{user}:x:{gid}:\n").into()),
        (
            "/etc/hosts",
            [b"127.0.0.1 localhost\n::1 ip6-localhost\n127.0.0.1 ", host.nodename().to_bytes(), b"\n"].concat(),
        ),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n".into()),
    ];
    made.into_iter().chain(COPIED.into_iter().filter_map(|path| Some((path, std::fs::read(path).ok()?)))).collect()
}
