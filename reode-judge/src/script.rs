//! Stand-ins for a grading model, for tests.

use reode_llm::{Request, Script, Turn};
use serde_json::{Map, Value, json};

use crate::prompt::seal_of;

/// A script that grades any rubric. `grade` is given the criterion's name and the request, and returns a score from
/// 0 to 10 and a reason. The [crate's front page](crate) has an example.
pub fn scripted(grade: impl Fn(&str, &Request<'_>) -> (u8, String) + Send + Sync + 'static) -> Script {
    Script::from_fn(move |_, request| {
        let criteria =
            request.output.as_ref().and_then(|it| it.schema()["properties"]["answer"]["required"].as_array());
        let grades = criteria.into_iter().flatten().filter_map(Value::as_str).map(|name| {
            let (score, reason) = grade(name, request);
            (name.to_owned(), json!({"reason": reason, "score": score}))
        });
        scripted_answer(request, Value::Object(Map::from_iter(grades)))
    })
}

/// A turn that gives `answer`, a [`Value`] or JSON text, under the seal that a judge's `request` asks for. The answer
/// to a rubric is `{CRITERION: {"reason": TEXT, "score": 0 to 10}, ...}`, and to a comparison
/// `{"reason": TEXT, "better": "A" or "B"}`.
pub fn scripted_answer(request: &Request<'_>, answer: impl std::fmt::Display) -> Turn {
    Turn::text(format!(r#"{{"seal": {}, "answer": {answer}}}"#, json!(seal_of(request))))
}
