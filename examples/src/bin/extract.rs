//! Typed extraction: turns the text of an order into a Rust value.
//!
//! `cargo run -p reode-examples --bin extract -- --model glm-5 "Mina wants two red scarves and a hat."`

use std::process::ExitCode;

use clap::Parser;
use reode_llm::{Extracted, Model, Request};
use schemars::JsonSchema;
use serde::Deserialize;

/// Turns the text of an order into typed data.
#[derive(Parser)]
struct Options {
    /// The model's name, such as glm-5, claude-sonnet-4-6 or vllm/NAME
    #[arg(long, env = "REODE_MODEL")]
    model: String,
    /// The order, in any words
    text: String,
}

// The model is shown these types and their doc comments.
#[derive(Deserialize, JsonSchema)]
struct Order {
    /// Who orders, if the text says.
    customer: Option<String>,
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The product, in the singular.
    product: String,
    quantity: u32,
}

#[tokio::main]
async fn main() -> ExitCode {
    match extract(Options::parse()).await {
        Ok(Extracted { value: order, reply }) => {
            println!("For {}:", order.customer.as_deref().unwrap_or("an unnamed customer"));
            order.items.iter().for_each(|item| println!("{:>4} × {}", item.quantity, item.product));
            let cost = reply.cost.map_or("an unknown cost".into(), |cost| cost.to_string());
            eprintln!("{} tokens, at {cost}", reply.usage.total_tokens());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn extract(options: Options) -> reode_llm::Result<Extracted<Order>> {
    let request = Request::user(options.text).system("Extract the order from the user's text.");
    Model::from_env(&options.model)?.extract(request).await
}
