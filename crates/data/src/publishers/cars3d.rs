//! Cars3D: one MAT-file for each car, with a picture for each azimuth and elevation.

use std::collections::HashMap;
use std::io;

use unbraid_core::text::quote;
use unbraid_table::{matlab_array_in, name_from_bytes};

use super::{Publisher, TRAINING_SIDE};
use crate::cache::Spool;
use crate::factors::Known;
use crate::files::Tree;
use crate::images::{Depth, Gather, Manifest, Preparer, served_shape};
use crate::limits::MAX_STORED_SIDE;
use crate::{Error, Filter, ImageShape, OpenOptions};

/// The pictures of one car, by elevation and then azimuth.
struct Car {
    shape: ImageShape,
    /// How many elevations and azimuths there are.
    views: [usize; 2],
    levels: Vec<u8>,
}

pub(super) fn convert(
    tree: &Tree,
    part: Option<&str>,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Option<Manifest>, Error> {
    let found = tree.matching(|entry| {
        let name = entry.split_name().1;
        name.starts_with("car_") && name.ends_with("_mesh.mat")
    });
    let Some(&first) = found.first() else {
        return Ok(None);
    };
    Publisher::Cars3d.whole(tree, part)?;
    let options = &options.with_protocol(TRAINING_SIDE, Filter::Lanczos);
    let cars = listed(tree, tree.entries[first].split_name().0)?;
    let Car {
        shape: stored,
        views,
        ..
    } = read_car(&tree.place_of(cars[0]), Ok(tree.read(cars[0])?))?;
    let shape = served_shape(&tree.place, stored, options)?;
    let preparer = Preparer::new(stored, shape, options.preparation());
    let (per_car, mut written) = (views[0] * views[1], HashMap::new());
    spool.start(cars.len() * per_car, shape.values())?;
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
                return Err(Error::damaged(
                    &place,
                    "its pictures differ in size or number from the first car's",
                ));
            }
            written.insert(entry, written.len() * per_car);
            preparer.write_all(&car.levels, Depth::Byte, spool)
        },
    )?;

    let mut manifest = Manifest::new(shape, options.preparation());
    let written = &written;
    let records = (0..per_car).flat_map(|view| cars.iter().map(move |car| written[car] + view));
    manifest.order = records.collect();
    let (names, sizes) = (
        ["elevation", "azimuth", "object"],
        [views[0], views[1], cars.len()],
    );
    manifest.factors = Known::grid(&names, &sizes, manifest.order.len())?;
    manifest.notes = preparer.notes();
    manifest.publisher = Some(Publisher::Cars3d);
    Ok(Some(manifest))
}

/// The cars in the order of the folder's list, which unlike a directory's is the same everywhere.
fn listed(tree: &Tree, folder: &str) -> Result<Vec<usize>, Error> {
    let incomplete =
        |detail: &str| Error::images(&tree.place, format!("{detail}; download Cars3D again"));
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

fn read_car(place: &str, file: io::Result<Vec<u8>>) -> Result<Car, Error> {
    let file = file.map_err(|cause| Error::reading(place, cause))?;
    let (sizes, stored) = matlab_array_in(place, &file, "im", crate::limits::MAX_PICTURE_BYTES)?;
    let &[
        height @ ..=MAX_STORED_SIDE,
        width @ ..=MAX_STORED_SIDE,
        3,
        azimuths,
        elevations,
    ] = &sizes[..]
    else {
        return Err(Error::Shape {
            place: format!("{place}:im"),
            shape: sizes,
            advice: "but a car of Cars3D is height × width × 3 × azimuth × elevation; \
                     download it again",
        });
    };
    let shape = ImageShape {
        height,
        width,
        channels: 3,
    };
    let gather = Gather::new(place, shape, [shape.values(), 1, height, height * width])?;
    Ok(Car {
        shape,
        views: [elevations, azimuths],
        levels: gather.images(&stored, 0, elevations * azimuths)?,
    })
}
