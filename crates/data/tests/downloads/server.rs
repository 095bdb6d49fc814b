//! A web server on loopback whose replies a test dictates. The command's tests share it.

#![allow(dead_code, reason = "each of the two test programs uses a part")]

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A request line and its headers, in lower case.
#[derive(Clone, Debug)]
pub struct Asked(pub String);

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.0.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn target(&self) -> &str {
        self.0.split(' ').nth(1).unwrap()
    }
}

pub struct Reply {
    bytes: Vec<u8>,
    stalls: bool,
}

impl Reply {
    /// With no length, so that the body ends with the connection.
    pub fn open_ended(status: u16, headers: &str, body: &[u8]) -> Self {
        let head = format!("HTTP/1.1 {status} Test\r\n{headers}Connection: close\r\n\r\n");
        let bytes = [head.as_bytes(), body].concat();
        Self {
            bytes,
            stalls: false,
        }
    }

    pub fn new(status: u16, headers: &str, body: &[u8]) -> Self {
        Self::open_ended(
            status,
            &format!("{headers}Content-Length: {}\r\n", body.len()),
            body,
        )
    }

    pub fn redirect(to: &str) -> Self {
        Self::new(302, &format!("Location: {to}\r\n"), b"")
    }

    /// What a server that knows ranges answers. The file's tag is `"v1"`.
    pub fn file(asked: &Asked, body: &[u8]) -> Self {
        let current = asked.header("if-range").is_none_or(|tag| tag == "\"v1\"");
        let range = asked.header("range").filter(|_| current);
        let start = range.map(|range| {
            range["bytes=".len()..range.len() - 1]
                .parse::<usize>()
                .unwrap()
        });
        let (tag, total) = ("ETag: \"v1\"\r\n", body.len());
        match start {
            None => Self::new(200, tag, body),
            Some(start) if start < total => {
                let range = format!(
                    "{tag}Content-Range: bytes {start}-{}/{total}\r\n",
                    total - 1
                );
                Self::new(206, &range, &body[start..])
            }
            Some(_) => Self::new(416, &format!("Content-Range: bytes */{total}\r\n"), b""),
        }
    }

    /// Hangs up with `unsent` bytes to go.
    pub fn cut(mut self, unsent: usize) -> Self {
        self.bytes.truncate(self.bytes.len() - unsent);
        self
    }

    /// Falls silent with `unsent` bytes to go, until the client hangs up.
    pub fn stall(self, unsent: usize) -> Self {
        Self {
            stalls: true,
            ..self.cut(unsent)
        }
    }
}

pub struct Server {
    /// `127.0.0.1:PORT`.
    pub host: String,
    log: Arc<Mutex<Vec<Asked>>>,
}

impl Server {
    /// `answer` gets each request, and the number of those before it.
    pub fn start(answer: impl Fn(&Asked, usize) -> Reply + Send + 'static) -> Self {
        Self::wrapped(|stream| stream, answer)
    }

    /// `wrap` may put TLS around each connection.
    pub fn wrapped<S: Read + Write>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(&Asked, usize) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let log = Arc::new(Mutex::new(Vec::new()));
        let seen = log.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = wrap(stream.unwrap());
                if let Some(asked) = read_head(&mut stream) {
                    let earlier = seen.lock().unwrap().len();
                    seen.lock().unwrap().push(asked.clone());
                    let reply = answer(&asked, earlier);
                    // A client may rightly hang up on a reply that it does not want.
                    let _ = stream.write_all(&reply.bytes).and_then(|()| stream.flush());
                    if reply.stalls {
                        let _ = stream.read(&mut [0]);
                    }
                }
            }
        });
        Self { host, log }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.log.lock().unwrap().clone()
    }

    /// The Range header of each request so far, or nothing where it had none.
    pub fn ranges(&self) -> Vec<String> {
        let range = |asked: &Asked| asked.header("range").unwrap_or_default().to_owned();
        self.asked().iter().map(range).collect()
    }
}

fn read_head(stream: &mut impl Read) -> Option<Asked> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte).ok()?;
        head.extend(byte);
    }
    Some(Asked(String::from_utf8(head).ok()?.to_lowercase()))
}
