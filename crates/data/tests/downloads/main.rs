//! Downloads from a server on loopback that misbehaves as real ones do.

mod server;

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use unbraid_core::{Context, Error};
use unbraid_data::download::{
    Checksum, DownloadedFile, Host, PublishedSet, RemoteFile, Request, Size, get,
};

use server::{Reply, Server};

/// The digests of [`body`], from Python's hashlib.
const MD5: &str = "34fadf2975834e9a357ec41d3e6df067";
const SHA256: &str = "3c65ea93424a9c362fec0e3a69ea36031e8a358441479dd665cc6110eabe7b08";
const LENGTH: usize = 300_000;
const PAGE: &[u8] = b"<!DOCTYPE html><html><body>Quota exceeded</body></html>";

const SIZED: &[RemoteFile] = &[RemoteFile {
    name: "f.bin",
    size: Size::Exact(LENGTH as u64),
    checksum: Checksum::Md5(MD5),
}];
const UNSIZED: &[RemoteFile] = &[RemoteFile {
    name: "f.bin",
    size: Size::Under(400_000),
    checksum: Checksum::Sha256(SHA256),
}];

fn body() -> Vec<u8> {
    (0..LENGTH).map(|index| (index % 251) as u8).collect()
}

fn honest() -> Server {
    Server::start(|asked, _| Reply::file(asked, &body()))
}

struct Home(tempfile::TempDir, &'static [RemoteFile]);

impl Home {
    fn new(files: &'static [RemoteFile]) -> Self {
        let home = Self(tempfile::tempdir().unwrap(), files);
        fs::create_dir(home.path("")).unwrap();
        home
    }

    fn with(self, name: &str, bytes: &[u8]) -> Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("set").join(name)
    }

    fn names(&self) -> Vec<String> {
        let found = fs::read_dir(self.path("")).unwrap();
        let names = found.map(|found| found.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name != ".lock").collect()
    }

    /// The server plays the publisher.
    fn get(&self, server: &Server) -> Result<Vec<DownloadedFile>, Error> {
        let entry = PublishedSet {
            name: "set",
            title: "",
            credit: "",
            licence: "",
            home_page: "",
            host: Host::Folder(format!("{}/", server.url()).leak()),
            files: self.1,
        };
        let request = Request {
            home: self.0.path(),
            mirror: None,
            proxy: None,
            pause: Duration::ZERO,
            context: &Context::default(),
        };
        get(&entry, request)
    }

    #[track_caller]
    fn succeeds(&self, server: &Server) -> DownloadedFile {
        let stored = self.get(server).unwrap().remove(0);
        assert!(stored.checksum_matches);
        assert!(fs::read(self.path("f.bin")).unwrap() == body());
        assert_eq!(self.names(), ["f.bin"]);
        stored
    }

    #[track_caller]
    fn fails(&self, server: &Server, phrase: &str) {
        let message = self.get(server).unwrap_err().to_string();
        assert!(message.contains(phrase), "no '{phrase}' in: {message}");
    }
}

#[test]
fn a_file_that_is_present_is_not_fetched_again() {
    let (home, server) = (Home::new(SIZED), honest());
    assert!(home.succeeds(&server).downloaded);
    assert!(!home.succeeds(&server).downloaded);
    assert_eq!(server.asked().len(), 1);
}

#[test]
fn redirects_are_followed_with_the_range_but_not_for_ever() {
    let store = honest();
    let elsewhere = format!("{}/blob", store.url());
    let front = Server::start(move |asked, _| match asked.target() {
        "/f.bin" => Reply::redirect("moved/f.bin"),
        _ => Reply::redirect(&elsewhere),
    });
    Home::new(SIZED)
        .with("f.bin.part", &body()[..7])
        .succeeds(&front);
    assert_eq!(front.asked()[1].target(), "/moved/f.bin");
    assert_eq!(store.ranges(), ["bytes=7-"]);

    let circle = Server::start(|_, _| Reply::redirect("/f.bin"));
    Home::new(SIZED).fails(&circle, "redirects more than 10 times");
}

#[test]
fn cut_connections_are_resumed_for_as_long_as_they_bring_something() {
    let server = Server::start(|asked, n| Reply::file(asked, &body()).cut(250_000 - 50_000 * n));
    Home::new(UNSIZED).succeeds(&server);
    let resumed = (1..=5).map(|n| format!("bytes={}-", 50_000 * n));
    assert_eq!(server.ranges()[1..], resumed.collect::<Vec<_>>());
    assert_eq!(server.asked()[1].header("if-range"), Some("\"v1\""));
}

#[test]
fn a_failing_server_is_given_up_and_the_next_call_goes_on() {
    let server = Server::start(|asked, n| match n {
        0 => Reply::file(asked, &body()).cut(100_000),
        1..4 => Reply::new(503, "", PAGE),
        _ => Reply::file(asked, &body()),
    });
    let home = Home::new(SIZED);
    home.fails(
        &server,
        "503 Service Unavailable. The 200000 bytes so far are kept",
    );
    home.succeeds(&server);
    assert_eq!(server.ranges()[4], "bytes=200000-");
}

#[test]
fn a_busy_server_gets_the_wait_that_it_asks_for() {
    let server = Server::start(|asked, n| match n {
        0 => Reply::new(503, "Retry-After: 1\r\n", PAGE),
        1..8 => Reply::new(429, "", PAGE),
        _ => Reply::file(asked, &body()),
    });
    let began = Instant::now();
    Home::new(SIZED).succeeds(&server);
    // The other pauses are 0, so nothing else could have waited.
    assert!(began.elapsed() >= Duration::from_secs(1));

    for (header, phrase) in [
        ("Retry-After: 3600\r\n", "a wait of 60 minutes"),
        (
            "Retry-After: Thu, 01 Jan 2099 00:00:00 GMT\r\n",
            "asks for a wait",
        ),
    ] {
        let server = Server::start(move |_, _| Reply::new(429, header, PAGE));
        Home::new(SIZED).fails(&server, phrase);
        assert_eq!(server.asked().len(), 1);
    }
}

#[test]
fn a_server_that_ignores_ranges_starts_the_file_afresh() {
    let server = Server::start(|_, _| Reply::new(200, "", &body()));
    Home::new(SIZED)
        .with("f.bin.part", &body()[..1000])
        .succeeds(&server);
    assert_eq!(server.ranges(), ["bytes=1000-"]);
}

#[test]
fn a_file_that_changed_on_the_server_is_not_joined_to_its_old_start() {
    let server = Server::start(|asked, n| match n {
        0 => Reply::new(200, "ETag: \"v0\"\r\n", &[1; LENGTH]).cut(1000),
        _ => Reply::file(asked, &body()),
    });
    Home::new(SIZED).succeeds(&server);
    assert_eq!(server.ranges(), ["", "bytes=299000-"]);
}

#[test]
fn a_range_other_than_the_one_asked_for_is_not_used() {
    let server = Server::start(|asked, n| match n {
        0 => Reply::new(
            206,
            "Content-Range: bytes 500-999/300000\r\n",
            &body()[500..1000],
        ),
        _ => Reply::file(asked, &body()),
    });
    Home::new(SIZED)
        .with("f.bin.part", &body()[..1000])
        .succeeds(&server);
    assert_eq!(server.ranges(), ["bytes=1000-", ""]);
}

#[test]
fn a_part_that_is_whole_too_long_or_stale_ends_as_the_right_file() {
    let cases: [(Vec<u8>, &[&str]); 3] = [
        (body(), &["bytes=300000-"]),
        (vec![1; LENGTH + 1], &["bytes=300001-", ""]),
        (vec![1; 10], &["bytes=10-", ""]),
    ];
    for (part, ranges) in cases {
        let server = honest();
        Home::new(UNSIZED)
            .with("f.bin.part", &part)
            .succeeds(&server);
        assert_eq!(server.ranges(), ranges);
    }
}

#[test]
fn a_wrong_reply_is_named_and_nothing_is_kept() {
    const POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    let cases: [(_, fn() -> Reply, _); 9] = [
        (
            SIZED,
            || Reply::new(200, "", &[1; LENGTH]),
            "wrong checksum: MD5",
        ),
        (
            UNSIZED,
            || Reply::new(200, "", &[1; LENGTH]),
            "wrong checksum: SHA-256",
        ),
        (SIZED, || Reply::new(200, "", PAGE), "is a web page"),
        (
            UNSIZED,
            || Reply::new(200, "", POINTER),
            "is a Git LFS pointer",
        ),
        (UNSIZED, || Reply::new(200, "", b""), "is an empty file"),
        (
            SIZED,
            || Reply::new(200, "", &[1; 900]),
            "too short: 900 bytes",
        ),
        (
            SIZED,
            || Reply::new(200, "", &[1; LENGTH + 1]),
            "larger than the file can be: 300001",
        ),
        (
            UNSIZED,
            || Reply::open_ended(200, "", &[1; 400_001]),
            "larger than the file can be",
        ),
        (SIZED, || Reply::new(404, "", PAGE), "404 Not Found"),
    ];
    for (files, reply, phrase) in cases {
        let (home, server) = (Home::new(files), Server::start(move |_, _| reply()));
        home.fails(&server, phrase);
        assert_eq!(
            (home.names(), server.asked().len()),
            (vec![], 1),
            "{phrase}"
        );
    }
}

#[test]
fn a_login_page_does_not_cost_the_bytes_so_far() {
    let home = Home::new(SIZED).with("f.bin.part", &body()[..1000]);
    home.fails(
        &Server::start(|_, _| Reply::new(200, "", PAGE)),
        "is a web page",
    );
    assert_eq!(fs::read(home.path("f.bin.part")).unwrap(), body()[..1000]);
}

#[test]
fn a_file_put_there_by_hand_is_verified_and_never_replaced() {
    let server = honest();
    Home::new(SIZED).with("f.bin", &body()).succeeds(&server);
    let home = Home::new(SIZED).with("f.bin", &[1; LENGTH]);
    home.fails(&server, "wrong checksum");
    assert!(fs::read(home.path("f.bin")).unwrap() == [1; LENGTH]);
    assert!(server.asked().is_empty());
}
