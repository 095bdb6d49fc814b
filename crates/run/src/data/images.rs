//! Writes images a batch at a time: as an array, as one picture, or as a folder of pictures.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use unbraid_core::{Context, Error, Result, Stage, files};
use unbraid_data::ImageShape;
use unbraid_report::{Picture, pictures_png};
use unbraid_table::write::npy::{Element, NpzWriter, npy_header, text_to_npy};

/// The number of pixel values held in memory at once.
const BATCH_VALUES: usize = 1 << 21;

/// The most pixel values in a contact sheet.
const MAX_SHEET_VALUES: usize = 1 << 27;

pub(crate) struct Images<'a> {
    pub shape: ImageShape,
    pub count: usize,
    pub ids: Option<&'a [String]>,
    /// The channels-last pixels of some images, from 0 to 1.
    pub pixels: &'a dyn Fn(Range<usize>) -> Vec<f32>,
}

/// How an array holds pixels.
#[derive(Clone, Copy)]
pub(crate) enum Levels<'a> {
    Bytes,
    /// As `f32`, with these values for black and white in each channel in turn.
    Floats(&'a [[f64; 2]]),
}

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Npz,
    Sheet,
    Folder,
}

impl Images<'_> {
    /// Writes the images in the format that `out` names. An `.npz` also gets the extra `members`.
    pub fn write(
        &self,
        out: &Path,
        levels: Levels,
        mut members: Vec<(&str, Vec<u8>)>,
        context: &Context,
    ) -> Result<()> {
        let formats = [
            ("npy", Format::Npy),
            ("npz", Format::Npz),
            ("png", Format::Sheet),
        ];
        let format = match out.is_dir() || out.extension().is_none() {
            true => Format::Folder,
            false => files::format_of(out, &formats)
                .map_err(|error| Error::Setting(format!("{error}, or name a new folder")))?,
        };
        members.extend(self.ids.map(|ids| ("ids", text_to_npy(ids, &[ids.len()]))));
        let written = context.stage(Stage::Writing, 0, self.count as u64, || match format {
            Format::Npy => files::write_with(out, |file| self.array(levels, file, context)),
            Format::Npz => files::write_with(out, |file| {
                let mut archive = NpzWriter::new(file);
                let len = 4 * self.count * self.shape.values();
                self.array(levels, archive.start("images", len)?, context)?;
                archive.finish(&members).map(drop)
            }),
            Format::Sheet => self.sheet(out),
            Format::Folder => files::write_folder(out, |folder| self.folder(folder, context)),
        });
        written.map_err(|error| match context.monitor.interrupted() {
            true => Error::Interrupted { saved: None },
            false => error,
        })
    }

    fn each_batch(
        &self,
        context: &Context,
        mut take: impl FnMut(usize, Vec<f32>) -> io::Result<()>,
    ) -> io::Result<()> {
        let batch = BATCH_VALUES.div_ceil(self.shape.values());
        for start in (0..self.count).step_by(batch) {
            let end = self.count.min(start + batch);
            take(start, (self.pixels)(start..end))?;
            context.advance(end as u64).map_err(io::Error::other)?;
        }
        Ok(())
    }

    fn array(&self, levels: Levels, out: &mut impl Write, context: &Context) -> io::Result<()> {
        let shape = [
            self.count,
            self.shape.height,
            self.shape.width,
            self.shape.channels,
        ];
        out.write_all(&match levels {
            Levels::Bytes => npy_header(u8::DESCR, &shape),
            Levels::Floats(_) => npy_header(f32::DESCR, &shape),
        })?;
        self.each_batch(context, |_, pixels| {
            out.write_all(&match levels {
                Levels::Bytes => bytes(&pixels),
                Levels::Floats(ranges) => {
                    let mut bytes = vec![[0; 4]; pixels.len()];
                    let line = self.shape.width * self.shape.channels;
                    let ranges = Vec::from_iter(ranges.iter().copied().cycle().take(line));
                    let lines = bytes.par_chunks_mut(line).zip(pixels.par_chunks(line));
                    lines.for_each(|(bytes, pixels)| {
                        for ((to, &p), [black, white]) in bytes.iter_mut().zip(pixels).zip(&ranges)
                        {
                            *to = ((black + (white - black) * f64::from(p)) as f32).to_le_bytes();
                        }
                    });
                    bytes.into_flattened()
                }
            })
        })
    }

    fn sheet(&self, out: &Path) -> Result<()> {
        let most = MAX_SHEET_VALUES / self.shape.values();
        if self.count > most {
            return Err(Error::Setting(format!(
                "one picture holds at most {most} of these images, and there are {}; \
                 name a folder or an .npz instead",
                self.count
            )));
        }
        let pixels = (self.pixels)(0..self.count);
        let images = pixels.chunks(self.shape.values());
        let pictures = Vec::from_iter(images.map(|image| picture(self.shape, image)));
        files::write(out, &pictures_png(&pictures)?)
    }

    fn folder(&self, folder: &Path, context: &Context) -> io::Result<()> {
        let (names, shape) = (file_names(self.ids, self.count), self.shape);
        self.each_batch(context, |start, pixels| {
            let images = pixels.par_chunks(shape.values()).zip(&names[start..]);
            images.try_for_each(|(image, name)| {
                let png = pictures_png(&[picture(shape, image)]).map_err(io::Error::other)?;
                let path = folder.join(name);
                std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
                std::fs::write(path, png)
            })
        })
    }
}

fn bytes(pixels: &[f32]) -> Vec<u8> {
    pixels.iter().map(|x| (255.0 * x + 0.5) as u8).collect()
}

/// Converts pixels between 0 and 1 to an 8-bit picture.
pub fn picture(shape: ImageShape, pixels: &[f32]) -> Picture {
    Picture {
        height: shape.height,
        width: shape.width,
        channels: shape.channels,
        pixels: bytes(pixels),
    }
}

/// A distinct relative path for each image, as near to its id as is safe on any system.
fn file_names(ids: Option<&[String]>, count: usize) -> Vec<String> {
    const PICTURES: [&str; 7] = ["png", "jpg", "jpeg", "webp", "tif", "tiff", "bmp"];
    let part = |part: &str| {
        let plain = |c: char| {
            if c.is_control() || r#"<>:"|?*"#.contains(c) {
                '_'
            } else {
                c
            }
        };
        let part: String = part.trim_matches(['.', ' ']).chars().map(plain).collect();
        (!part.is_empty()).then(|| part[..part.floor_char_boundary(200)].to_owned())
    };
    let (digits, mut taken) = (count.to_string().len(), HashSet::new());
    let name = |row: usize| {
        let id = ids.map_or("", |ids| &ids[row]);
        let stem = match id.rsplit_once('.') {
            Some((stem, end)) if PICTURES.contains(&&*end.to_lowercase()) => stem,
            _ => id,
        };
        let mut stem = Vec::from_iter(stem.split(['/', '\\']).filter_map(part)).join("/");
        if stem.is_empty() {
            stem = format!("{row:0digits$}");
        }
        while !taken.insert(stem.to_lowercase()) {
            stem += &format!("-{row}");
        }
        stem + ".png"
    };
    (0..count).map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_become_distinct_names_inside_the_folder() {
        let ids = [
            "cats/a.JPG",
            "cats/A.png",
            "../../up",
            "/etc/x",
            r"C:\d\e",
            "..",
            "v1.2",
        ];
        let ids = ids.map(String::from);
        let expected = ["cats/a", "cats/A-1", "up", "etc/x", "C_/d/e", "5", "v1.2"];
        let expected = expected.map(|stem| format!("{stem}.png"));
        assert_eq!(super::file_names(Some(&ids), ids.len()), expected);
    }
}
