use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio_util::sync::CancellationToken;

use super::output::HeadAndTail;
use super::tree::Tree;
use super::{Command, CommandError};
use crate::task::lock;

/// A trusted program that is talked to on its standard input and output. Its process group ends with this value.
pub(crate) struct Service {
    _tree: Tree,
    log: Arc<Mutex<HeadAndTail>>,
    log_ended: CancellationToken,
}

impl Service {
    pub fn start(command: Command) -> Result<(Self, Receiver, Sender), CommandError> {
        command.preflight()?;
        let start = || {
            let ((stdin, input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let _tree = command.invocation.spawn(stdin.into(), stdout.into(), stderr.into())?;
            let service = Self { _tree, log: Arc::new(Mutex::new(HeadAndTail::new(2000))), log_ended: <_>::default() };
            let (log, ended) = (service.log.clone(), service.log_ended.clone());
            let mut errors = Receiver::from_owned_fd(errors.into())?;
            tokio::spawn(async move {
                let mut buffer = [0; 4096];
                while let Ok(length @ 1..) = errors.read(&mut buffer).await {
                    lock(&log).push(&buffer[..length]);
                }
                ended.cancel();
            });
            Ok((service, Receiver::from_owned_fd(output.into())?, Sender::from_owned_fd(input.into())?))
        };
        start().map_err(|cause| command.invocation.cannot_start(cause))
    }

    /// What it printed to standard error, to append to a message about its failure.
    pub async fn last_words(&self) -> String {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.log_ended.cancelled()).await;
        match lock(&self.log).text().trim() {
            "" => String::new(),
            log => format!("; it printed:\n{log}"),
        }
    }
}
