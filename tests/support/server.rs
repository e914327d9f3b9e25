//! A web server on a free loopback port, whose answers a test can replace and whose requests it can
//! count.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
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
struct ServerState {
    files: HashMap<String, Vec<u8>>,
    rules: Vec<Rule>,
    requests: Vec<Request>,
}

#[derive(Clone)]
pub struct Server {
    pub port: u16,
    pub url: String,
    state: Arc<Mutex<ServerState>>,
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
            if request.path() != path {
                return None;
            }
            replies.lock().unwrap().next()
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

    /// Answers one request. A client that hangs up early is no failure.
    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        const TLS_HANDSHAKE: u8 = 0x16;
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        // A TLS greeting gets the answer that Go's and nginx's plain servers give.
        if reader.fill_buf().ok()?.first() == Some(&TLS_HANDSHAKE) {
            return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
        }
        let reply = self.reply_to(&read_request(reader)?);
        match reply.tunnel {
            Some(port) => tunnel(stream, port).ok(),
            None => send(stream, &reply).ok(),
        }
    }

    fn reply_to(&self, request: &Request) -> Reply {
        // Rules run without the lock, because they may sleep or ask the server for a file.
        let rules = {
            let mut state = self.state.lock().unwrap();
            state.requests.push(request.clone());
            state.rules.clone()
        };
        if let Some(reply) = rules.iter().find_map(|rule| rule(request)) {
            return reply;
        }
        match self.get(request.path()) {
            Some(file) => Reply::ok(file),
            None => Reply::status(404),
        }
    }
}

fn read_request(mut reader: impl BufRead) -> Option<Request> {
    let mut lines = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let first_line = lines.next()?;
    let mut words = first_line.split(' ');
    let mut request = Request {
        method: words.next()?.into(),
        target: words.next()?.into(),
        ..Request::default()
    };
    for line in lines {
        if let Some((name, value)) = line.split_once(": ") {
            request.headers.insert(name.to_lowercase(), value.into());
        }
    }
    let length = request.header("content-length").parse().unwrap_or(0);
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}

fn tunnel(mut client: TcpStream, port: u16) -> io::Result<()> {
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    join(client, port)
}

/// Passes bytes both ways between `client` and a loopback port.
pub fn join(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut backend = TcpStream::connect(("127.0.0.1", port))?;
    let mut from_client = client.try_clone()?;
    let mut to_backend = backend.try_clone()?;
    std::thread::spawn(move || io::copy(&mut from_client, &mut to_backend));
    io::copy(&mut backend, &mut client)?;
    Ok(())
}

fn send(mut client: TcpStream, reply: &Reply) -> io::Result<()> {
    const PARTS: usize = 4;
    if reply.status == 0 {
        return Ok(());
    }
    let length = reply.body.len();
    let mut head = format!("HTTP/1.1 {} X\r\n", reply.status);
    head += &format!("Content-Length: {length}\r\nConnection: close\r\n");
    for (name, value) in &reply.headers {
        head += &format!("{name}: {value}\r\n");
    }
    head += "\r\n";
    client.write_all(head.as_bytes())?;
    let sent = &reply.body[..reply.cut.unwrap_or(length)];
    for part in sent.chunks(length.div_ceil(PARTS).max(1)) {
        std::thread::sleep(reply.pause);
        client.write_all(part)?;
    }
    Ok(())
}

/// A loopback port on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}
