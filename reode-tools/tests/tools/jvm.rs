//! A JVM asks more of a sandbox than most programs do.
#![cfg(feature = "install")]

use reode_tools::{Command, Program};

use crate::support::{PATIENCE, Site, printed};

const PROBE: &str = r#"
import com.sun.tools.attach.VirtualMachine;
import java.net.*;
import java.nio.file.*;

public class Probe {
    public static void main(String[] args) throws Exception {
        System.out.println(System.getProperty("user.home"));
        System.out.println(Files.createTempFile("완제품", null).toString().startsWith("/tmp/완제품"));
        try (var server = new ServerSocket(0)) {
            new Socket(InetAddress.getLocalHost(), server.getLocalPort()).close();
            new Socket("localhost", server.getLocalPort()).close();
        }
        System.out.println(NetworkInterface.getByName("lo").isUp());
        VirtualMachine.attach("" + ProcessHandle.current().pid()).detach();
        System.out.println(new ProcessBuilder("true").start().waitFor());
        System.out.println(new java.security.SecureRandom().generateSeed(8).length);
    }
}"#;

#[tokio::test]
async fn a_jvm_finds_its_home_binds_ports_forks_and_attaches_to_itself() {
    let java = Program::new("java").package("openjdk 21.*").accept(|_| false).locate().await.unwrap();
    let site = Site::new();
    site.write("project/Probe.java", PROBE);
    let sandbox = site.builder().read_only(java.prefix.unwrap()).home(site.root.join("home")).build().await.unwrap();
    let probe = Command::new(java.executable).args(["-Djdk.attach.allowAttachSelf", "Probe.java"]).timeout(PATIENCE);
    assert_eq!(printed(sandbox.run(probe).await.unwrap()), format!("{}\ntrue\ntrue\n0\n8\n", sandbox.home().display()));
}
