//! Turns the input into the first message.

use reode_llm::{Content, Image, Model};
use reode_tools::BoxError;

use super::Changes;
use crate::engine::{Error, Input, Intake, Stage, live::Cx, state::Change};

pub(crate) struct InputStage {
    pub intake: Option<Box<dyn Intake>>,
}

impl InputStage {
    pub async fn run(&self, cx: &Cx) -> Changes {
        let (input, model) = (&cx.live.input, &cx.engine().model.model);
        let content = match &self.intake {
            Some(intake) => intake.read(input, model).await,
            None => read(input, model).await,
        };
        let content = content.map_err(Stage::Input.failed())?;
        if content.iter().all(|content| content.as_text().is_some_and(|text| text.trim().is_empty())) {
            return Err(Error::NoInput);
        }
        let settings = cx.is_durable().then(|| Change::Settings(cx.engine().explanation.clone()));
        Ok(settings.into_iter().chain([Change::Task { content, session: input.session.clone() }]).collect())
    }
}

async fn read(input: &Input, _model: &Model) -> Result<Vec<Content>, BoxError> {
    let mut content = vec![Content::Text(input.text.clone())];
    for bytes in &input.images {
        content.push(Image::new(bytes)?.into());
    }
    Ok(content)
}
