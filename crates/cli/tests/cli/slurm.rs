//! `unbraid sweep --on slurm`, against a one-node cluster that the test starts on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;
use std::time::Duration;

use serde_json::Value;

use crate::scratch::{Outcome, Scratch, UNBRAID, wait_until};
use crate::sweep::{results, states, write_sweep};

/// The daemons, with a key, a socket and ports of their own.
struct Cluster<'a> {
    scratch: &'a Scratch,
    daemons: Vec<Child>,
}

impl<'a> Cluster<'a> {
    fn start(scratch: &'a Scratch) -> Self {
        let mut cluster = Self {
            scratch,
            daemons: Vec::new(),
        };
        let root = scratch.path("");
        // MUNGE wants its socket's folder to be reachable by all.
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let (root, node) = (root.display(), cluster.call("hostname -s"));
        let node = node.trim();
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [control, worker] = free.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=unbraid SlurmctldHost={node}(127.0.0.1) SlurmctldPort={control} SlurmdPort={worker}
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny SlurmUser=root AuthInfo=socket={root}munge.sock
             StateSaveLocation={root}state SlurmdSpoolDir={root}spool SlurmctldPidFile={root}control.pid
             SlurmdPidFile={root}worker.pid ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
             MailProg=/bin/true SelectType=select/cons_tres SelectTypeParameters=CR_CPU ReturnToService=2
             SchedulerParameters=batch_sched_delay=0,sched_interval=1 SlurmdParameters=config_overrides MaxArraySize=3"
        );
        let lines = Vec::from_iter(settings.split_whitespace()).join("\n");
        let nodes = format!("NodeName={node} NodeAddr=127.0.0.1 CPUs=2 RealMemory=2000");
        scratch.write(
            "slurm.conf",
            format!("{lines}\n{nodes}\nPartitionName=main Nodes=ALL State=UP\n"),
        );

        cluster.call("mkdir state spool");
        cluster.call("mungekey --create --keyfile munge.key");
        cluster.daemon(&format!(
            "munged --foreground --key-file {root}munge.key --socket {root}munge.sock \
             --pid-file {root}munge.pid --seed-file {root}munge.seed"
        ));
        wait_until(|| scratch.path("munge.sock").exists());
        cluster.daemon("slurmctld -D");
        cluster.daemon(&format!("slurmd -D -N {node}"));
        cluster.wait_for(|| cluster.run("sinfo --noheader --format=%T").stdout.trim() == "idle");
        let sockets = cluster.call(&format!("ss -Hltn sport = :{control} or sport = :{worker}"));
        assert_eq!(
            sockets.matches("127.0.0.1:").count(),
            2,
            "not on loopback alone: {sockets}"
        );
        cluster
    }

    fn command(&self, line: &str) -> std::process::Command {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let mut command = self.scratch.program(if program == "unbraid" {
            UNBRAID
        } else {
            program
        });
        command
            .args(words)
            .env("SLURM_CONF", self.scratch.path("slurm.conf"));
        command
    }

    fn daemon(&mut self, line: &str) {
        let log = File::create(
            self.scratch
                .path(&format!("daemon{}.log", self.daemons.len())),
        )
        .unwrap();
        let child = self
            .command(line)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        self.daemons
            .push(child.expect("install Slurm: see CONTRIBUTING.md"));
    }

    fn run(&self, line: &str) -> Outcome {
        self.command(line)
            .output()
            .expect("install Slurm: see CONTRIBUTING.md")
            .into()
    }

    #[track_caller]
    fn call(&self, line: &str) -> String {
        self.run(line).expect(0, &[]).stdout
    }

    #[track_caller]
    fn sweep(&self, flags: &str) -> Value {
        serde_json::from_str(&self.call(&format!(
            "unbraid sweep s.toml --on slurm --out grid --json {flags}"
        )))
        .unwrap()
    }

    #[track_caller]
    fn wait_for(&self, condition: impl Fn() -> bool) {
        wait_until(|| {
            std::thread::sleep(Duration::from_millis(200));
            condition()
        });
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        if self.daemons.len() == 3 {
            self.run("scancel --full --signal=KILL --partition=main");
        }
        for daemon in self.daemons.iter_mut().rev() {
            daemon.kill().unwrap();
            daemon.wait().unwrap();
        }
    }
}

#[test]
#[ignore = "needs Slurm and MUNGE, as root"]
fn a_sweep_on_slurm_survives_interruptions_and_equals_a_local_one() {
    let scratch = Scratch::new();
    // Each task waits at a gate, so that the test knows what the queue holds.
    let slurm = "[slurm]\npartition = 'main'\ntime = '30:00'\nmemory = '500M'\noptions = ['--comment \"a test\"']
                 setup = ['set -e', 'until [ -e open ]; do sleep 0.1; done']";
    let variants = "[variants.long]\nsteps = 4000\n[variants.short]\nsteps = 50";
    write_sweep(
        &scratch,
        "seeds = 2",
        &format!("checkpoint_every = 1e9\n{variants}\n{slurm}"),
    );
    let cluster = Cluster::start(&scratch);

    let first = cluster.sweep("");
    assert_eq!(
        first["jobs"],
        serde_json::json!([first["jobs"][0], first["jobs"][1]]),
        "arrays hold three tasks"
    );
    let again = cluster.sweep("");
    assert_eq!(
        (states(&again), &again["jobs"]),
        (vec!["queued"; 4], &Value::Array(Vec::new()))
    );
    let job = first["jobs"][0].as_str().unwrap();
    let shown = cluster.call(&format!("scontrol show job {job}_0"));
    assert!(
        ["TimeLimit=00:30:00", "MinMemoryNode=500M", "Comment=a test"]
            .iter()
            .all(|text| shown.contains(text))
    );

    // One long task is warned, and puts itself back in the queue. The other is cancelled.
    scratch.write("open", "");
    for (seed, stop) in [
        (0, format!("--batch --signal=USR1 {job}_0")),
        (1, format!("{job}_2")),
    ] {
        let file = |name: &str| format!("grid/long/seed{seed}/{name}");
        wait_until(|| {
            fs::metadata(scratch.path(&file("log.jsonl"))).is_ok_and(|log| log.len() > 0)
        });
        cluster.call(&format!("scancel {stop}"));
        cluster.wait_for(|| scratch.read_json(&file("status.json"))["state"] == "interrupted");
        assert!(
            (10..4000).contains(
                &scratch.read_json(&file("status.json"))["step"]
                    .as_u64()
                    .unwrap()
            )
        );
    }
    cluster
        .wait_for(|| states(&cluster.sweep("--dry-run")) == ["queued", "pending", "done", "done"]);
    cluster.wait_for(|| cluster.call("squeue --noheader --array --format=%T").trim() == "PENDING");
    assert_eq!(cluster.sweep("")["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(
        scratch.read_json("grid/_slurm/array2.json")["folders"],
        serde_json::json!(["long/seed1"])
    );

    // Slurm holds a requeued task back for two minutes.
    cluster.call(&format!("scontrol update JobId={job}_0 StartTime=now"));
    cluster.wait_for(|| cluster.call("squeue --noheader").is_empty());
    let done = cluster.sweep("");
    assert_eq!(states(&done), ["done"; 4]);
    assert!(
        scratch
            .text("grid/_slurm/array0-0.log")
            .contains("resuming")
    );
    assert!(
        results(&scratch, &done) == results(&scratch, &scratch.json("sweep s.toml --out local"))
    );
}
