//! Embeds pictures in the page as `data:` URLs.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use minijinja::Value;
use unbraid_core::Error;

use crate::picture;

/// The JPEG qualities to try in turn when the pictures exceed their budget as PNG.
const JPEG_QUALITIES: [u8; 3] = [93, 82, 65];

/// The `data:` URLs of a set of pictures.
pub(crate) struct Inlined {
    pub addresses: Vec<Value>,
    pub is_lossy: bool,
}

/// Encodes all the pictures in one format, at the best quality that fits in about `budget` bytes.
pub(crate) fn pictures(images: &[RgbImage], budget: usize) -> Result<Inlined, Error> {
    if let Some(files) = within(budget, images, picture::png)? {
        return Ok(inlined(&files, false));
    }
    let [better @ .., worst] = JPEG_QUALITIES;
    for quality in better {
        if let Some(files) = within(budget, images, |image| picture::jpeg(image, quality))? {
            return Ok(inlined(&files, true));
        }
    }
    let files = images.iter().map(|image| picture::jpeg(image, worst));
    Ok(inlined(&files.collect::<Result<Vec<_>, _>>()?, true))
}

/// The encoded files, or `None` as soon as they pass the budget.
fn within(
    budget: usize,
    images: &[RgbImage],
    encode: impl Fn(&RgbImage) -> Result<Vec<u8>, Error>,
) -> Result<Option<Vec<Vec<u8>>>, Error> {
    let (mut files, mut total) = (Vec::new(), 0);
    for image in images {
        let file = encode(image)?;
        total += file.len();
        if total > budget {
            return Ok(None);
        }
        files.push(file);
    }
    Ok(Some(files))
}

fn inlined(files: &[Vec<u8>], is_lossy: bool) -> Inlined {
    let format = if is_lossy { "jpeg" } else { "png" };
    Inlined {
        addresses: files.iter().map(|file| address(format, file)).collect(),
        is_lossy,
    }
}

/// The `data:` URL of one encoded picture.
pub(crate) fn address(format: &str, file: &[u8]) -> Value {
    // Base64 holds no markup, and escaping its slashes would only add bytes.
    let encoded = BASE64_STANDARD.encode(file);
    Value::from_safe_string(format!("data:image/{format};base64,{encoded}"))
}
