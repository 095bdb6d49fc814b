//! TensorBoard's event files: `Event` messages, each framed as a TFRecord.

use prost::Message;

use crate::Losses;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".unbraid";

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// The field is optional because protobuf would otherwise omit a zero, leaving a value with no
    /// type.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

pub(super) fn file_name(time: f64) -> String {
    format!("{PREFIX}{time:.6}{SUFFIX}")
}

pub(super) fn is_ours(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// The record that starts a file.
pub(super) fn header(wall_time: f64) -> Vec<u8> {
    record(&Event {
        wall_time,
        file_version: Some("brain.Event:2".into()),
        ..Event::default()
    })
}

/// The record of one line of the log.
pub(super) fn scalars(step: u64, time: f64, losses: &Losses) -> Vec<u8> {
    let values = losses.iter().map(|(name, value)| Scalar {
        tag: name.to_owned(),
        simple_value: Some(value as f32),
    });
    record(&Event {
        wall_time: time,
        step: step as i64,
        file_version: None,
        summary: Some(Summary {
            values: values.collect(),
        }),
    })
}

fn record(event: &Event) -> Vec<u8> {
    let data = event.encode_to_vec();
    let length = (data.len() as u64).to_le_bytes();
    [&length[..], &masked_crc(&length), &data, &masked_crc(&data)].concat()
}

fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    let crc = crc32c::crc32c(bytes);
    crc.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}
