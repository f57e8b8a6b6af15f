//! The graph's examples do what they say.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::process::Command;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn primes_loops_until_it_has_enough() {
    let text = output(&mut Command::new(env!("CARGO_BIN_EXE_primes")));
    assert!(text.contains("step 6: ") && text.ends_with("prime number 10000 is 104729\n"), "{text}");
}

#[test]
fn approval_assesses_and_pays_once_across_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let call = |args: &[&str]| output(Command::new(env!("CARGO_BIN_EXE_approval")).current_dir(&folder).args(args));
    assert!(call(&["a.db"]).starts_with("assessing the claim\npay $120?"));
    assert!(call(&["a.db"]).starts_with("pay $120?"));
    assert!(call(&["a.db", "--approve", "true"]).starts_with("paying"));
    assert_eq!(call(&["a.db"]), "paid\n");
    assert_eq!(call(&["b.db", "--approve", "false"]), "assessing the claim\ndeclined\n");
}
