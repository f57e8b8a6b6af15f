use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

/// Calls that builds and tests do not need, and that reach other processes, the mounts or risky parts of the kernel.
const REFUSED: &[libc::c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_open_by_handle_at,
    libc::SYS_setns,
];

/// The filter, in the form that bubblewrap loads. What it refuses fails with EPERM.
pub(super) fn filter() -> Result<Vec<u8>, BackendError> {
    let arg =
        |index, test, value: libc::c_int| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);

    let mut rules = BTreeMap::new();
    let new_user = SeccompRule::new(vec![arg(0, MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?])?;
    // Other families, such as vsock, cross a network namespace. Route netlink lists the interfaces.
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let other_family = SeccompRule::new(families.into_iter().map(|it| arg(0, Ne, it)).collect::<Result<_, _>>()?)?;
    let other_netlink = SeccompRule::new(vec![arg(0, Eq, libc::AF_NETLINK)?, arg(2, Ne, libc::NETLINK_ROUTE)?])?;
    rules.insert(libc::SYS_clone as _, vec![new_user.clone()]);
    rules.insert(libc::SYS_unshare as _, vec![new_user]);
    rules.insert(libc::SYS_socketpair as _, vec![other_family.clone()]);
    rules.insert(libc::SYS_socket as _, vec![other_family, other_netlink]);

    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    let program = by_number().into_iter().chain(BpfProgram::try_from(filter)?);
    Ok(program.flat_map(|it| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat()).collect())
}

/// Answers ENOSYS to the x32 numbers, which would get around every rule, and to `clone3`, whose flags a filter cannot
/// read, so that libc falls back to `clone`. seccompiler can express neither. Then refuses [`REFUSED`], in one step for
/// each where seccompiler takes five: the kernel compiles the filter twice for every command.
fn by_number() -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    const FIRST_X32: u32 = 0x4000_0000;
    const CALL_NUMBER: u32 = 0;

    // A jump skips `jt` steps if its test holds, else `jf`.
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let fail = |error: libc::c_int| step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | error as u32, 0, 0);
    let mut steps = vec![
        step(BPF_LD | BPF_W | BPF_ABS, CALL_NUMBER, 0, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32, 1, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_clone3 as u32, 0, 1),
        fail(libc::ENOSYS),
    ];
    for (&call, left) in REFUSED.iter().zip((0..REFUSED.len() as u8).rev()) {
        steps.push(step(BPF_JMP | BPF_JEQ | BPF_K, call as u32, left, u8::from(left == 0)));
    }
    steps.push(fail(libc::EPERM));
    steps
}
