//! The work on pixels. All of it blocks.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage};
use reode_llm::Image;

use super::{ImageError, ImageLimits};

const MOST_PIXELS: u64 = 120_000_000;
const LONGEST_SIDE: u32 = 65_535;
/// Decoded, at 4 bytes a pixel.
const MOST_BYTES: u64 = 4 * MOST_PIXELS;
/// A smaller scan is enlarged towards this long side, by at most [`MOST_ENLARGEMENT`].
const LEGIBLE_SIDE: u32 = 1000;
const MOST_ENLARGEMENT: u32 = 4;
const LONGEST_OCR_SIDE: u32 = 32_000;
const JPEG_QUALITIES: [u8; 2] = [90, 70];

/// Upright and opaque pixels.
pub(super) struct Picture<'a> {
    pixels: DynamicImage,
    is_photo: bool,
    /// The file, if it shows just these pixels to any reader.
    file: Option<&'a [u8]>,
}

impl<'a> Picture<'a> {
    pub fn decode(file: &'a [u8]) -> Result<Self, ImageError> {
        let reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
        let format = reader.format();
        let mut decoder = reader.into_decoder().map_err(ImageError::of)?;
        let (width, height) = decoder.dimensions();
        let area = u64::from(width) * u64::from(height);
        if width.max(height) > LONGEST_SIDE || area > MOST_PIXELS || decoder.total_bytes() > MOST_BYTES {
            let limits = format!("the limits are {} megapixels and {LONGEST_SIDE} a side", MOST_PIXELS / 1_000_000);
            return Err(ImageError::TooLarge(format!("it has {width} x {height} pixels, and {limits}")));
        }
        if area == 0 {
            return Err(ImageError::Unreadable("it has no pixels".into()));
        }
        let is_photo = format == Some(ImageFormat::Jpeg);
        if is_photo && is_cut_short(file) {
            return Err(ImageError::Unreadable("its end is missing; copy or save it again".into()));
        }
        let orientation = decoder.orientation().map_err(ImageError::of)?;
        let mut pixels = DynamicImage::from_decoder(decoder).map_err(ImageError::of)?;
        pixels.apply_orientation(orientation);

        let is_plain = (is_photo || format == Some(ImageFormat::Png)) && !pixels.has_alpha();
        let file = (is_plain && orientation == Orientation::NoTransforms).then_some(file);
        Ok(Self { pixels: on_white(pixels), is_photo, file })
    }

    /// One image within the limits, or several that overlap if it is long.
    pub fn for_model(&self, limits: ImageLimits) -> Result<Vec<Image>, ImageError> {
        let (width, height) = self.pixels.dimensions();
        let (short, long) = (width.min(height), width.max(height));
        if long > limits.max_side && long > 2 * short {
            let length = short.max(limits.max_side);
            let piece = |start| match height > width {
                true => self.pixels.crop_imm(0, start, width, length),
                false => self.pixels.crop_imm(start, 0, length, height),
            };
            return starts(long, length).map(|start| self.encode(&piece(start), limits.max_side, limits)).collect();
        }
        let side = legible(long).min(limits.max_side);
        match self.file.filter(|file| side == long && limits.holds(file)) {
            Some(file) => Ok(vec![wrap(file)?]),
            None => Ok(vec![self.encode(&self.pixels, side, limits)?]),
        }
    }

    /// A grey PNG. It stays in one piece, since pieces that overlap would repeat lines.
    pub fn for_ocr(&self) -> Result<Vec<u8>, ImageError> {
        let long = self.pixels.width().max(self.pixels.height());
        png(&scaled(&self.pixels.to_luma8().into(), legible(long).min(LONGEST_OCR_SIDE)))
    }

    /// Gives up quality before size.
    fn encode(&self, pixels: &DynamicImage, mut side: u32, limits: ImageLimits) -> Result<Image, ImageError> {
        while side > 0 {
            let pixels = scaled(pixels, side);
            let lossless = (!self.is_photo).then(|| png(&pixels));
            for file in lossless.into_iter().chain(JPEG_QUALITIES.into_iter().map(|quality| jpeg(&pixels, quality))) {
                if let Some(file) = Some(file?).filter(|file| limits.holds(file)) {
                    return wrap(&file);
                }
            }
            side = side * 3 / 4;
        }
        Err(ImageError::Limits)
    }
}

fn legible(side: u32) -> u32 {
    side.max(LEGIBLE_SIDE.min(side * MOST_ENLARGEMENT))
}

/// Where pieces of `length` start so that they cover `total` evenly, each sharing at least an eighth with the next.
fn starts(total: u32, length: u32) -> impl Iterator<Item = u32> {
    let last = u64::from(total - length);
    let steps = last.div_ceil((length - length / 8).into());
    (0..=steps).map(move |step| (last * step / steps) as u32)
}

/// 8-bit grey or RGB. Dark text on a transparent ground would otherwise end up black on black.
fn on_white(pixels: DynamicImage) -> DynamicImage {
    if !pixels.has_alpha() {
        return if pixels.color().has_color() { pixels.into_rgb8().into() } else { pixels.into_luma8().into() };
    }
    let pixels = pixels.into_rgba8();
    let blended = RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|value| (value * alpha / 255 + 255 - alpha) as u8))
    });
    blended.into()
}

fn scaled(pixels: &DynamicImage, long_side: u32) -> DynamicImage {
    pixels.resize(long_side, long_side, FilterType::CatmullRom)
}

fn png(pixels: &DynamicImage) -> Result<Vec<u8>, ImageError> {
    let mut file = Cursor::new(Vec::new());
    pixels.write_to(&mut file, ImageFormat::Png).map_err(ImageError::of)?;
    Ok(file.into_inner())
}

/// Whether a JPEG's pixel data has no end mark. The decoder would make up the rest without a word.
fn is_cut_short(file: &[u8]) -> bool {
    const PIXELS: u8 = 0xDA;
    const END: [u8; 2] = [0xFF, 0xD9];
    // The headers are stepped over, since a thumbnail in one has an end mark of its own.
    let mut at = 2;
    loop {
        match file.get(at..) {
            Some([0xFF, PIXELS, rest @ ..]) => return !rest.windows(2).any(|pair| pair == END),
            Some(&[0xFF, 0xC0..=0xFE, high, low, ..]) => at += 2 + usize::from(u16::from_be_bytes([high, low])),
            Some([_, ..]) => at += 1,
            _ => return true,
        }
    }
}

fn jpeg(pixels: &DynamicImage, quality: u8) -> Result<Vec<u8>, ImageError> {
    let mut file = Vec::new();
    pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut file, quality)).map_err(ImageError::of)?;
    Ok(file)
}

fn wrap(file: &[u8]) -> Result<Image, ImageError> {
    Image::new(file).map_err(|error| ImageError::Unreadable(error.to_string()))
}
