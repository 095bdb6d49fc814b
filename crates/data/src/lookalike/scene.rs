//! Casts rays into the room of the Shapes3D look-alike, without regard to colour.
//!
//! z is up, the floor is z = 0 and the object stands at the origin. The numbers are a fit to
//! images of the original, not its publisher's scene.

use std::f64::consts::FRAC_PI_8;

use super::solid::Solid;
use super::vector::{Hit, Ray, UP, Vector, vector};

const CAMERA_DISTANCE: f64 = 4.0;
const CAMERA_HEIGHT: f64 = 1.05;
const HALF_FIELD_OF_VIEW: f64 = FRAC_PI_8;
const SIDE_WALL_X: f64 = 5.55;
const BACK_WALL_Y: f64 = 6.25;
const WALL_HEIGHT: f64 = 3.05;
const LIGHT: Vector = vector(-1.4, 0.0, 6.3);

/// What a ray ends on. The first three are in the order of the hue factors.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Surface {
    Floor,
    Wall,
    Object,
    Sky,
}

pub(super) struct Scene {
    solid: Solid,
    camera: Vector,
    ahead: Vector,
    /// From the middle of the view to its right and top edges.
    right: Vector,
    up: Vector,
}

impl Scene {
    /// The scene for these class indices.
    pub fn new(scale: usize, shape: usize, orientation: usize) -> Self {
        let degrees = -30.0 + orientation as f64 * 60.0 / 14.0;
        let (sin, cos) = degrees.to_radians().sin_cos();
        let ahead = vector(-sin, cos, 0.0);
        let reach = HALF_FIELD_OF_VIEW.tan();
        Self {
            solid: Solid::new(shape, 0.75 + scale as f64 / 14.0),
            camera: UP * CAMERA_HEIGHT - ahead * CAMERA_DISTANCE,
            ahead,
            right: vector(cos, sin, 0.0) * reach,
            up: UP * reach,
        }
    }

    /// The surface seen at (`x`, `y`), each from −1 to 1 with y up, and the factor by which light
    /// scales its colour, which may exceed 1.
    pub fn look(&self, x: f64, y: f64) -> (Surface, f64) {
        let ray = Ray {
            origin: self.camera,
            direction: self.ahead + self.right * x + self.up * y,
        };
        let (surface, Hit { distance, normal }) = match self.solid.hit(ray) {
            Some(hit) => (Surface::Object, hit),
            None => hit_room(ray),
        };
        let point = ray.at(distance);
        let (ambient, diffuse, headlight) = match surface {
            Surface::Floor => (0.3, 0.7, 0.0),
            Surface::Wall => (0.16, 0.4, 0.57),
            Surface::Object => (0.4, 1.6, 0.55),
            Surface::Sky => return (surface, 1.0),
        };
        let to_light = Ray {
            origin: point,
            direction: (LIGHT - point).unit(),
        };
        let lit = if surface == Surface::Floor && self.solid.hit(to_light).is_some() {
            0.0
        } else {
            normal.dot(to_light.direction).max(0.0)
        };
        let facing = (-normal.dot(self.ahead)).max(0.0);
        (surface, ambient + diffuse * lit + headlight * facing)
    }
}

/// Where a ray from the camera leaves the empty room.
fn hit_room(ray: Ray) -> (Surface, Hit) {
    let Ray { origin, direction } = ray;
    let side = direction.x.signum();
    let to_side = (side * SIDE_WALL_X - origin.x) / direction.x;
    let to_back = (BACK_WALL_Y - origin.y) / direction.y;
    let (distance, normal) = if to_side <= to_back {
        (to_side, vector(-side, 0.0, 0.0))
    } else {
        (to_back, vector(0.0, -1.0, 0.0))
    };
    let (surface, distance, normal) = match ray.at(distance).z {
        ..=0.0 => (Surface::Floor, -origin.z / direction.z, UP),
        ..=WALL_HEIGHT => (Surface::Wall, distance, normal),
        _ => (Surface::Sky, distance, normal),
    };
    (surface, Hit { distance, normal })
}
