//! The four objects that can stand in the room.

use super::vector::{Hit, Ray, UP, Vector, nearer, vector};

#[derive(Clone, Copy)]
enum SolidKind {
    Cube,
    Cylinder,
    /// An upright tube with round ends. A sphere is one of no length.
    Capsule,
}

/// An object on the vertical axis.
pub(super) struct Solid {
    form: SolidKind,
    centre: Vector,
    radius: f64,
    /// Half the height of the straight part.
    half_height: f64,
}

impl Solid {
    /// The cube, cylinder, sphere or capsule (class 0 to 3) at `scale`.
    pub fn new(class: usize, scale: f64) -> Self {
        let (form, radius, half_height, centre) = match class {
            0 => (SolidKind::Cube, 0.5, 0.5, 0.5 * scale),
            1 => (SolidKind::Cylinder, 0.53, 0.55, 0.55 * scale),
            2 => (SolidKind::Capsule, 0.61, 0.0, 0.61 * scale + 0.02),
            _ => (SolidKind::Capsule, 0.46, 0.46, 0.92 * scale + 0.03),
        };
        Self {
            form,
            centre: UP * centre,
            radius: radius * scale,
            half_height: half_height * scale,
        }
    }

    /// Where a ray from outside first meets the object.
    pub fn hit(&self, ray: Ray) -> Option<Hit> {
        let ray = Ray {
            origin: ray.origin - self.centre,
            ..ray
        };
        // Each flat face can be entered only from its own side.
        let lid = || self.face(ray, UP * -ray.direction.z.signum(), self.half_height);
        match self.form {
            SolidKind::Cube => {
                let side = |normal| self.face(ray, normal, self.radius);
                let x = side(vector(-ray.direction.x.signum(), 0.0, 0.0));
                let y = side(vector(0.0, -ray.direction.y.signum(), 0.0));
                nearer(nearer(x, y), lid())
            }
            SolidKind::Cylinder => nearer(self.tube(ray), lid()),
            SolidKind::Capsule => {
                let end = |z: f64| self.ball(ray.origin - UP * z, ray.direction);
                let ends = nearer(end(self.half_height), end(-self.half_height));
                nearer(self.tube(ray), ends)
            }
        }
    }

    /// The flat face that lies `offset` from the centre along `normal`.
    fn face(&self, ray: Ray, normal: Vector, offset: f64) -> Option<Hit> {
        let distance = (offset - ray.origin.dot(normal)) / ray.direction.dot(normal);
        let point = ray.at(distance) - normal * offset;
        let within = match self.form {
            SolidKind::Cube => [point.x, point.y, point.z]
                .iter()
                .all(|along| along.abs() < self.radius),
            _ => point.dot(point) < self.radius.powi(2),
        };
        (distance > 0.0 && within).then_some(Hit { distance, normal })
    }

    /// The hit on the upright tube, found as a hit on a circle in the view from above.
    fn tube(&self, ray: Ray) -> Option<Hit> {
        self.ball(ray.origin.level(), ray.direction.level())
            .filter(|hit| ray.at(hit.distance).z.abs() < self.half_height)
    }

    /// A ball of the object's radius, with `origin` measured from its centre.
    fn ball(&self, origin: Vector, direction: Vector) -> Option<Hit> {
        let (a, b) = (direction.dot(direction), origin.dot(direction));
        let discriminant = b * b - a * (origin.dot(origin) - self.radius.powi(2));
        if discriminant < 0.0 {
            return None;
        }
        let distance = (-b - discriminant.sqrt()) / a;
        let normal = (origin + direction * distance) * self.radius.recip();
        (distance > 0.0).then_some(Hit { distance, normal })
    }
}
