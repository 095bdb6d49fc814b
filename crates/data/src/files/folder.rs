//! Lists the files in a folder on disk.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use unbraid_core::Result;
use xxhash_rust::xxh3::Xxh3;

use super::stamp::{stamp, stamp_of};
use super::tree::{Container, Tree, TreeEntry};
use crate::error::read_failure;
use crate::skipped::unwanted;
use crate::{OpenOptions, Skipped};

/// Files by their names in the tree, each with its stamp.
#[derive(Default)]
struct Listing {
    files: Vec<(String, PathBuf, u64)>,
    skipped: Vec<Skipped>,
}

impl Listing {
    fn add(&mut self, name: String, path: PathBuf) -> io::Result<()> {
        let stamp = stamp(&path)?;
        self.files.push((name, path, stamp));
        Ok(())
    }

    fn into_tree(mut self, place: &str) -> Tree {
        self.files.sort();
        self.skipped.sort();
        let mut hasher = Xxh3::new();
        let (mut entries, mut paths) = (Vec::new(), Vec::new());
        for (index, (name, path, stamp)) in self.files.into_iter().enumerate() {
            hasher.update(name.as_bytes());
            hasher.update(&stamp.to_le_bytes());
            entries.push(TreeEntry { name, index });
            paths.push(path);
        }
        hasher.update(format!("{:?}", self.skipped).as_bytes());
        Tree {
            entries,
            skipped: self.skipped,
            ..Tree::new(place, Container::Loose(paths), hasher.digest())
        }
    }
}

fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Whether `folder` is a run. A live run has a lock, and a copied one may have only its status.
fn is_run(folder: &Path) -> bool {
    let has = |file| folder.join(file).is_file();
    has("config.toml") && (has(".lock") || has("status.json"))
}

fn children(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    let mut children = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    children.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(children)
}

impl Tree {
    /// Every file under `root`, following links but entering no folder twice.
    pub fn folder(root: &str, options: &OpenOptions) -> Result<Self> {
        let cache = options
            .cache_folder()
            .and_then(|folder| fs::canonicalize(folder).ok());
        let (mut listing, mut visited) = (Listing::default(), HashSet::new());
        let mut queue = VecDeque::from([(String::new(), PathBuf::from(root))]);
        while let Some((prefix, folder)) = queue.pop_front() {
            let children = match fs::canonicalize(&folder) {
                // A cache inside the source is skipped, or writing it would change the source's
                // stamp.
                Ok(real) if Some(&real) == cache.as_ref() => continue,
                // A run inside the source is skipped too, since its figures would count as
                // pictures.
                Ok(real) if !prefix.is_empty() && is_run(&real) => continue,
                Ok(real) if !visited.insert(real.clone()) => {
                    Err(io::Error::other("a link to a folder that is read already"))
                }
                _ => children(&folder),
            };
            let children = match children {
                Ok(children) => children,
                Err(cause) if prefix.is_empty() => return Err(read_failure(root)(cause)),
                Err(cause) => {
                    listing
                        .skipped
                        .push(Skipped::new(prefix.trim_end_matches('/'), cause));
                    continue;
                }
            };
            for child in children {
                options.progress.report(0, 0)?;
                let path = child.path();
                let name = format!("{prefix}{}", name(&path));
                let is_link = child.file_type().is_ok_and(|kind| kind.is_symlink());
                let reason = match (unwanted(&name), fs::metadata(&path)) {
                    (Some(reason), _) => reason.to_owned(),
                    (_, Err(_)) if is_link => "a link that leads nowhere".to_owned(),
                    (_, Err(cause)) => cause.to_string(),
                    (_, Ok(metadata)) if metadata.is_file() => {
                        let stamp = stamp_of(&path, &metadata);
                        listing.files.push((name, path, stamp));
                        continue;
                    }
                    (_, Ok(metadata)) if metadata.is_dir() => {
                        // Links are followed last, so that a folder is listed under its own name.
                        match is_link {
                            true => queue.push_back((name + "/", path)),
                            false => queue.push_front((name + "/", path)),
                        }
                        continue;
                    }
                    _ => "a pipe or device".to_owned(),
                };
                listing.skipped.push(Skipped::new(&name, reason));
            }
        }
        Ok(listing.into_tree(root))
    }

    /// One file alone.
    pub fn file(path: &str) -> Result<Self> {
        let mut listing = Listing::default();
        let added = listing.add(name(path.as_ref()), path.into());
        added.map_err(read_failure(path))?;
        Ok(listing.into_tree(path))
    }

    /// A tree of one file and those of its siblings whose names `belong` with its own.
    pub fn among_siblings(path: &str, belong: fn(&str, &str) -> bool) -> Result<Self> {
        let failed = read_failure(path);
        let (own, mut listing) = (name(path.as_ref()), Listing::default());
        let folder = Path::new(path)
            .parent()
            .filter(|folder| *folder != Path::new(""));
        for sibling in children(folder.unwrap_or(Path::new("."))).unwrap_or_default() {
            let (name, path) = (name(&sibling.path()), sibling.path());
            if name != own && belong(&own, &name) && path.is_file() {
                listing.add(name, path).map_err(failed)?;
            }
        }
        listing.add(own, path.into()).map_err(failed)?;
        Ok(listing.into_tree(path))
    }

    /// The name that the file at `path` has in this tree, if it lies in its folder.
    pub fn relative_name(&self, path: &str) -> Option<String> {
        let (root, path) = (
            fs::canonicalize(&self.place).ok()?,
            fs::canonicalize(path).ok()?,
        );
        let parts = path
            .strip_prefix(root)
            .ok()?
            .iter()
            .map(|part| part.to_string_lossy());
        Some(parts.collect::<Vec<_>>().join("/"))
    }
}
