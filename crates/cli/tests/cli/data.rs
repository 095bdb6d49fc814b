//! `unbraid data list` and `get`. Every `get` that would connect is given a mirror on loopback.

#[path = "../../../data/tests/downloads/server.rs"]
mod server;

use std::fs;
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use crate::scratch::{Outcome, Scratch, TINY};
use server::{Reply, Server};

/// Falcor3D has no published checksum, so any whole zip archive can stand in for it.
const FALCOR: &str = "data-home/falcor3d/Falcor3D_down128.zip";

/// `me:p@ss` in Base64, and in lower case as the server records it.
const ME_AND_PASSWORD: &str = "basic bwu6cebzcw==";

fn serve(bytes: Vec<u8>) -> Server {
    Server::start(move |asked, _| Reply::file(asked, &bytes))
}

fn run_with(scratch: &Scratch, line: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = scratch.command(line);
    command
        .envs(variables.iter().copied())
        .output()
        .unwrap()
        .into()
}

fn place(scratch: &Scratch, name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    scratch.write(name, bytes);
}

fn listed(scratch: &Scratch, name: &str) -> Value {
    let list = scratch.json("data list");
    let mut entries = list["datasets"].as_array().unwrap().iter();
    entries.find(|entry| entry["name"] == name).unwrap().clone()
}

#[test]
fn the_list_shows_licences_sizes_and_the_cache() {
    let scratch = Scratch::new();
    place(&scratch, "data-home/converted/a/b", [0; 2500]);
    let text = scratch.run("data list").expect(0, &[]).stdout;
    let line = text
        .lines()
        .find(|line| line.starts_with("shapes3d "))
        .unwrap();
    for phrase in ["missing", "268 MB", "Apache-2.0"] {
        assert!(line.contains(phrase), "{line}");
    }
    assert!(
        text.contains("take 2.50 kB") && text.contains("data-home"),
        "{text}"
    );
    assert_eq!(listed(&scratch, "mnist")["bytes"], 11_594_722);
    assert_eq!(listed(&scratch, "dsprites")["bytes"], Value::Null);
    assert_eq!(listed(&scratch, "dsprites-lookalike")["status"], "built-in");
    assert_eq!(
        scratch.json("data get dsprites-lookalike")["status"],
        "built-in"
    );
}

#[test]
fn get_fetches_from_a_mirror_once_and_gives_credit() {
    let scratch = Scratch::new();
    let server = serve(scratch.read("squares.npz"));
    let mirror = format!("http://me:p%40ss@{}/sets/", server.host);
    let first = run_with(
        &scratch,
        "data get falcor3d",
        &[("UNBRAID_MIRROR", &mirror)],
    );
    let first = first.expect(0, &["downloading http://127.0.0.1"]);
    assert!(first.stdout.contains("CC BY 4.0") && first.stdout.contains("NVIDIA"));
    assert!(!first.stderr.contains("p%40ss"));
    assert_eq!(scratch.read(FALCOR), scratch.read("squares.npz"));
    assert_eq!(listed(&scratch, "falcor3d")["status"], "present");

    let again = scratch.json(&format!("data get falcor3d --from {mirror}"));
    assert_eq!(again["files"][0]["downloaded"], false);
    let [asked] = &server.asked()[..] else {
        panic!("not one request")
    };
    assert_eq!(asked.target(), "/sets/falcor3d_down128.zip");
    assert_eq!(asked.header("authorization"), Some(ME_AND_PASSWORD));
}

#[test]
fn a_drive_set_is_fetched_by_hand_and_then_verified() {
    let scratch = Scratch::new();
    // Should the command ever try Drive itself, it would get no further than this proxy.
    let proxy = Server::start(|_, _| Reply::new(404, "", b""));
    let get = || {
        run_with(
            &scratch,
            "data get falcor3d -q",
            &[("ALL_PROXY", &proxy.url())],
        )
    };
    get().expect(
        2,
        &[
            "browser",
            "id=1XAQfFK1x6",
            "Falcor3D_down128.zip",
            "data-home",
        ],
    );

    let (saved, archive) = (
        "data-home/falcor3d/as saved.zip",
        scratch.read("squares.npz"),
    );
    scratch.write(saved, "<html>Too many users have viewed this file</html>");
    get().expect(2, &["as saved.zip' is a web page"]);
    scratch.write(saved, &archive[..archive.len() / 2]);
    get().expect(2, &["not a whole zip archive", "left as it is"]);
    scratch.write(saved, archive);
    assert_eq!(get().expect(0, &[]).stderr, "");
    assert!(proxy.asked().is_empty());
}

#[test]
fn mpi3d_is_kept_whatever_its_checksum() {
    let scratch = Scratch::new();
    let mut archive = scratch.read("squares.npz");
    let whole = serve(archive.clone());
    let line = format!("data get mpi3d-toy --quiet --from {}", whole.url());
    scratch
        .run(&line)
        .expect(0, &["warning:", "earlier host", "kept"]);
    assert_eq!(scratch.read("data-home/mpi3d-toy/mpi3d_toy.npz"), archive);

    archive[200] ^= 1;
    let line = format!(
        "data get mpi3d-real --from {}",
        serve(archive.clone()).url()
    );
    scratch
        .run(&line)
        .expect(1, &["earlier host", "not a whole zip", "set aside"]);
    assert_eq!(
        scratch.read("data-home/mpi3d-real/mpi3d_real.npz.rejected"),
        archive
    );
    assert_eq!(listed(&scratch, "mpi3d-real")["status"], "partial");
}

#[test]
fn a_failed_download_exits_with_1_and_bad_usage_with_2() {
    let scratch = Scratch::new();
    let missing = Server::start(|_, _| Reply::new(404, "", b"")).url();
    let page = serve(b"<!doctype html><title>Sign in</title>".to_vec()).url();
    let other = serve(scratch.read("squares.npz")).url();
    let get = |name, from: &str| scratch.run(&format!("data get {name} --from {from}"));
    get("mnist", &missing).expect(1, &["train-images-idx3-ubyte.gz", "404", "--from"]);
    get("3dshapes", &page).expect(1, &["3dshapes.h5", "is a web page", "not kept"]);
    get("dsprites-noisy", &other).expect(1, &["wrong checksum", "not kept"]);
    assert_eq!(scratch.list("data-home/dsprites"), [".lock"]);
    get("mnsit", &missing).expect(2, &["did you mean 'mnist'?"]);
    get("imagenet", &missing).expect(2, &["unbraid data list"]);
    get("mnist", "/some/folder").expect(2, &["not the address of a folder", "copy them"]);
}

#[test]
fn plain_http_goes_through_a_proxy_without_a_tunnel() {
    let bytes = Scratch::new().read("squares.npz");
    let mirror = serve(bytes.clone());
    let proxy = Server::start(move |asked, _| match asked.target().contains("/moved/") {
        true => Reply::file(asked, &bytes),
        false => Reply::redirect("/moved/f.zip"),
    });
    let line = format!("data get falcor3d --from {}", mirror.url());
    let get = |variables: &[(&str, &str)]| run_with(&Scratch::new(), &line, variables);
    let counts = || (mirror.asked().len(), proxy.asked().len());

    get(&[("HTTP_PROXY", &format!("http://me:p%40ss@{}", proxy.host))]).expect(0, &[]);
    assert_eq!(counts(), (0, 2));
    for (asked, path) in (proxy.asked().iter()).zip(["falcor3d_down128.zip", "moved/f.zip"]) {
        assert_eq!(asked.target(), format!("{}/{path}", mirror.url()));
        assert_eq!(asked.header("proxy-authorization"), Some(ME_AND_PASSWORD));
    }
    get(&[("all_proxy", &proxy.url())]).expect(0, &[]);
    assert_eq!(counts(), (0, 4));
    get(&[
        ("HTTP_PROXY", &proxy.url()),
        ("NO_PROXY", "localhost,127.0.0.1"),
    ])
    .expect(0, &[]);
    assert_eq!(counts(), (1, 4));
}

#[test]
fn the_publishers_page_stands_in_for_drive_links_that_change() {
    for (name, page) in [
        (
            "utkface",
            "UTKFace.tar.gz from https://susanqq.github.io/UTKFace/",
        ),
        (
            "celeba",
            "img_align_celeba.zip from https://mmlab.ie.cuhk.edu.hk/",
        ),
    ] {
        // Should the command ever try the page itself, it would get no further than this proxy.
        let proxy = Server::start(|_, _| Reply::new(404, "", b"")).url();
        let line = format!("data get {name}");
        let told = run_with(&Scratch::new(), &line, &[("ALL_PROXY", &proxy)]).expect(2, &[page]);
        assert!(!told.stderr.contains("drive.google.com"));
    }
}

#[test]
fn https_needs_a_trusted_certificate_and_never_falls_back_to_http() {
    let scratch = Scratch::new();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    scratch.write("roots.pem", made.cert.pem());
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[allow(
        deprecated,
        reason = "it picks ring, which is the provider that the product uses"
    )]
    let config = ServerConfig::builder().with_no_client_auth();
    let config = Arc::new(
        config
            .with_single_cert(vec![made.cert.der().clone()], key)
            .unwrap(),
    );
    let bytes = scratch.read("squares.npz");
    let plain = serve(bytes.clone());
    let insecure = plain.url();
    let server = Server::wrapped(
        move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream),
        move |asked, _| match asked.target().starts_with("/down/") {
            true => Reply::redirect(&insecure),
            false => Reply::file(asked, &bytes),
        },
    );
    let line = format!("data get falcor3d --from https://{}", server.host);
    let trusting = [("SSL_CERT_FILE", "roots.pem")];

    scratch
        .run(&line)
        .expect(1, &["no secure connection", "SSL_CERT_FILE"]);
    run_with(&scratch, &format!("{line}/down"), &trusting).expect(1, &["from https to http"]);
    assert!(plain.asked().is_empty());
    let misnamed = run_with(&scratch, &line.replace("127.0.0.1", "localhost"), &trusting);
    let misnamed = misnamed.expect(1, &["the host name that the certificate was made for"]);
    assert!(!misnamed.stderr.contains("SSL_CERT_FILE"));
    run_with(&scratch, &line, &trusting).expect(0, &[]);
    assert_eq!(scratch.read(FALCOR), scratch.read("squares.npz"));
}

#[test]
#[cfg(unix)]
fn a_download_is_locked_and_goes_on_after_ctrl_c() {
    use crate::scratch::{Running, wait_until};

    let scratch = Scratch::new();
    let bytes = scratch.read("squares.npz");
    let sent = bytes.len() - 100;
    let server = Server::start(move |asked, n| match n {
        0 => Reply::file(asked, &bytes).stall(100),
        _ => Reply::file(asked, &bytes),
    });
    let line = format!("data get falcor3d --from {}", server.url());
    let running = Running(Some(scratch.command(&line).spawn().unwrap()));
    let part = scratch.path(&format!("{FALCOR}.part"));
    wait_until(|| fs::metadata(&part).is_ok_and(|part| part.len() == sent as u64));
    scratch
        .run(&line)
        .expect(2, &["in use by another unbraid process"]);
    running.signal("INT").expect(130, &[".part' is kept"]);
    assert_eq!(listed(&scratch, "falcor3d")["status"], "partial");

    scratch.run(&line).expect(0, &[]);
    assert_eq!(server.ranges(), [String::new(), format!("bytes={sent}-")]);
    assert_eq!(scratch.read(FALCOR), scratch.read("squares.npz"));
}

#[test]
fn a_name_stands_for_its_files_and_stays_a_name_in_the_config() {
    let scratch = Scratch::new();
    let train = |data| scratch.run(&format!("train {data} {TINY} --steps 2 --no-report"));
    train("dSprites").expect(
        2,
        &["`unbraid data get dsprites`", "or use 'dsprites-lookalike'"],
    );
    train("3dshapes").expect(2, &["`unbraid data get shapes3d`", "'shapes3d-lookalike'"]);
    train("mnist:test").expect(2, &["`unbraid data get mnist`"]);

    let file = "data-home/dsprites/dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz";
    place(&scratch, file, scratch.read("squares.npz"));
    train("dsprites:images --out run").expect(0, &[]);
    assert!(
        scratch
            .text("run/config.toml")
            .contains("data = \"dsprites:images\"")
    );

    scratch.write("mnist", scratch.read("squares.npz"));
    train("mnist:images").expect(0, &[]);
}
