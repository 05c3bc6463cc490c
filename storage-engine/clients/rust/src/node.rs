//! One server's HTTP and Flight ports.

use std::time::Duration;

use arrow_flight::flight_service_client::FlightServiceClient;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Url};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};

use crate::{Error, Result};

pub(crate) const ARROW: &str = "application/vnd.apache.arrow.stream";
const JSON: &str = "application/json";
const DEFAULT_PORT: u16 = 9410;
const HTTP_DISTANCE: u16 = 2;
const FLIGHT_DISTANCE: u16 = 3;
const CONNECT_TIME: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A node itself gives up on its cluster after 30 seconds, and a request may first wait 20 for records.
const ANSWER_TIME: Duration = Duration::from_secs(55);
/// A plan has a ticket for each of its splits.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub tls: bool,
    pub authorities: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
    pub login: Option<(String, String)>,
}

/// A request to the REST API.
pub(crate) struct Request {
    pub method: Method,
    pub path: Vec<String>,
    pub query: Vec<(&'static str, String)>,
    pub body: Option<(&'static str, Bytes)>,
    pub accept: &'static str,
    pub time: Option<Duration>,
}

impl Request {
    pub fn new(method: Method, path: &[&str]) -> Self {
        let path = path.iter().map(ToString::to_string).collect();
        Self { method, path, query: Vec::new(), body: None, accept: JSON, time: Some(ANSWER_TIME) }
    }

    pub fn with_json(self, body: &serde_json::Value) -> Self {
        Self { body: Some((JSON, body.to_string().into())), ..self }
    }
}

pub(crate) struct Node {
    url: Url,
    http: reqwest::Client,
    channel: Channel,
    authorization: Option<String>,
}

impl Node {
    /// It connects when it is first used.
    pub fn new(address: &str, credentials: &Credentials) -> Result<Self> {
        let wrong = || Error::invalid(format!("'{address}' is not an address. Write it as HOST:PORT."));
        let given =
            Url::parse(&format!("firth://{address}")).ok().filter(|url| url.path().is_empty()).ok_or_else(wrong)?;
        let at = |distance| {
            let port = given.port().unwrap_or(DEFAULT_PORT).checked_add(distance)?;
            Url::parse(&format!("http{}://{}:{port}", if credentials.tls { "s" } else { "" }, given.host()?)).ok()
        };
        let login = credentials.login.as_ref().map(|(user, password)| format!("{user}:{password}"));
        let unusable =
            |reason: &dyn std::error::Error| Error::invalid(format!("The TLS settings cannot be used: {reason:?}"));
        Ok(Self {
            url: at(HTTP_DISTANCE).ok_or_else(wrong)?,
            http: http_client(credentials).map_err(|reason| unusable(&reason))?,
            channel: channel(&at(FLIGHT_DISTANCE).ok_or_else(wrong)?, credentials)
                .map_err(|reason| unusable(&reason))?,
            authorization: login.map(|text| format!("Basic {}", BASE64_STANDARD.encode(text))),
        })
    }

    pub async fn send(&self, request: &Request) -> Result<Bytes> {
        if request.path.iter().any(|part| part.trim_matches('.').is_empty()) {
            return Err(Error::invalid("A name cannot be empty, or only dots."));
        }
        let mut url = self.url.clone();
        url.path_segments_mut().expect("it has a host").push("v1").extend(&request.path);
        let mut call =
            self.http.request(request.method.clone(), url).query(&request.query).header(ACCEPT, request.accept);
        if let Some((kind, body)) = &request.body {
            call = call.header(CONTENT_TYPE, *kind).body(body.clone());
        }
        if let Some(time) = request.time {
            call = call.timeout(time);
        }
        if let Some(login) = &self.authorization {
            let mut value = HeaderValue::from_str(login).expect("it is Base64");
            value.set_sensitive(true);
            call = call.header(AUTHORIZATION, value);
        }
        let lost =
            |e: reqwest::Error| Error::unanswered(if e.is_connect() { "UNAVAILABLE" } else { "OUTCOME_UNKNOWN" }, &e);
        let reply = call.send().await.map_err(lost)?;
        let succeeded = reply.status().is_success();
        let body = reply.bytes().await.map_err(lost)?;
        if succeeded { Ok(body) } else { Err(serde_json::from_slice(&body)?) }
    }

    pub fn flight(&self) -> FlightServiceClient<Channel> {
        FlightServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// A Flight request with the login.
    pub fn signed<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        if let Some(login) = &self.authorization {
            request.metadata_mut().insert("authorization", login.parse().expect("it is Base64"));
        }
        request
    }
}

fn http_client(credentials: &Credentials) -> reqwest::Result<reqwest::Client> {
    let mut client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    if let Some(pem) = &credentials.authorities {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(pem)?);
    } else if !credentials.tls {
        // Or it would need the system's, which a small container lacks.
        client = client.tls_certs_only([]);
    }
    if let Some((certificate, key)) = &credentials.certificate_and_key {
        client = client.identity(reqwest::Identity::from_pem(&[certificate, b"\n".as_slice(), key].concat())?);
    }
    client.connect_timeout(CONNECT_TIME).build()
}

fn channel(url: &Url, credentials: &Credentials) -> Result<Channel, tonic::transport::Error> {
    let mut endpoint = Endpoint::from_shared(url.to_string())?
        .connect_timeout(CONNECT_TIME)
        .http2_keep_alive_interval(KEEP_ALIVE)
        .keep_alive_timeout(KEEP_ALIVE)
        // A split that is not being read must not use up the window of those that are.
        .initial_stream_window_size(2 << 20)
        .initial_connection_window_size(128 << 20);
    if credentials.tls {
        let mut tls = match &credentials.authorities {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some((certificate, key)) = &credentials.certificate_and_key {
            tls = tls.identity(Identity::from_pem(certificate, key));
        }
        endpoint = endpoint.tls_config(tls)?;
    }
    Ok(endpoint.connect_lazy())
}
