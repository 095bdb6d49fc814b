//! Which of the machine's graphics adapters to use.

use std::process::Command;

use cubecl::future::block_on;
use cubecl::wgpu::wgpu::{self, DeviceType};

/// The variable with which CUDA's users and Slurm name cards.
const CUDA: &str = "CUDA_VISIBLE_DEVICES";
/// The variable with which ROCm's users and Slurm name AMD's cards.
const ROCM: &str = "ROCR_VISIBLE_DEVICES";
/// The variable that names cards of any maker. It takes precedence.
const BY_KIND: &str = "CUBECL_WGPU_DEFAULT_DEVICE";

/// The makers whose cards those variables number, each with its id on the PCI bus.
const NVIDIA: (&str, u32) = ("NVIDIA", 0x10de);
const AMD: (&str, u32) = ("AMD", 0x1002);

/// The kinds of adapter, fastest first, as [`BY_KIND`] names them.
const KINDS: [(DeviceType, &str); 5] = [
    (DeviceType::DiscreteGpu, "DiscreteGpu"),
    (DeviceType::IntegratedGpu, "IntegratedGpu"),
    (DeviceType::VirtualGpu, "VirtualGpu"),
    (DeviceType::Other, "Other"),
    (DeviceType::Cpu, "Cpu"),
];

/// Why there is no card to work on.
#[derive(Debug, PartialEq)]
pub enum NoCard {
    /// No adapter could be opened, for this reason.
    Missing(String),
    /// The environment names a card that cannot be identified. The text says what to do.
    Unidentified(String),
}

/// What identifies an adapter.
struct Identity {
    name: String,
    kind: DeviceType,
    vendor: u32,
    /// Its place on the PCI bus, such as `0000:3b:00.0`. Empty if the driver does not say.
    bus: String,
}

/// A graphics adapter that has not been opened.
pub struct Adapter {
    pub(crate) instance: wgpu::Instance,
    pub(crate) adapter: wgpu::Adapter,
}

impl Adapter {
    /// The adapters that the environment names, or else all those of the fastest kind.
    pub fn chosen() -> Result<Vec<Self>, NoCard> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::PRIMARY,
            flags: wgpu::InstanceFlags::empty(),
            // Without this, some drivers fall back to the host's memory in place of refusing.
            memory_budget_thresholds: wgpu::MemoryBudgetThresholds {
                for_resource_creation: Some(97),
                for_device_loss: None,
            },
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        // A card may be listed once for each graphics interface, so only the first that has a real card is used.
        let lists = [
            wgpu::Backends::METAL,
            wgpu::Backends::VULKAN,
            wgpu::Backends::DX12,
        ]
        .map(|backend| block_on(instance.enumerate_adapters(backend)));
        let is_real = |adapter: &wgpu::Adapter| adapter.get_info().device_type != DeviceType::Cpu;
        let adapters = (lists.iter().find(|list| list.iter().any(is_real)))
            .or_else(|| lists.iter().find(|list| !list.is_empty()))
            .ok_or_else(|| NoCard::Missing("no driver lists an adapter".into()))?;
        let identities =
            Vec::from_iter(
                adapters
                    .iter()
                    .map(wgpu::Adapter::get_info)
                    .map(|info| Identity {
                        name: info.name,
                        kind: info.device_type,
                        vendor: info.vendor,
                        bus: info.device_pci_bus_id,
                    }),
            );
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let indices = choose(&identities, variable, nvidia_smi).map_err(NoCard::Unidentified)?;
        let of = |index: usize| Self {
            instance: instance.clone(),
            adapter: adapters[index].clone(),
        };
        Ok(indices.into_iter().map(of).collect())
    }
}

/// A line for each NVIDIA card with its UUID and its place on the bus, which wgpu cannot pair.
fn nvidia_smi() -> String {
    let query = ["--query-gpu=uuid,pci.bus_id", "--format=csv,noheader"];
    let output = Command::new("nvidia-smi").args(query).output();
    output.map_or_else(
        |_| String::new(),
        |output| String::from_utf8_lossy(&output.stdout).into(),
    )
}

/// The indices of the adapters to use. There is at least one adapter.
fn choose(
    adapters: &[Identity],
    variable: impl Fn(&str) -> Option<String>,
    nvidia_smi: impl Fn() -> String,
) -> Result<Vec<usize>, String> {
    let of_kind = |kind| (0..adapters.len()).filter(move |&at| adapters[at].kind == kind);
    let each = |name: &str, value: &str, find: &dyn Fn(&str) -> Result<usize, String>| {
        let found: Result<Vec<_>, _> = value.split(',').map(str::trim).map(find).collect();
        found.map_err(|reason| format!("{name} is '{value}', {reason}"))
    };
    if let Some(value) = variable(BY_KIND) {
        let find = |name: &str| {
            let (kind, number) = name
                .trim_end_matches(')')
                .split_once('(')
                .unwrap_or((name, "0"));
            let (kind, _) = KINDS.iter().find(|known| known.1 == kind)?;
            of_kind(*kind).nth(number.parse().ok()?)
        };
        let advice = "and no such GPU was found; unset it, or name one as in DiscreteGpu(0) or IntegratedGpu(0)";
        return each(BY_KIND, &value, &|name| {
            find(name).ok_or_else(|| advice.into())
        });
    }
    // Slurm sets CUDA's variable for the cards of any maker, and numbers them as on the bus.
    let is_slurms = variable("SLURM_JOB_ID").is_some();
    let has = |(_, vendor)| adapters.iter().any(|adapter| adapter.vendor == vendor);
    let named = |name: &'static str, maker| Some((name, variable(name)?, maker));
    let named = match has(AMD) && !has(NVIDIA) {
        true => named(ROCM, AMD).or_else(|| named(CUDA, if is_slurms { AMD } else { NVIDIA })),
        false => named(CUDA, NVIDIA),
    };
    if let Some((source, value, maker)) = named {
        let is_by_bus =
            is_slurms || variable("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID");
        return each(source, &value, &|name| {
            card(adapters, maker, name, is_by_bus, &nvidia_smi).map_err(|reason| {
                format!("but {reason}; correct or unset it, name a card as in {BY_KIND}='DiscreteGpu(0)', or use --device cpu")
            })
        });
    }
    let mut lists = KINDS.iter().map(|&(kind, _)| Vec::from_iter(of_kind(kind)));
    Ok(lists.find(|list| !list.is_empty()).expect("an adapter"))
}

/// The card of this maker that `name` stands for. It is an index or the beginning of a UUID.
fn card(
    adapters: &[Identity],
    (maker, vendor): (&str, u32),
    name: &str,
    is_by_bus: bool,
    nvidia_smi: impl Fn() -> String,
) -> Result<usize, String> {
    let mut cards = Vec::from_iter((0..adapters.len()).filter(|&at| adapters[at].vendor == vendor));
    if name.starts_with("GPU-") {
        let listed = nvidia_smi();
        let lines = listed.lines().filter_map(|line| line.split_once(','));
        let buses = Vec::from_iter(
            lines
                .filter(|(uuid, _)| uuid.starts_with(name))
                .map(|(_, bus)| place(bus)),
        );
        let [bus @ Some(_)] = &buses[..] else {
            return Err(format!(
                "nvidia-smi does not list exactly one card '{name}'"
            ));
        };
        let found = cards
            .into_iter()
            .find(|&at| place(&adapters[at].bus) == *bus);
        return found.ok_or_else(|| format!("Vulkan does not list the card '{name}'"));
    }
    if name.starts_with("MIG-") {
        return Err("Vulkan cannot use a MIG partition".into());
    }
    let index: usize = name.parse().map_err(|_| "that names no card")?;
    if index >= cards.len() {
        return Err(format!("{} {maker} card(s) were found", cards.len()));
    }
    if cards.len() > 1 && cards.iter().any(|&at| place(&adapters[at].bus).is_none()) {
        return Err("the driver does not say which card is which".into());
    }
    // By default CUDA puts the fastest card first, and orders equal cards as on the bus.
    if !is_by_bus
        && cards
            .iter()
            .any(|&at| adapters[at].name != adapters[cards[0]].name)
    {
        return Err(
            "the cards differ, so their order is known only with CUDA_DEVICE_ORDER=PCI_BUS_ID"
                .into(),
        );
    }
    cards.sort_by_key(|&at| place(&adapters[at].bus));
    Ok(cards[index])
}

/// The numbers of a place on the bus. Programs write them with different numbers of digits.
fn place(bus: &str) -> Option<Vec<u32>> {
    let numbers = bus.trim().split([':', '.']);
    numbers
        .map(|number| u32::from_str_radix(number, 16).ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A software adapter, and two cards that are listed against the order of the bus.
    fn chosen(second_name: &str, variables: &[(&str, &str)]) -> Result<Vec<usize>, String> {
        let (_, vendor) = if second_name == "MI300" { AMD } else { NVIDIA };
        let adapters = [
            ("llvmpipe", DeviceType::Cpu, 0, ""),
            ("H100", DeviceType::DiscreteGpu, vendor, "0000:a1:00.0"),
            (second_name, DeviceType::DiscreteGpu, vendor, "0000:3b:00.0"),
        ]
        .map(|(name, kind, vendor, bus)| Identity {
            name: name.into(),
            kind,
            vendor,
            bus: bus.into(),
        });
        let variable =
            |name: &str| Some(variables.iter().find(|each| each.0 == name)?.1.to_owned());
        choose(&adapters, variable, || {
            "GPU-7f01, 00000000:3B:00.0\nGPU-7e22, 00000000:A1:00.0\n".into()
        })
    }

    #[test]
    fn the_variables_choose_among_the_cards() {
        assert_eq!(chosen("H100", &[]), Ok(vec![1, 2]));
        assert_eq!(chosen("H100", &[(CUDA, "0")]), Ok(vec![2]));
        assert_eq!(chosen("H100", &[(CUDA, "1, 0")]), Ok(vec![1, 2]));
        assert_eq!(chosen("T4", &[(CUDA, "GPU-7e")]), Ok(vec![1]));
        assert_eq!(
            chosen("T4", &[(CUDA, "0"), ("CUDA_DEVICE_ORDER", "PCI_BUS_ID")]),
            Ok(vec![2])
        );
        assert_eq!(
            chosen("H100", &[(CUDA, "1"), (BY_KIND, "DiscreteGpu(1),Cpu")]),
            Ok(vec![2, 0])
        );
    }

    #[test]
    fn a_slurm_task_takes_the_card_that_it_was_given() {
        let job = ("SLURM_JOB_ID", "7");
        for second_name in ["H100", "T4", "MI300"] {
            assert_eq!(chosen(second_name, &[job, (CUDA, "0")]), Ok(vec![2]));
            assert_eq!(chosen(second_name, &[job, (CUDA, "1")]), Ok(vec![1]));
        }
        assert_eq!(chosen("MI300", &[job, (ROCM, "1")]), Ok(vec![1]));
        assert!(chosen("H100", &[job, (CUDA, "NoDevFiles")]).is_err());
    }

    #[test]
    fn a_card_that_cannot_be_identified_is_refused() {
        for (second_name, variable, value, reason) in [
            ("H100", CUDA, "", "names no card"),
            ("H100", CUDA, "-1", "names no card"),
            ("H100", CUDA, "0,2", "2 NVIDIA card(s)"),
            ("H100", CUDA, "GPU-7", "exactly one"),
            ("H100", CUDA, "MIG-7f01", "MIG"),
            ("T4", CUDA, "0", "the cards differ"),
            ("H100", BY_KIND, "IntegratedGpu(0)", "no such GPU"),
        ] {
            let message = chosen(second_name, &[(variable, value)]).unwrap_err();
            assert!(
                message.starts_with(variable) && message.contains(reason),
                "{message}"
            );
        }
    }
}
