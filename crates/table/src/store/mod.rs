//! What the formats of named, typed arrays share. Their members are laid side by side as a table.

mod choose;
mod load;
mod member;
mod number;
mod sheet;
mod sink;

pub(crate) use member::{Member, MemberReader, SLASH, SharedReader, Store, StoreKind};
pub use number::{Layout, Number, NumberKind};
pub use sink::pump;
pub(crate) use sink::{BLOCK, MemberSink, Sparse, Take, each_cell, position};
