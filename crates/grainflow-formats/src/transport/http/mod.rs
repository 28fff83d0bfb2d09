//! `http` and `https`: one answer, or page after page.

mod client;
mod paging;

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek};

use grainflow_types::{Code, Failure, Remote, SourceSpec};

use super::retry::{Fault, persist};
use super::server::Server;
use crate::input::{Input, Visit};
use client::Client;

const MAX_PAGES: u32 = 1_000_000;

pub fn fetch(source: &SourceSpec, remote: &Remote, visit: Visit) -> Result<(), Failure> {
    let server = Server::of(remote)?;
    let client = Client::new(&server).map_err(|fault| fault.failure(&remote.shown))?;
    let mut url = server.url.clone();
    let (mut visited, mut contents) = (HashSet::new(), HashSet::new());
    for number in 1..=MAX_PAGES {
        let name = if number == 1 { remote.shown.clone() } else { format!("{} (page {number})", remote.shown) };
        let repeated =
            |why: &str| Fault::lasting(why).help("check `paging` against the service's documentation").failure(&name);
        url.set_fragment(None);
        if !visited.insert(url.clone()) {
            return Err(repeated("its address repeats that of an earlier page"));
        }
        let mut page = persist(remote, &name, || client.get(&url))?;
        let next = paging::next(source, remote.paging.as_ref(), &server.url, &page, &name, number == 1)?;
        if let Some(mut file) = page.body.take() {
            if remote.paging.is_some() && !contents.insert(digest(&mut file).map_err(|fault| fault.failure(&name))?) {
                return Err(repeated("it repeats an earlier page"));
            }
            visit(Input { name: name.clone(), bytes: Box::new(file) })?;
        }
        let Some(next) = next else { return Ok(()) };
        url = client.onward(&page.url, &next).map_err(|fault| fault.failure(&name))?;
    }
    Err(Failure::new(Code::TooLarge, format!("{} has more than {MAX_PAGES} pages", remote.shown)))
}

/// Leaves the file at its start.
fn digest(file: &mut File) -> Result<Vec<u8>, Fault> {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    let mut buffer = vec![0; 1 << 16];
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..length]);
    }
    file.rewind()?;
    Ok(digest.finish().as_ref().to_vec())
}
