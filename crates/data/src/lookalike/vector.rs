//! The little geometry that the ray caster needs.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy)]
pub(super) struct Vector {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

pub(super) const fn vector(x: f64, y: f64, z: f64) -> Vector {
    Vector { x, y, z }
}

pub(super) const UP: Vector = vector(0.0, 0.0, 1.0);

impl Vector {
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn unit(self) -> Self {
        self * self.dot(self).sqrt().recip()
    }

    /// The projection on the floor.
    pub fn level(self) -> Self {
        vector(self.x, self.y, 0.0)
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        vector(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        vector(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        vector(self.x * factor, self.y * factor, self.z * factor)
    }
}

/// A half-line. Distances along it are in units of `direction`, which may have any length.
#[derive(Clone, Copy)]
pub(super) struct Ray {
    pub origin: Vector,
    pub direction: Vector,
}

impl Ray {
    pub fn at(self, distance: f64) -> Vector {
        self.origin + self.direction * distance
    }
}

/// Where a ray meets a surface, and the unit normal there.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub distance: f64,
    pub normal: Vector,
}

/// The nearer of two possible hits; the first on a tie.
pub(super) fn nearer(a: Option<Hit>, b: Option<Hit>) -> Option<Hit> {
    match (a, b) {
        (Some(a), Some(b)) if b.distance < a.distance => Some(b),
        _ => a.or(b),
    }
}
