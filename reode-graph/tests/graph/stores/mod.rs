//! The same scenarios on each store that outlives a process, with workers that are processes.

#[cfg(feature = "postgres")]
mod postgres;
mod scenarios;
#[cfg(feature = "sqlite")]
mod sqlite;
mod worker;

/// Makes a test of each scenario. `$database` gives something with a `url`.
macro_rules! each_scenario {
    ($database:expr $(, $attribute:meta)?) => {
        $crate::stores::each_scenario!(@all [$(#[$attribute])?] $database;
            a_kill_in_a_loop_repeats_only_the_running_node
            a_kill_in_a_fan_out_keeps_the_finished_branches
            an_error_repeats_only_its_branch
            a_panic_repeats_only_its_branch
            of_two_workers_that_resume_one_gets_a_conflict
            a_frozen_worker_is_replaced_and_fenced_off
            pauses_in_parallel_subgraphs_outlive_their_process
            a_kill_in_a_subgraph_resumes_inside_it
            a_fork_runs_in_another_process
        );
    };
    (@all $attribute:tt $database:expr; $($name:ident)+) => { $($crate::stores::each_scenario!(@one $attribute $database; $name);)+ };
    (@one [$($attribute:tt)*] $database:expr; $name:ident) => {
        #[tokio::test]
        $($attribute)*
        async fn $name() {
            $crate::stores::worker::serve_if_asked().await;
            let database = $database;
            $crate::stores::scenarios::$name(&$crate::stores::worker::Site::new(&database.url)).await;
        }
    };
}
use each_scenario;
