//! PDF pages and OCR, with the real poppler and tesseract.
#![cfg(all(feature = "images", feature = "install"))]

use image::DynamicImage;
use reode_tools::{ImageError, ImageLimits, Images};

use crate::images::{photographed, pixels};

const LABEL: [&str; 3] = ["제품명 완제품 티셔츠", "세탁 방법 손세탁", "Made in Korea"];

/// A PDF of small pages, each drawn by its operators. It has no index, which readers rebuild.
fn pdf(pages: &[String]) -> Vec<u8> {
    let fonts = "/Latin<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/Korean<</Type/Font/Subtype/Type0\
        /BaseFont/HYGoThic-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0\
        /BaseFont/HYGoThic-Medium/W[1 95 500]/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>>>]>>";
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)).collect();
    let mut objects =
        vec!["<</Type/Catalog/Pages 2 0 R>>".into(), format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len())];
    for page in pages {
        let (content, size) = (objects.len() + 2, "/MediaBox[0 0 360 144]");
        objects.push(format!("<</Type/Page/Parent 2 0 R{size}/Resources<</Font<<{fonts}>>>>/Contents {content} 0 R>>"));
        objects.push(format!("<</Length {}>>stream\n{page}\nendstream", page.len()));
    }
    let body: String =
        (1..).zip(objects).map(|(number, object)| format!("{number} 0 obj\n{object}\nendobj\n")).collect();
    format!("%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n").into()
}

fn written(lines: &[&str]) -> String {
    let line = |text: &&str| match text.is_ascii() {
        true => format!("/Latin 18 Tf ({text}) Tj T* "),
        false => {
            format!("/Korean 18 Tf <{}> Tj T* ", text.encode_utf16().map(|it| format!("{it:04x}")).collect::<String>())
        }
    };
    format!("BT 32 TL 20 104 Td {} ET", lines.iter().map(line).collect::<String>())
}

fn scanned(picture: &DynamicImage) -> String {
    let hex: String = picture.to_luma8().iter().map(|shade| format!("{shade:02x}")).collect();
    format!("360 0 0 144 0 0 cm BI /W {} /H {} /CS /G /BPC 8 /F /AHx ID {hex}> EI", picture.width(), picture.height())
}

async fn drawn(lines: &[&str]) -> DynamicImage {
    pixels(&Images::new().prepare(pdf(&[written(lines)]), ImageLimits::default()).await.unwrap()[0])
}

fn assert_reads(text: &str, lines: &[&str]) {
    let compact = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(compact(text), compact(&lines.concat()), "{text}");
}

#[tokio::test]
#[ignore = "needs a Korean font on the machine, and may install poppler and tesseract"]
async fn tesseract_reads_a_korean_label_photographed_sideways() {
    let korean = Images::new().text(photographed(&drawn(&LABEL[..2]).await), &["kor"]).await.unwrap();
    assert_eq!(korean, [LABEL[..2].join("\n")]);
    // With two languages, tesseract takes some Korean words (here 티셔츠) for Latin ones.
    let mixed = Images::new().text(photographed(&drawn(&LABEL).await), &["kor", "eng"]).await.unwrap();
    assert!(["완제품", "손세탁", "Made in Korea"].iter().all(|word| mixed[0].contains(word)), "{mixed:?}");
}

#[tokio::test]
#[ignore = "may install poppler and tesseract"]
async fn each_pdf_page_gives_an_image_and_its_text_whether_written_or_scanned() {
    let file = pdf(&[written(&LABEL), scanned(&drawn(&["Pilling grade 3"]).await), String::new()]);
    let pages = Images::new().prepare(&*file, ImageLimits::default()).await.unwrap();
    assert_eq!(pages.iter().map(|page| pixels(page).width()).collect::<Vec<_>>(), [1000; 3]);
    let text = Images::new().text(file, &[]).await.unwrap();
    assert_reads(&text[0], &LABEL);
    assert_eq!(text[1..], ["Pilling grade 3", ""]);
}

#[tokio::test]
#[ignore = "may install poppler and tesseract"]
async fn a_damaged_pdf_too_many_pages_and_an_unknown_language_are_named() {
    let images = Images::new();
    assert!(matches!(images.text(*b"%PDF-1.4 and no more", &[]).await, Err(ImageError::Unreadable(_))));
    assert!(images.text(pdf(&vec![String::new(); 501]), &[]).await.unwrap_err().to_string().contains("500 pages"));
    assert!(matches!(images.text(pdf(&[String::new()]), &["korean"]).await, Err(ImageError::Language(_))));
}
