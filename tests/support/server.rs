//! A web server on a free loopback port, whose answers a test can replace and whose requests it can count.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Hang up after this many bytes of the body. With no status, before any answer.
    pub cut: Option<usize>,
    /// Send the body in four parts, with this pause before each.
    pub pause: Duration,
    /// Join the connection to this loopback port, as a proxy does.
    pub tunnel: Option<u16>,
}

impl Reply {
    pub fn ok(body: impl Into<Vec<u8>>) -> Reply {
        Reply {
            body: body.into(),
            ..Reply::status(200)
        }
    }

    pub fn status(status: u16) -> Reply {
        Reply {
            status,
            ..Reply::default()
        }
    }

    pub fn redirect(to: &str) -> Reply {
        Reply::status(307).header("Location", to)
    }

    pub fn header(mut self, name: &str, value: &str) -> Reply {
        self.headers.push((name.into(), value.into()));
        self
    }
}

type Rule = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    rules: Vec<Rule>,
    requests: Vec<Request>,
}

#[derive(Clone)]
pub struct Server {
    pub port: u16,
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Server {
            port,
            url: format!("http://127.0.0.1:{port}"),
            state: Arc::default(),
        };
        let handle = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = handle.clone();
                std::thread::spawn(move || server.serve(stream));
            }
        });
        server
    }

    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.state
            .lock()
            .unwrap()
            .files
            .insert(path.into(), bytes.into());
    }

    pub fn get(&self, path: &str) -> Option<Vec<u8>> {
        self.state.lock().unwrap().files.get(path).cloned()
    }

    pub fn remove(&self, path: &str) {
        self.state.lock().unwrap().files.remove(path).unwrap();
    }

    /// Adds a rule, which is asked before the files and before earlier rules.
    pub fn on(&self, rule: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().unwrap().rules.insert(0, Arc::new(rule));
    }

    /// Answers the next requests for `path` with `replies`, one each.
    pub fn queue(&self, path: &'static str, replies: Vec<Reply>) {
        let replies = Mutex::new(replies.into_iter());
        self.on(move |request| {
            (request.path() == path)
                .then(|| replies.lock().unwrap().next())
                .flatten()
        });
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests()
            .iter()
            .map(|request| request.path().to_owned())
            .collect()
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        // A TLS greeting gets the answer that Go's and nginx's plain servers give.
        if reader.fill_buf().ok()?.first() == Some(&0x16) {
            return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
        }
        let mut lines = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let headers = lines
            .filter_map(|line| {
                line.split_once(": ")
                    .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            })
            .collect();
        let mut request = Request {
            method: first.split(' ').next()?.into(),
            target: first.split(' ').nth(1)?.into(),
            headers,
            body: String::new(),
        };
        reader
            .take(request.header("content-length").parse().unwrap_or(0))
            .read_to_string(&mut request.body)
            .ok()?;
        let rules = {
            let mut state = self.state.lock().unwrap();
            state.requests.push(request.clone());
            state.rules.clone()
        };
        let reply = rules
            .iter()
            .find_map(|rule| rule(&request))
            .or_else(|| self.get(request.path()).map(Reply::ok))
            .unwrap_or(Reply::status(404));
        if let Some(port) = reply.tunnel {
            let mut other = TcpStream::connect(("127.0.0.1", port)).ok()?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
            let (mut from, mut to) = (stream.try_clone().ok()?, other.try_clone().ok()?);
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            return std::io::copy(&mut other, &mut stream).ok().map(drop);
        }
        let headers: String = reply
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let head = format!(
            "HTTP/1.1 {} X\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
            reply.status,
            reply.body.len()
        );
        stream
            .write_all(Some(head.as_bytes()).filter(|_| reply.status != 0)?)
            .ok()?;
        for part in reply.body[..reply.cut.unwrap_or(reply.body.len())]
            .chunks(reply.body.len().div_ceil(4).max(1))
        {
            std::thread::sleep(reply.pause);
            stream.write_all(part).ok()?;
        }
        Some(())
    }
}

/// A loopback port on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}
