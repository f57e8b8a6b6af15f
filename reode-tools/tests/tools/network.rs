use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc;
use std::{io, thread};

use reode_tools::{Isolation, SandboxError};

use crate::support::{PATIENCE, Site, fails, rerun_inside, role, succeeds};

fn serve(answer: impl Fn(TcpStream) + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let answer = answer.clone();
            thread::spawn(move || answer(stream.unwrap()));
        }
    });
    address
}

fn greeter(greeting: &'static str) -> SocketAddr {
    serve(move |mut stream| stream.write_all(greeting.as_bytes()).unwrap())
}

fn fetch(port: u16) -> String {
    format!("cat < /dev/tcp/127.0.0.1/{port}")
}

#[tokio::test]
async fn the_only_interface_is_a_loopback() {
    let site = Site::new();
    // Some kernels put idle tunnel devices in every namespace, so this looks at addresses and routes.
    let code = "grep -Eo '([0-9]+[.]){3}[0-9]+' /proc/net/fib_trie | cut -d. -f1 | sort -u; tail -n +2 /proc/net/route";
    assert_eq!(succeeds(&site.sandbox().await, code).await, "127\n");
}

#[tokio::test]
async fn only_mapped_ports_reach_the_host() {
    let (site, first, second, other) = (Site::new(), greeter("first"), greeter("second"), greeter("other"));
    let sandbox = site.builder().map_port(first.port(), first).map_port(80, second).build().await.unwrap();

    assert_eq!(succeeds(&sandbox, &fetch(first.port())).await, "first");
    assert_eq!(succeeds(&sandbox, &fetch(80)).await, "second");
    fails(&sandbox, &fetch(second.port()), "refused").await;
    fails(&sandbox, &fetch(other.port()), "refused").await;
    fails(&site.sandbox().await, &fetch(first.port()), "refused").await;
}

#[tokio::test]
async fn commands_that_run_together_each_get_the_mapped_port() {
    let site = Site::new();
    let sandbox = site.builder().map_port(5432, greeter("hello")).build().await.unwrap();
    let run = |_| {
        let sandbox = sandbox.clone();
        async move { succeeds(&sandbox, &fetch(5432)).await }
    };
    assert_eq!((0..24).map(run).collect::<tokio::task::JoinSet<_>>().join_all().await, ["hello"; 24]);
}

#[tokio::test]
async fn the_hosts_unix_and_udp_sockets_are_out_of_reach() {
    let name = |folder: &Path| net::SocketAddr::from_abstract_name(folder.file_name().unwrap().as_encoded_bytes());
    if let Some(role) = role() {
        let (port, root) = role.split_once(' ').unwrap();
        let root = Path::new(root);
        assert_eq!(UnixStream::connect(root.join("s")).unwrap_err().kind(), io::ErrorKind::NotFound);
        assert_eq!(
            UnixStream::connect_addr(&name(root).unwrap()).unwrap_err().kind(),
            io::ErrorKind::ConnectionRefused
        );
        UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"inside", format!("127.0.0.1:{port}")).unwrap();
        return;
    }
    let site = Site::under(Path::new("/tmp"));
    let _by_path = UnixListener::bind(site.root.join("s")).unwrap();
    let _by_name = UnixListener::bind_addr(&name(&site.root).unwrap()).unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let role = format!("{} {}", udp.local_addr().unwrap().port(), site.root.display());
    rerun_inside("network::the_hosts_unix_and_udp_sockets_are_out_of_reach", role, site.builder(), "".as_ref()).await;

    udp.send_to(b"host", udp.local_addr().unwrap()).unwrap();
    let mut first = [0; 4];
    udp.recv(&mut first).unwrap();
    assert_eq!(&first, b"host");
}

#[tokio::test]
async fn servers_work_inside_by_name_and_on_random_ports() {
    if role().is_none() {
        let site = Site::new();
        let test = "network::servers_work_inside_by_name_and_on_random_ports";
        return rerun_inside(test, "inside", site.builder(), "".as_ref()).await;
    }
    let port = greeter("mine").port();
    for name in ["localhost", rustix::system::uname().nodename().to_str().unwrap()] {
        assert_eq!(io::read_to_string(TcpStream::connect((name, port)).unwrap()).unwrap(), "mine");
    }
    let _listener = UnixListener::bind("/tmp/socket").unwrap();
    UnixStream::connect("/tmp/socket").unwrap();
}

#[tokio::test]
async fn the_relay_carries_many_connections_and_bulk_data_both_ways() {
    if role().is_none() {
        let site = Site::new();
        let echo = serve(|stream| drop(io::copy(&mut &stream, &mut &stream)));
        let test = "network::the_relay_carries_many_connections_and_bulk_data_both_ways";
        return rerun_inside(test, "inside", site.builder().map_port(7000, echo), "".as_ref()).await;
    }
    let echo = |seed: usize, blocks: usize| {
        let block: Vec<u8> = (seed..seed + 65_521).map(|n| (n % 251) as u8).collect();
        let stream = TcpStream::connect("127.0.0.1:7000").unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                (0..blocks).for_each(|_| (&stream).write_all(&block).unwrap());
                stream.shutdown(std::net::Shutdown::Write).unwrap();
            });
            let mut back = vec![0; block.len()];
            for _ in 0..blocks {
                (&stream).read_exact(&mut back).unwrap();
                assert!(back == block);
            }
            assert_eq!((&stream).read(&mut back).unwrap(), 0);
        });
    };
    thread::scope(|scope| (0..100).for_each(|seed| drop(scope.spawn(move || echo(seed, 4)))));
    echo(0, 4800);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_command_sends_just_before_its_end_arrives() {
    let (site, (sender, received)) = (Site::new(), mpsc::channel());
    let sink = serve(move |stream| sender.send(io::read_to_string(stream).unwrap()).unwrap());
    let sandbox = site.builder().map_port(7000, sink).build().await.unwrap();
    succeeds(&sandbox, "echo last words > /dev/tcp/127.0.0.1/7000").await;
    assert_eq!(received.recv_timeout(PATIENCE).unwrap(), "last words\n");
}

#[tokio::test]
async fn external_isolation_maps_ports_on_the_hosts_loopback() {
    // Inside a sandbox, which plays the container, so that the fixed port is certain to be free.
    if role().is_none() {
        let site = Site::new();
        let test = "network::external_isolation_maps_ports_on_the_hosts_loopback";
        return rerun_inside(test, "inside", site.builder(), "/usr/bin:/bin".as_ref()).await;
    }
    let (site, server, other) = (Site::new(), greeter("hello"), greeter("other"));
    let external = site.builder().isolation(Isolation::External);
    let sandbox = external.clone().map_port(server.port(), server).map_port(7000, server).build().await.unwrap();
    assert_eq!(succeeds(&sandbox, &fetch(server.port())).await, "hello");
    assert_eq!(succeeds(&sandbox, &fetch(7000)).await, "hello");

    let taken = external.map_port(other.port(), server).build().await.unwrap_err();
    assert!(matches!(taken, SandboxError::Port { port, .. } if port == other.port()), "{taken}");
}
