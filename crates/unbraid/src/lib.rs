//! Learn, measure and use disentangled representations.
