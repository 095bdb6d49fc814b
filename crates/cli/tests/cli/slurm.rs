//! `unbraid sweep --on slurm`, against one-node clusters that the tests start on loopback.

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
    /// The settings that commands read, which decide the cluster that they talk to.
    conf: String,
}

fn free_ports<const N: usize>() -> [u16; N] {
    let free = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    free.map(|listener| listener.local_addr().unwrap().port())
}

fn one_on_each_line(settings: &str) -> String {
    Vec::from_iter(settings.split_whitespace()).join("\n") + "\n"
}

impl<'a> Cluster<'a> {
    /// Starts MUNGE, which all the other daemons need.
    fn new(scratch: &'a Scratch) -> Self {
        let mut cluster = Self {
            scratch,
            daemons: Vec::new(),
            conf: "slurm.conf".into(),
        };
        let root = scratch.path("");
        // MUNGE wants its socket's folder to be reachable by all.
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let root = root.display();
        cluster.call("mungekey --create --keyfile munge.key");
        cluster.daemon(&format!(
            "munged --foreground --key-file {root}munge.key --socket {root}munge.sock \
             --pid-file {root}munge.pid --seed-file {root}munge.seed"
        ));
        wait_until(|| scratch.path("munge.sock").exists());
        cluster
    }

    /// Starts the accounting database, through which `--clusters` finds a cluster. Returns the
    /// settings with which a cluster joins it.
    fn start_accounting(&mut self) -> String {
        let ([port], root) = (free_ports(), self.scratch.path("").display().to_string());
        let options = format!(
            "--no-defaults --user=root --datadir={root}database --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=8M"
        );
        self.call(&format!("mariadb-install-db {options} --skip-test-db"));
        self.daemon(&format!(
            "mariadbd {options} --socket={root}database.sock --skip-networking"
        ));
        wait_until(|| self.scratch.path("database.sock").exists());
        let settings = format!(
            "AuthInfo=socket={root}munge.sock DbdHost=localhost DbdPort={port} CommunicationParameters=NoInAddrAny
             SlurmUser=root PidFile={root}accounts.pid StorageType=accounting_storage/mysql StorageHost=localhost
             StorageUser=root StorageLoc=accounts"
        );
        self.scratch
            .write("slurmdbd.conf", one_on_each_line(&settings));
        fs::set_permissions(
            self.scratch.path("slurmdbd.conf"),
            fs::Permissions::from_mode(0o600),
        )
        .unwrap();
        self.daemon("slurmdbd -D");
        self.wait_for_listener(port);
        format!(
            "AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1
             AccountingStoragePort={port} AccountingStoragePass={root}munge.sock AccountingStorageEnforce=limits"
        )
    }

    /// Starts the cluster `name` with these further `settings`, and makes commands talk to it.
    fn start(&mut self, name: &str, settings: &str) {
        let (root, node) = (self.scratch.path(""), self.call("hostname -s"));
        let (root, node, [control, worker]) = (root.display(), node.trim(), free_ports());
        let settings = one_on_each_line(&format!(
            "ClusterName={name} SlurmctldHost={node}(127.0.0.1) SlurmctldPort={control} SlurmdPort={worker}
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny SlurmUser=root AuthInfo=socket={root}munge.sock
             StateSaveLocation={root}{name}-state SlurmdSpoolDir={root}{name}-spool SlurmctldPidFile={root}{name}-control.pid
             SlurmdPidFile={root}{name}-worker.pid ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
             MailProg=/bin/true SelectType=select/cons_tres SelectTypeParameters=CR_CPU ReturnToService=2
             SchedulerParameters=batch_sched_delay=0,sched_interval=1 SlurmdParameters=config_overrides {settings}"
        ));
        let nodes = format!("NodeName={node} NodeAddr=127.0.0.1 CPUs=8 RealMemory=2000");
        self.conf = format!("{name}.conf");
        let partition = "PartitionName=main Nodes=ALL Default=YES State=UP";
        self.scratch
            .write(&self.conf, format!("{settings}{nodes}\n{partition}\n"));
        self.call(&format!("mkdir {name}-state {name}-spool"));
        self.daemon("slurmctld -D");
        self.wait_for_listener(control);
        self.daemon(&format!("slurmd -D -N {node}"));
        self.wait_for_listener(worker);
        self.wait_for(|| self.run("sinfo --noheader --format=%T").stdout.trim() == "idle");
    }

    #[track_caller]
    fn wait_for_listener(&self, port: u16) {
        let sockets = || self.call(&format!("ss -Hltn sport = :{port}"));
        self.wait_for(|| !sockets().is_empty());
        let is_on_loopback = |line: &str| line.contains("127.0.0.1:");
        assert!(
            sockets().lines().all(is_on_loopback),
            "not on loopback alone: {}",
            sockets()
        );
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
            .env("SLURM_CONF", self.scratch.path(&self.conf))
            .env("MYSQL_UNIX_PORT", self.scratch.path("database.sock"));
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
        // A task that still waits at its gate would outlive the daemons.
        self.scratch.write("open", "");
        if self.scratch.path(&self.conf).exists() {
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
    let variants = "[variants.a]\n[variants.b]\nbeta = 2\n[variants.short]\nsteps = 50\nseeds = 2";
    write_sweep(
        &scratch,
        "seeds = 1",
        &format!("steps = 4000\ncheckpoint_every = 1e9\n{variants}\n{slurm}"),
    );
    let mut cluster = Cluster::new(&scratch);
    cluster.start("one", "MaxArraySize=3");

    // An array holds three tasks at most, so each of two takes a long run and then a short one.
    let first = cluster.sweep("");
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

    // One task is warned, and puts itself back in the queue. The other is cancelled.
    scratch.write("open", "");
    for (variant, stop) in [
        ("a", format!("--batch --signal=USR1 {job}_0")),
        ("b", format!("{job}_1")),
    ] {
        let file = |name: &str| format!("grid/{variant}/seed0/{name}");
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
    cluster.wait_for(|| {
        states(&cluster.sweep("--dry-run")) == ["queued", "pending", "queued", "pending"]
    });
    cluster.wait_for(|| cluster.call("squeue --noheader --array --format=%T").trim() == "PENDING");
    assert_eq!(cluster.sweep("")["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(
        scratch.read_json("grid/_slurm/array1.json")["folders"],
        serde_json::json!(["b/seed0", "short/seed1"])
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

#[test]
#[ignore = "needs Slurm with its database, MariaDB and MUNGE, as root"]
fn a_sweep_that_is_larger_than_the_queue_finishes_and_no_run_is_submitted_twice() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::new(&scratch);
    let accounting = cluster.start_accounting();
    let finishes = |cluster: &Cluster, options: &str, tasks: usize| {
        let _ = fs::remove_dir_all(scratch.path("grid"));
        let _ = fs::remove_file(scratch.path("open"));
        let theirs =
            "[variants.theirs]\ncommand = 'echo {seed} >> {folder}/calls; cp {factors} {codes}'";
        let slurm = format!(
            "[slurm]\noptions = [{options}]\nsetup = 'until [ -e open ]; do sleep 0.1; done'"
        );
        write_sweep(
            &scratch,
            "seeds = 15",
            &format!("steps = 2\n[variants.ours]\n{theirs}\n{slurm}"),
        );
        let queue = || {
            cluster
                .call("squeue --clusters=far --noheader --array --format=%T")
                .lines()
                .count()
        };

        assert_eq!(cluster.sweep("")["jobs"].as_array().unwrap().len(), 1);
        let again = cluster.sweep("");
        assert_eq!((states(&again), queue()), (vec!["queued"; 30], tasks));
        scratch.write("open", "");
        cluster.wait_for(|| {
            let sweep = cluster.sweep("");
            assert_eq!(sweep["jobs"], Value::Array(Vec::new()));
            states(&sweep) == ["done"; 30] && queue() == 0
        });
        let logs = String::from_iter(
            (0..tasks).map(|task| scratch.text(&format!("grid/_slurm/array0-{task}.log"))),
        );
        for seed in 0..15 {
            assert_eq!(
                logs.matches(&format!("grid/ours/seed{seed}'")).count(),
                1,
                "{logs}"
            );
            assert_eq!(
                scratch.text(&format!("grid/theirs/seed{seed}/work/calls")),
                format!("{seed}\n")
            );
        }
    };
    cluster.start("far", &format!("{accounting} MaxJobCount=20"));
    finishes(&cluster, "", 15);

    // From another cluster, whose own queue stays empty, and under a limit on the user's jobs.
    cluster.call("sacctmgr --immediate modify user root set MaxSubmitJobs=3");
    cluster.start("near", &accounting);
    finishes(&cluster, "'-M far'", 2);
    assert_eq!(cluster.call("squeue --noheader --states=all"), "");
}
