//! One GET, with its redirects. Credentials go only to the server that the flow names.

use std::fs::File;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::header::{AUTHORIZATION, LINK, LOCATION, RETRY_AFTER};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::Url;

use crate::transport::retry::Fault;
use crate::transport::secrets;
use crate::transport::server::{Server, anonymous, cryptography, decoded, is_loopback, store};

const MAX_REDIRECTS: usize = 10;

pub struct Client<'a> {
    server: &'a Server<'a>,
    agent: Agent,
    headers: HeaderMap,
}

pub struct Page {
    /// After any redirects.
    pub url: Url,
    /// The values of its `Link` headers.
    pub links: Vec<String>,
    /// Absent if the server says that there is no content.
    pub body: Option<File>,
}

impl<'a> Client<'a> {
    pub fn new(server: &'a Server<'a>) -> Result<Client<'a>, Fault> {
        let authorities: Vec<_> =
            server.authorities()?.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(cryptography())
            .root_certs(RootCerts::Specific(authorities.into()));
        let timeout = Some(server.timeout);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("grainflow/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        Ok(Client { server, agent: config.build().new_agent(), headers: headers(server)? })
    }

    pub fn get(&self, url: &Url) -> Result<Page, Fault> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self.request(&url)?;
            let body = match (response.status().as_u16(), texts(&response, LOCATION).next()) {
                (200 | 203, _) => Some(store(&mut response.body_mut().as_reader()).map_err(ureq::Error::from)?),
                (204, _) => None,
                (301 | 302 | 303 | 307 | 308, Some(location)) => {
                    url = self.onward(&url, &location)?;
                    continue;
                }
                _ => return Err(self.refusal(&url, &response)),
            };
            return Ok(Page { url, links: texts(&response, LINK).collect(), body });
        }
        Err(Fault::lasting(format!("the server redirects more than {MAX_REDIRECTS} times")))
    }

    /// The address that a redirect or a next link leads to, if it is safe to go there.
    pub fn onward(&self, from: &Url, to: &str) -> Result<Url, Fault> {
        let to = from.join(to).map_err(|error| Fault::lasting(format!("it leads on to an invalid URL: {error}")))?;
        if to.scheme() != "https" && to.scheme() != from.scheme() {
            return Err(Fault::lasting(format!("it leads on from {} to {}", from.scheme(), to.scheme())));
        }
        // A variable in the host or the path, such as a date, may well come back in a download link.
        let own_query = decoded(self.server.url.query().unwrap_or_default());
        let is_credential = |secret: &&str| own_query.contains(secret) || !self.server.remote.url.contains(secret);
        let passed_on = decoded(to.query().unwrap_or_default());
        let holds_credential =
            secrets(self.server.remote).filter(is_credential).any(|secret| passed_on.contains(secret));
        if holds_credential && !self.is_own(&to) {
            return Err(Fault::lasting("it leads on to another host, with a credential in the URL"));
        }
        Ok(anonymous(to))
    }

    /// Whether this is the flow's server, or that server's step up from http to https.
    fn is_own(&self, url: &Url) -> bool {
        let own = &self.server.url;
        let is_upgrade = url.scheme() == "https" && url.host() == own.host() && url.port().or(own.port()).is_none();
        url.origin() == own.origin() || is_upgrade
    }

    fn request(&self, url: &Url) -> Result<Response<Body>, Fault> {
        let mut request = self.agent.get(url.as_str());
        if is_loopback(url) {
            // To a proxy, this address would mean the proxy's own machine.
            request = request.config().proxy(None).build();
        }
        for (name, value) in self.headers.iter().filter(|_| self.is_own(url)) {
            request = request.header(name, value);
        }
        Ok(request.call()?)
    }

    fn refusal(&self, url: &Url, response: &Response<Body>) -> Fault {
        let fault = Fault::lasting(format!("the server answered {}", response.status()));
        match response.status().as_u16() {
            408 | 425 | 429 | 500 | 502..=504 => {
                fault.after(texts(response, RETRY_AFTER).find_map(|text| wait(&text)).unwrap_or_default())
            }
            401 | 403 if self.is_own(url) => fault.help("check the credentials in `headers`, or `user` and `password`"),
            401 | 403 => fault.help("it led on to another host, which gets no credentials; put that host in `url`"),
            _ => fault,
        }
    }
}

fn headers(server: &Server) -> Result<HeaderMap, Fault> {
    let basic = (server.user.is_some() || server.password.is_some()).then(|| {
        let [user, password] = [&server.user, &server.password].map(|text| text.as_deref().unwrap_or_default());
        (AUTHORIZATION.to_string(), format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    });
    let mut headers = HeaderMap::new();
    for (name, value) in basic.iter().chain(&server.remote.headers) {
        let invalid = || Fault::lasting(format!("the header `{name}` holds a line end, or is not a header's name"));
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
            return Err(invalid());
        };
        value.set_sensitive(true);
        headers.try_insert(name, value).map_err(|_| invalid())?;
    }
    Ok(headers)
}

fn texts(response: &Response<Body>, name: HeaderName) -> impl Iterator<Item = String> + use<> {
    let values = response.headers().get_all(name).iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect::<Vec<_>>().into_iter()
}

/// What `Retry-After` asks for, as seconds or as a date.
fn wait(text: &str) -> Option<Duration> {
    let until = || chrono::DateTime::parse_from_rfc2822(text).ok().map(SystemTime::from);
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| until()?.duration_since(SystemTime::now()).ok())
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Fault {
        use ureq::Error;
        match error {
            Error::Io(error) | Error::Decompress(_, error) => error.into(),
            Error::Rustls(error) => error.into(),
            Error::Timeout(_) => std::io::Error::from(std::io::ErrorKind::TimedOut).into(),
            Error::BodyStalled => std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into(),
            Error::ConnectionFailed | Error::ConnectProxyFailed(_) => Fault::passing(error.to_string()),
            // Its own message would quote the URL.
            Error::BadUri(_) => Fault::lasting("it is not a URL that HTTP can ask for"),
            _ => Fault::lasting(error.to_string()),
        }
    }
}
