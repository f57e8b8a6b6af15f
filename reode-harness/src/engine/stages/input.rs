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

async fn read(input: &Input, model: &Model) -> Result<Vec<Content>, BoxError> {
    let mut content = vec![Content::Text(input.text.clone())];
    for (file, number) in input.images.iter().zip(1..) {
        let pieces = Box::pin(prepare(file, model)).await.map_err(|error| format!("image {number}: {error}"))?;
        // Without a caption, a model cannot tell the pieces of one file from several files.
        match pieces.len() {
            1 if input.images.len() == 1 => {}
            1 => content.push(format!("Image {number}:").into()),
            count => content.push(format!("Image {number}, in {count} pages or overlapping pieces:").into()),
        }
        content.extend(pieces.into_iter().map(Content::Image));
    }
    Ok(content)
}

#[cfg(feature = "images")]
async fn prepare(file: &[u8], model: &Model) -> Result<Vec<Image>, BoxError> {
    Ok(reode_tools::Images::new().prepare(file, reode_tools::ImageLimits::of(model)).await?)
}

#[cfg(not(feature = "images"))]
async fn prepare(_: &[u8], _: &Model) -> Result<Vec<Image>, BoxError> {
    Err("preparing it needs reode-harness's feature `images`, or an `Intake` of your own".into())
}
