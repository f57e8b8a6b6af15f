use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::pty::{self, OpenptFlags};

use crate::support::{Ran, Site};

const ESCAPE: char = '\u{1b}';

/// What `command` writes when its output is a terminal.
fn on_a_terminal(mut command: Command) -> String {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
    let name = pty::ptsname(&ours, Vec::new()).unwrap();
    let theirs = || File::options().write(true).open(name.to_str().unwrap()).unwrap();
    let mut child = command.env("TERM", "xterm").stdout(theirs()).stderr(theirs()).spawn().unwrap();
    drop(command);
    let mut written = Vec::new();
    // A terminal that nothing holds any more ends with an error.
    File::from(ours).read_to_end(&mut written).ok();
    assert!(child.wait().unwrap().success());
    String::from_utf8(written).unwrap()
}

#[test]
fn output_is_plain_when_piped_or_under_no_color() {
    let site = Site::with_tests("");
    for (arguments, words) in [("--help", "Examples:"), ("shop --to 17 --dry-run", "java-level")] {
        let with = |no_color: &str| {
            let mut command = site.command(arguments);
            command.env("NO_COLOR", no_color).env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
            command
        };
        assert!(on_a_terminal(with("")).contains(ESCAPE), "{arguments}");
        for plain in [on_a_terminal(with("1")), Ran::from(with("").output().unwrap()).text] {
            assert!(plain.contains(words) && !plain.contains(ESCAPE), "{plain}");
        }
    }
}

#[test]
fn every_command_has_an_example() {
    for command in ["verify", "batch", "worker", "completions"] {
        let help = Site::empty().run(&format!("{command} --help")).text;
        assert!(help.split_once("Example:").unwrap().1.contains(&format!("reode-migrate {command} ")), "{help}");
    }
}

#[test]
fn bash_completes_an_option() {
    let site = Site::empty();
    site.write("script", site.run("completions bash").text);
    let ask = "source ./script; COMP_WORDS=(reode-migrate batch --jo); COMP_CWORD=2
        $(complete -p reode-migrate | sed 's/.*-F //; s/ .*//') reode-migrate --jo batch; echo ${COMPREPLY[@]}";
    Ran::from(Command::new("bash").args(["-c", ask]).current_dir(site.path("")).output().unwrap()).assert(0, "--jobs");
    site.run("completions zsh").assert(0, "#compdef reode-migrate");
    site.run("completions dos").assert(2, "possible values");
}
