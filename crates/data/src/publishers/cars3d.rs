//! Cars3D: one MAT-file for each car, with a picture for each azimuth and elevation.

use std::collections::HashMap;
use std::io;

use unbraid_core::Result;
use unbraid_core::text::quote;
use unbraid_table::{matlab_array_in, name_from_bytes};

use crate::cache::{Depth, Manifest, Spool};
use crate::error::{bad_images, bad_shape, damaged, read_failure};
use crate::factors::KnownFactor;
use crate::files::{Tree, TreeSource};
use crate::images::{Gather, Preparer};
use crate::limits::MAX_STORED_SIDE;
use crate::publisher::{Publisher, TRAINING_SIDE};
use crate::{Filter, ImageShape};

/// The pictures of one car, by elevation and then azimuth.
struct Car {
    shape: ImageShape,
    /// How many elevations and azimuths there are.
    views: [usize; 2],
    levels: Vec<u8>,
}

pub(super) fn convert(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let (tree, options) = (source.tree, source.options);
    let found = tree.matching(|entry| {
        let name = entry.split_name().1;
        name.starts_with("car_") && name.ends_with("_mesh.mat")
    });
    let Some(&first) = found.first() else {
        return Ok(None);
    };
    source.refuse_part(Publisher::Cars3d)?;
    let options = &options.with_protocol(TRAINING_SIDE, Filter::Lanczos);
    let cars = listed(tree, tree.entries[first].split_name().0)?;
    let first = read_car(&tree.place_of(cars[0]), Ok(tree.read(cars[0])?))?;
    let (stored, views) = (first.shape, first.views);
    let preparer = Preparer::serving(&tree.place, stored, options)?;
    let (per_car, mut written) = (views[0] * views[1], HashMap::new());
    spool.start(cars.len() * per_car, preparer.to.values())?;
    // Cars are decoded one at a time, since each has work for every thread.
    tree.map(
        &cars,
        options,
        |_| true,
        |_, file| file,
        |entry, file| {
            let place = tree.place_of(entry);
            let car = read_car(&place, file)?;
            if (car.shape, car.views) != (stored, views) {
                return Err(damaged(
                    &place,
                    "its pictures differ in size or number from the first car's",
                ));
            }
            written.insert(entry, written.len() * per_car);
            preparer.write_all(&car.levels, Depth::Byte, spool)
        },
    )?;

    let mut manifest = Manifest::new(preparer.to, options.preparation());
    let written = &written;
    let records = (0..per_car).flat_map(|view| cars.iter().map(move |car| written[car] + view));
    manifest.order = records.collect();
    let names = ["elevation", "azimuth", "object"];
    let sizes = [views[0], views[1], cars.len()];
    manifest.factors = KnownFactor::grid(&names, &sizes, manifest.order.len())?;
    manifest.notes = preparer.notes();
    manifest.publisher = Some(Publisher::Cars3d);
    Ok(Some(manifest))
}

/// The cars in the order of `list.txt`, which unlike a folder's order is the same everywhere.
fn listed(tree: &Tree, folder: &str) -> Result<Vec<usize>> {
    let incomplete =
        |detail: &str| bad_images(&tree.place, format!("{detail}; download Cars3D again"));
    let list = tree.find(&format!("{folder}list.txt"));
    let list = tree.read(list.ok_or_else(|| incomplete("list.txt is not beside the cars"))?)?;
    let mut cars = Vec::new();
    for name in name_from_bytes(&list).split_whitespace() {
        match tree.find(&format!("{folder}{name}.mat")) {
            Some(car) if !cars.contains(&car) => cars.push(car),
            _ => {
                return Err(incomplete(&format!(
                    "list.txt names {} twice, or its file is missing",
                    quote(name)
                )));
            }
        }
    }
    match cars.is_empty() {
        true => Err(incomplete("list.txt is empty")),
        false => Ok(cars),
    }
}

fn read_car(place: &str, file: io::Result<Vec<u8>>) -> Result<Car> {
    let file = file.map_err(read_failure(place))?;
    let (sizes, stored) = matlab_array_in(place, &file, "im", crate::limits::MAX_PICTURE_BYTES)?;
    let &[
        height @ ..=MAX_STORED_SIDE,
        width @ ..=MAX_STORED_SIDE,
        3,
        azimuths,
        elevations,
    ] = &sizes[..]
    else {
        let advice = "but a car of Cars3D is height × width × 3 × azimuth × elevation; \
                      download it again";
        return Err(bad_shape(&format!("{place}:im"), &sizes, advice));
    };
    let shape = ImageShape::new(height, width, 3);
    let gather = Gather::new(place, shape, [shape.values(), 1, height, height * width])?;
    Ok(Car {
        shape,
        views: [elevations, azimuths],
        levels: gather.images(&stored, 0, elevations * azimuths)?,
    })
}
