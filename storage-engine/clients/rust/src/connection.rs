use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::Method;
use serde::Deserialize;

use crate::node::{Credentials, Node, Request};
use crate::{Error, Result};

/// Says how to connect.
pub struct Builder {
    addresses: Vec<String>,
    credentials: Credentials,
    retry_timeout: Duration,
}

impl Builder {
    /// Turns TLS on, and trusts the system's authorities. The other settings of TLS and logins turn it on too.
    pub fn tls(mut self) -> Self {
        self.credentials.tls = true;
        self
    }

    /// Trusts only these authorities, in PEM.
    pub fn tls_ca(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.credentials.authorities = Some(pem.into());
        self.tls()
    }

    /// Logs in with a certificate chain and its key, in PEM.
    pub fn tls_identity(mut self, certificate: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        self.credentials.certificate_and_key = Some((certificate.into(), key.into()));
        self.tls()
    }

    /// Logs in with a password.
    pub fn login(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.credentials.login = Some((user.into(), password.into()));
        self.tls()
    }

    /// How long a call that fails for a passing reason is made again, at each server in turn. A minute by default.
    pub fn retry_timeout(self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self }
    }

    /// Fails soon if no server answers, or the login is wrong.
    pub async fn connect(self) -> Result<Connection> {
        let nodes = self.addresses.iter().map(|address| Node::new(address, &self.credentials).map(Arc::new));
        let nodes = nodes.collect::<Result<Arc<[_]>>>()?;
        if nodes.is_empty() {
            return Err(Error::invalid("Give the address of at least one server."));
        }
        let patience = self.retry_timeout.min(Duration::from_secs(5));
        let hasty = Connection { nodes, preferred: Arc::default(), patience };
        hasty
            .send(&Request { time: Some(Duration::from_secs(10)), ..Request::new(Method::GET, &["databases"]) })
            .await?;
        Ok(Connection { patience: self.retry_timeout, ..hasty })
    }
}

/// The way to a cluster. Clones share their sockets. It needs a Tokio runtime.
#[derive(Clone)]
pub struct Connection {
    nodes: Arc<[Arc<Node>]>,
    preferred: Arc<AtomicUsize>,
    patience: Duration,
}

impl fmt::Debug for Connection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Connection").finish_non_exhaustive()
    }
}

impl Connection {
    /// For any of a cluster's servers, each as `HOST:PORT` with the port of its `--listen`.
    pub fn builder(addresses: impl IntoIterator<Item: Into<String>>) -> Builder {
        let addresses = addresses.into_iter().map(Into::into).collect();
        Builder { addresses, credentials: Credentials::default(), retry_timeout: Duration::from_secs(60) }
    }

    /// The names of those that the user may see.
    pub async fn databases(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Answer {
            databases: Vec<String>,
        }
        Ok(serde_json::from_slice::<Answer>(&self.send(&Request::new(Method::GET, &["databases"])).await?)?.databases)
    }

    /// The database and the name of each table that the user may read.
    pub async fn tables(&self) -> Result<Vec<(String, String)>> {
        #[derive(Deserialize)]
        struct Listed {
            database: String,
            name: String,
        }
        #[derive(Deserialize)]
        struct Answer {
            tables: Vec<Listed>,
        }
        let answer: Answer = serde_json::from_slice(&self.send(&Request::new(Method::GET, &["tables"])).await?)?;
        Ok(answer.tables.into_iter().map(|table| (table.database, table.name)).collect())
    }

    pub(crate) fn attempts(&self) -> Attempts {
        Attempts { connection: self.clone(), tried: 0, failures: 0, since: Instant::now() }
    }

    /// For a call that is safe to repeat.
    pub(crate) async fn retrying<T, F: Future<Output = Result<T>>>(&self, call: impl Fn(Arc<Node>) -> F) -> Result<T> {
        let mut attempts = self.attempts();
        loop {
            match call(attempts.node()).await {
                Ok(result) => return Ok(result),
                Err(failure) => attempts.failed(failure).await?,
            }
        }
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Bytes> {
        self.retrying(|node| async move { node.send(request).await }).await
    }
}

/// The nodes to try, until the time since the first failure is up.
pub(crate) struct Attempts {
    connection: Connection,
    tried: usize,
    failures: u32,
    since: Instant,
}

impl Attempts {
    pub fn node(&mut self) -> Arc<Node> {
        self.tried = self.connection.preferred.load(Ordering::Relaxed);
        self.connection.nodes[self.tried].clone()
    }

    pub fn have_progressed(&mut self) {
        self.failures = 0;
    }

    /// Succeeds if there is to be another attempt. Each node gets at least one.
    pub async fn failed(&mut self, failure: Error) -> Result<()> {
        if !failure.may_pass() {
            return Err(failure);
        }
        let Connection { nodes, preferred, patience } = &self.connection;
        if self.failures == 0 {
            self.since = Instant::now();
        }
        self.failures += 1;
        // Another call may have moved on already.
        let _ = preferred.compare_exchange(
            self.tried,
            (self.tried + 1) % nodes.len(),
            Ordering::Relaxed,
            Ordering::Relaxed,
        );
        if self.failures as usize >= nodes.len() {
            if self.since.elapsed() >= *patience {
                return Err(Error::new("UNAVAILABLE", failure));
            }
            tokio::time::sleep(Duration::from_millis(50) * self.failures.min(20)).await;
        }
        Ok(())
    }
}
