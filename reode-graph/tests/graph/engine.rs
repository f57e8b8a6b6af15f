//! Runs one test both in-process and on Temporal.

use reode_graph::{Durable, Graph, Journal, Outcome, Question, RunError};

use crate::fixture::Trail;

pub enum Engine {
    InProcess,
    #[cfg(all(unix, feature = "temporal"))]
    Temporal(crate::temporal::Cluster),
}

impl Engine {
    pub async fn run(&self, graph: Graph<Trail>) -> Result<Trail, RunError> {
        if matches!(self, Self::InProcess) {
            return graph.run(Trail::default()).await;
        }
        Ok(self.durable(graph).await.run(Trail::default()).await?.finished().unwrap())
    }

    pub async fn durable(&self, graph: Graph<Trail>) -> Opened {
        let journal = Journal::memory();
        let durable = graph.durable(&journal, "run");
        Opened {
            #[cfg(all(unix, feature = "temporal"))]
            workflow: match self {
                Self::InProcess => None,
                Self::Temporal(cluster) => Some(durable.on(&cluster.serve(&graph, &journal).await)),
            },
            durable,
        }
    }
}

pub struct Opened {
    pub durable: Durable<Trail>,
    #[cfg(all(unix, feature = "temporal"))]
    workflow: Option<reode_graph::temporal::Workflow<Trail>>,
}

macro_rules! either {
    ($opened:ident.$($call:tt)+) => {{
        #[cfg(all(unix, feature = "temporal"))]
        if let Some(workflow) = &$opened.workflow {
            return workflow.$($call)+.await;
        }
        $opened.durable.$($call)+.await
    }};
}

impl Opened {
    pub async fn run(&self, start: Trail) -> Result<Outcome<Trail>, RunError> {
        either!(self.run(start))
    }

    pub async fn resume(&self) -> Result<Outcome<Trail>, RunError> {
        either!(self.resume())
    }

    pub async fn answer<Q: Question>(&self, id: &str, answer: Q::Answer) -> Result<Outcome<Trail>, RunError> {
        either!(self.answer::<Q>(id, answer))
    }
}

/// Makes two tests of each function that takes an [`Engine`].
macro_rules! on_each_engine {
    ($($name:ident)+) => {
        mod in_process {
            $(#[tokio::test]
            async fn $name() {
                super::$name(&super::Engine::InProcess).await;
            })+
        }

        #[cfg(all(unix, feature = "temporal"))]
        mod temporal {
            $(#[tokio::test]
            #[ignore = "needs Temporal's `temporal` program"]
            async fn $name() {
                let cluster = crate::temporal::Cluster::default();
                super::$name(&super::Engine::Temporal(cluster.clone())).await;
                cluster.stop().await;
            })+
        }
    };
}
pub(crate) use on_each_engine;
