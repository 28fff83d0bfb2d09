//! A web server that gives each request the next of some prepared answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::IDENTITY;

pub struct WebServer {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// A whole answer. `headers` are lines.
pub fn answer(status: &str, headers: &[&str], body: &str) -> String {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len())
}

pub fn page(headers: &[&str], body: &str) -> String {
    answer("200 OK", headers, body)
}

impl WebServer {
    /// After the last answer it starts again with the first.
    pub fn start(scheme: &'static str, answers: &[String]) -> WebServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            WebServer { url: format!("{scheme}://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (answers, requests) = (answers.to_vec(), server.requests.clone());
        std::thread::spawn(move || {
            for (socket, answer) in listener.incoming().flatten().zip(answers.iter().cycle()) {
                match scheme {
                    "https" => {
                        serve(StreamOwned::new(ServerConnection::new(tls()).unwrap(), socket), answer, &requests)
                    }
                    _ => serve(socket, answer, &requests),
                }
            }
        });
        server
    }

    /// Each request's lines.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// What each request asked for.
    pub fn targets(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.split(' ').nth(1).unwrap().to_owned()).collect()
    }
}

fn serve(mut stream: impl Read + Write, answer: &str, requests: &Mutex<Vec<String>>) {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let request = lines.collect::<Vec<_>>().join("\n");
    if !request.is_empty() {
        requests.lock().unwrap().push(request);
        // A client that has seen enough may have left.
        let _ = stream.write_all(answer.as_bytes()).and_then(|()| stream.flush());
    }
}

#[expect(deprecated, reason = "ring is the only provider in this build")]
fn tls() -> Arc<ServerConfig> {
    let chain = vec![CertificateDer::from_pem_slice(IDENTITY.certificate.as_bytes()).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(IDENTITY.key.as_bytes()).unwrap();
    Arc::new(ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap())
}
