//! Approval by a person across a restart: the first call pauses and exits, and a later one gives the answer.
//!
//! `cargo run -p reode-examples --bin approval -- refunds.db`, then the same with `--approve true` or `false`.

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use reode_graph::{BoxError, END, Graph, Journal, NodeResult, Outcome, Question, START, State};
use serde::{Deserialize, Serialize};

#[derive(Parser)]
struct Args {
    /// The SQLite file that keeps the run.
    journal: PathBuf,
    /// Answers the open question.
    #[arg(long)]
    approve: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
struct Refund {
    dollars: Option<u32>,
    approved: Option<bool>,
}

impl State for Refund {
    type Update = Self;

    fn apply(&mut self, update: Self) {
        *self = Self { dollars: update.dollars.or(self.dollars), approved: update.approved.or(self.approved) };
    }
}

#[derive(Serialize, Deserialize)]
struct MayWePay(u32);

impl Question for MayWePay {
    type Answer = bool;
}

async fn refund(args: Args) -> Result<String, BoxError> {
    let mut g = Graph::<Refund>::builder();
    let assess = g.node("assess", async |_| -> NodeResult<Refund> {
        println!("assessing the claim");
        Ok(Refund { dollars: Some(120), approved: None })
    });
    let ask =
        g.pause("ask", |r| MayWePay(r.dollars.unwrap_or(0)), |_, yes| Refund { dollars: None, approved: Some(yes) });
    let pay = g.node("pay", async |cx| -> NodeResult<Refund> {
        println!("paying, under the key {}", cx.idempotency_key());
        Ok(Refund::default())
    });
    g.from(START).to(assess);
    g.from(assess).to(ask);
    g.from(ask).when("approved", |r| r.approved == Some(true), pay).otherwise(END);
    g.from(pay).to(END);

    let run = g.build()?.durable(&Journal::sqlite(args.journal).await?, "refund-1");
    let mut outcome = run.run(Refund::default()).await?;
    if let (Outcome::Paused(open), Some(yes)) = (&outcome, args.approve) {
        outcome = run.answer::<MayWePay>(&open[0].id, yes).await?;
    }
    Ok(match outcome {
        Outcome::Paused(open) => format!("pay ${}? Answer with --approve true or false", open[0].read::<MayWePay>()?.0),
        Outcome::Finished(Refund { approved: Some(true), .. }) => "paid".to_owned(),
        Outcome::Finished(_) => "declined".to_owned(),
    })
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = refund(Args::parse()).await.inspect(|news| println!("{news}"));
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}
