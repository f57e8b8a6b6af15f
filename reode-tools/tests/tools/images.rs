//! Preparing images for a model.
#![cfg(feature = "images")]

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GenericImageView, GrayImage, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, RgbaImage};
use reode_llm::{Image, Model, Script, Turn};
use reode_tools::{ImageError, ImageLimits, Images};

const SMALL: ImageLimits = ImageLimits { max_side: 200, max_bytes: 1 << 20 };

fn saved(pixels: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    pixels.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn png(pixels: impl Into<DynamicImage>) -> Vec<u8> {
    saved(pixels, ImageFormat::Png)
}

pub fn pixels(image: &Image) -> DynamicImage {
    image::load_from_memory(&BASE64_STANDARD.decode(image.base64()).unwrap()).unwrap()
}

/// As a phone stores it: on its side, with an EXIF tag that says so.
pub fn photographed(upright: &DynamicImage) -> Vec<u8> {
    let (mut file, exif) = (Vec::new(), b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0");
    let mut encoder = JpegEncoder::new_with_quality(&mut file, 90);
    encoder.set_exif_metadata(exif.into()).unwrap();
    upright.rotate270().write_with_encoder(encoder).unwrap();
    file
}

async fn prepared(file: Vec<u8>, limits: ImageLimits) -> Vec<DynamicImage> {
    Images::new().prepare(file, limits).await.unwrap().iter().map(pixels).collect()
}

#[tokio::test]
async fn a_photo_is_turned_upright() {
    let upright = GrayImage::from_fn(200, 120, |x, y| Luma([if x < 50 && y < 50 { 0 } else { 255 }]));
    let shown = prepared(photographed(&upright.into()), SMALL).await.remove(0);
    assert_eq!(shown.dimensions(), (200, 120));
    assert!(shown.get_pixel(10, 10)[0] < 50 && shown.get_pixel(190, 110)[0] > 200);
}

#[tokio::test]
async fn a_small_scan_grows_a_large_one_shrinks_and_a_fitting_one_is_untouched() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Gif] {
        assert_eq!(prepared(saved(RgbImage::new(40, 20), format), SMALL).await[0].dimensions(), (160, 80));
    }
    assert_eq!(prepared(png(GrayImage::new(300, 400)), SMALL).await[0].dimensions(), (150, 200));
    let fitting = saved(GrayImage::new(200, 100), ImageFormat::Jpeg);
    assert_eq!(Images::new().prepare(&*fitting, SMALL).await.unwrap(), [Image::new(&fitting).unwrap()]);
}

#[tokio::test]
async fn a_transparent_ground_becomes_white() {
    assert_eq!(prepared(png(RgbaImage::new(200, 200)), SMALL).await[0].get_pixel(5, 5).0, [255; 4]);
}

#[tokio::test]
async fn a_long_image_is_split_with_overlap_and_not_shrunk() {
    let tall = DynamicImage::from(RgbImage::from_fn(60, 1000, |_, y| Rgb([(y / 256) as u8, y as u8, 0])));
    for image in [tall.rotate270(), tall] {
        let place = |piece: &DynamicImage, x, y| {
            i32::from(piece.get_pixel(x, y)[0]) * 256 + i32::from(piece.get_pixel(x, y)[1])
        };
        let pieces = prepared(png(image), SMALL).await;
        let spans: Vec<_> =
            pieces.iter().map(|it| (place(it, 0, 0), place(it, it.width() - 1, it.height() - 1))).collect();
        assert_eq!((spans[0].0, spans[spans.len() - 1].1), (0, 999));
        assert!(spans.iter().all(|(first, last)| last - first == 199), "{spans:?}");
        assert!(spans.windows(2).all(|pair| pair[0].1 + 1 - pair[1].0 >= 25), "{spans:?}");
    }
}

#[tokio::test]
async fn an_image_fits_its_providers_limits() {
    let mut random = fastrand::Rng::with_seed(6);
    let noise = png(RgbImage::from_fn(200, 200, |_, _| Rgb([random.u8(..), random.u8(..), random.u8(..)])));
    let images = Images::new().prepare(&*noise, ImageLimits { max_bytes: 16_000, ..SMALL }).await.unwrap();
    assert!(images[0].base64().len() <= 16_000 && pixels(&images[0]).width() > 50);
    assert!(matches!(
        Images::new().prepare(noise, ImageLimits { max_side: 0, ..SMALL }).await,
        Err(ImageError::Limits)
    ));

    let bytes = |provider| ImageLimits::of(&Model::new(provider, "model", Script::new([Turn::text("")]))).max_bytes;
    assert_eq!(["anthropic", "bedrock", "unknown"].map(bytes), [10_000_000, 5_000_000, 5_000_000]);
}

#[tokio::test]
async fn a_huge_or_damaged_file_is_refused_by_its_header() {
    let mut huge = saved(RgbaImage::new(1, 1), ImageFormat::Gif);
    huge[6..10].fill(0xEA);
    let error = Images::new().prepare(huge, SMALL).await.unwrap_err();
    assert!(error.to_string().contains("60138 x 60138 pixels"), "{error}");
    for damaged in [&png(GrayImage::new(9, 9))[..45], b"", b"plain text"] {
        assert!(matches!(Images::new().prepare(damaged, SMALL).await, Err(ImageError::Unreadable(_))));
    }
}

#[tokio::test]
async fn a_photo_that_is_cut_short_is_refused_and_one_with_a_trailer_is_not() {
    let noise = GrayImage::from_fn(200, 120, |x, y| Luma([(x * y) as u8]));
    let plain = saved(noise, ImageFormat::Jpeg);
    let thumbnail = b"\xFF\xE5\0\x08\xFF\xD8\xFF\xDA\xFF\xD9";
    let whole = [&plain[..2], thumbnail, &plain[2..]].concat();
    let error = Images::new().prepare(&whole[..whole.len() / 2], SMALL).await.unwrap_err();
    assert!(error.to_string().contains("its end is missing"), "{error}");
    assert_eq!(prepared([&whole[..], b"\xFF\xDA video"].concat(), SMALL).await, prepared(plain, SMALL).await);
}

#[tokio::test]
async fn the_cache_is_capped_and_drops_what_was_used_longest_ago() {
    assert_eq!(Images::new().cache_limit(), 512_000_000);
    let file = |shade| png(GrayImage::from_pixel(200, 10, Luma([shade])));
    let measured = Images::new().with_cache(usize::MAX);
    measured.prepare(file(1), SMALL).await.unwrap();
    let images = Images::new().with_cache(measured.cached_bytes() * 5 / 2);
    let get = async |shade| images.prepare(file(shade), SMALL).await.unwrap().remove(0);
    let is_same = |a: &Image, b: &Image| std::ptr::eq(a.base64(), b.base64());

    let (first, second) = (get(1).await, get(2).await);
    assert!(is_same(&get(1).await, &first));
    get(3).await;
    assert!(is_same(&get(1).await, &first) && !is_same(&get(2).await, &second));
    assert!(images.cached_bytes() <= images.cache_limit());
}
