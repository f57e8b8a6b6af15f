//! The macOS backend. It is compiled everywhere so that its profile is tested everywhere.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::policy::{Access, Policy};
use crate::process::Invocation;

#[cfg(not(target_os = "linux"))]
pub(super) const FIX: &str = "Native isolation needs Linux, or macOS with /usr/bin/sandbox-exec, and Seatbelt cannot be \
                              started from inside another Seatbelt sandbox.";

/// Turns `invocation` into one that runs it under Seatbelt, with `tmp` as its temporary folder.
pub(super) fn wrap(invocation: &mut Invocation, policy: &Policy, tmp: &Path) -> io::Result<()> {
    let mut paths = policy.paths.clone();
    paths.insert(tmp.into(), Access::Write);
    let wrapper = arguments(&paths).into_iter().chain([invocation.executable()?.into()]);
    invocation.args.splice(..0, wrapper);
    invocation.program = "/usr/bin/sandbox-exec".into();
    Ok(())
}

/// The arguments of `sandbox-exec` up to the program. Paths are parameters, so none can be read as a rule.
fn arguments(paths: &BTreeMap<PathBuf, Access>) -> Vec<OsString> {
    let mut profile = include_str!("seatbelt.sbpl").to_owned();
    let mut parameters = Vec::new();
    // The last rule that matches wins, and a folder comes before what it holds.
    for (index, (path, access)) in paths.iter().enumerate() {
        let param = format!("(param \"PATH_{index}\")");
        profile += &format!("(allow file-read* file-map-executable (subpath {param}))\n");
        profile += &format!("(allow file-read-metadata (path-ancestors {param}))\n");
        profile += &match access {
            Access::Hidden => format!("(deny file-read* file-write* (literal {param}))\n"),
            Access::Read => format!("(deny file-write* (subpath {param}))\n"),
            Access::Write => format!(
                "(allow file-write* (subpath {param}))\n\
                 (deny file-write-unlink (literal {param}))\n\
                 (allow network-bind network-inbound (local unix-socket (subpath {param})))\n\
                 (allow network-outbound (remote unix-socket (subpath {param})))\n"
            ),
        };
        let mut definition = OsString::from(format!("-DPATH_{index}="));
        definition.push(path);
        parameters.push(definition);
    }
    ["-p".into(), profile.into()].into_iter().chain(parameters).chain(["--".into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROJECT: &str = r#"/Users/김/a "b") (allow default"#;

    fn example() -> (Vec<String>, Vec<OsString>) {
        let paths = [(format!("{PROJECT}/.git"), Access::Read), (PROJECT.into(), Access::Write)];
        let arguments = arguments(&paths.into_iter().map(|(path, access)| (path.into(), access)).collect());
        let rules = arguments[1].to_str().unwrap().lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
        (rules.map(str::to_owned).collect(), arguments[2..].to_vec())
    }

    #[test]
    fn denies_by_default_and_is_balanced() {
        let (rules, _) = example();
        assert_eq!(rules[..2], ["(version 1)", "(deny default)"]);
        assert_eq!(rules.concat().matches('(').count(), rules.concat().matches(')').count());
    }

    #[test]
    fn paths_are_parameters_and_never_rules() {
        let (rules, rest) = example();
        assert!(!rules.concat().contains("김"));
        assert_eq!(rest, [&format!("-DPATH_0={PROJECT}"), &format!("-DPATH_1={PROJECT}/.git"), "--"]);
    }

    #[test]
    fn git_is_denied_after_the_project_is_allowed() {
        let (rules, _) = example();
        let position = |rule: &str| rules.iter().position(|line| line == rule).unwrap();
        assert!(
            position(r#"(allow file-write* (subpath (param "PATH_0")))"#)
                < position(r#"(deny file-write* (subpath (param "PATH_1")))"#)
        );
    }

    #[test]
    fn loopback_can_be_bound_and_is_the_only_destination() {
        let (rules, _) = example();
        let network: Vec<_> = rules.iter().filter(|rule| rule.contains("network") && !rule.contains("unix-")).collect();
        assert_eq!(
            network,
            [
                r#"(allow network-bind network-inbound (local ip "localhost:*"))"#,
                r#"(allow network-outbound (remote ip "localhost:*"))"#
            ]
        );
    }

    #[test]
    fn other_processes_cannot_be_inspected() {
        let profile = example().0.join("\n");
        assert!(profile.contains("(allow process-info* (target same-sandbox))"));
        for leak in ["(allow sysctl-read)", "kern.proc", r#"prefix "kern.")"#, "(allow process-info*)"] {
            assert!(!profile.contains(leak), "{leak}");
        }
    }
}
