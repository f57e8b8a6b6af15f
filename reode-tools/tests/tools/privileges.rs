use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use crate::support::{Site, rerun_inside, role, succeeds};

#[tokio::test]
async fn a_command_has_no_capabilities_and_cannot_gain_any() {
    let site = Site::new();
    let status = succeeds(&site.sandbox().await, "grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status").await;
    let values: Vec<_> = status.lines().map(|line| line.split_once('\t').unwrap().1.parse::<u64>().ok()).collect();
    assert_eq!(values, [Some(0), Some(0), Some(0), Some(1)], "{status}");
}

#[tokio::test]
async fn root_alone_gets_another_user_and_only_on_request() {
    let site = Site::new();
    let caller = site.project.metadata().unwrap();
    let own = format!("{}:{}\n", caller.uid(), caller.gid());
    let ids = "echo $(id -u):$(id -g); cut -d: -f3,4 /etc/passwd; touch made; stat -c %u:%g made";
    assert_eq!(succeeds(&site.sandbox().await, ids).await, own.repeat(3));

    let sandbox = site.builder().not_as_root().build().await.unwrap();
    let expected = if caller.uid() == 0 { "1000:1000\n" } else { &own };
    assert_eq!(succeeds(&sandbox, &format!("rm made; {ids}")).await, expected.repeat(3));
    assert_eq!(site.project.join("made").metadata().unwrap().uid(), caller.uid());
    succeeds(&sandbox, r#"[ "$(id -un)" != root ] && [ "$USER" != root ]"#).await;
}

#[tokio::test]
async fn a_command_inherits_no_descriptor_and_not_the_hosts_session() {
    let site = Site::new();
    let leaky = fcntl_dupfd_cloexec(File::open(site.write("secret", "hidden")).unwrap(), 200).unwrap();
    fcntl_setfd(&leaky, FdFlags::empty()).unwrap();
    let sandbox = site.sandbox().await;
    assert_eq!(succeeds(&sandbox, "ls /proc/$$/fd; true").await, "0\n1\n2\n");
    assert_eq!(succeeds(&sandbox, "cut -d' ' -f7 /proc/self/stat").await, "0\n", "no terminal");
}

#[tokio::test]
async fn a_user_who_can_make_devices_gets_copies_of_the_hosts() {
    let site = Site::new();
    let host = std::fs::metadata("/dev/null").unwrap();
    let trial = site.root.join("null");
    let can =
        mknodat(CWD, &trial, FileType::CharacterDevice, Mode::RUSR, host.rdev()).is_ok() && File::open(trial).is_ok();
    let inside =
        succeeds(&site.sandbox().await, "head -c 9 /dev/urandom > /dev/null && stat -c '%d %i' /dev/null").await;
    assert_eq!(inside != format!("{} {}\n", host.dev(), host.ino()), can);
}

#[tokio::test]
#[allow(unsafe_code)]
async fn the_filter_refuses_what_builds_do_not_need() {
    use libc::*;
    if role().is_none() {
        let site = Site::new();
        let test = "privileges::the_filter_refuses_what_builds_do_not_need";
        return rerun_inside(test, "inside", site.builder(), "".as_ref()).await;
    }
    // Without the filter, the kernel would find fault with the arguments of each refused call, and give another error.
    let calls = [
        (SYS_ptrace, [-1, 0, 0], Some(EPERM)),
        (SYS_io_uring_setup, [0, 0, 0], Some(EPERM)),
        (SYS_bpf, [-1, 0, 0], Some(EPERM)),
        (SYS_keyctl, [-1, 0, 0], Some(EPERM)),
        (SYS_mount, [0, 0, 0], Some(EPERM)),
        (SYS_setns, [-1, 0, 0], Some(EPERM)),
        (SYS_unshare, [CLONE_NEWUSER | 1, 0, 0], Some(EPERM)),
        (SYS_clone, [CLONE_NEWUSER | CLONE_FS, 0, 0], Some(EPERM)),
        (SYS_socket, [AF_VSOCK, -1, 0], Some(EPERM)),
        (SYS_socket, [AF_NETLINK, -1, NETLINK_AUDIT], Some(EPERM)),
        (SYS_clone3, [0, 0, 0], Some(ENOSYS)),
        (SYS_getpid | 0x4000_0000, [0, 0, 0], Some(ENOSYS)),
        (SYS_socket, [AF_NETLINK, SOCK_RAW, NETLINK_ROUTE], None),
        (SYS_socket, [AF_INET, SOCK_DGRAM, 0], None),
    ];
    for (call, arguments, expected) in calls {
        let [a, b, c] = arguments.map(c_long::from);
        // SAFETY: no argument points to memory, and each call either fails or only opens a descriptor.
        let result = unsafe { syscall(call, a, b, c, 0 as c_long, 0 as c_long) };
        let error = io::Error::last_os_error().raw_os_error().filter(|_| result < 0);
        assert_eq!(error, expected, "call {call} with {arguments:?}");
    }
}
