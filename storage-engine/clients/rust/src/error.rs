use std::fmt::Display;

use arrow_flight::error::FlightError;
use arrow_schema::ArrowError;
use serde::Deserialize;

/// The result of any call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any failure of Firth.
#[derive(Clone, Debug, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: String,
    message: String,
}

impl Error {
    pub(crate) fn new(code: &str, message: impl Display) -> Self {
        Self { code: code.to_owned(), message: message.to_string() }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new("INVALID_ARGUMENT", message)
    }

    /// What programs should go by, such as `TABLE_NOT_FOUND`. The manual's page on errors lists the codes.
    pub fn code(&self) -> &str {
        &self.code
    }

    pub(crate) fn may_pass(&self) -> bool {
        let passing = "UNAVAILABLE OUTCOME_UNKNOWN BUCKET_MOVED TABLE_BUSY QUOTA_EXCEEDED COMMIT_ABORTED INTERRUPTED";
        passing.split(' ').any(|code| code == self.code)
    }

    /// For a call that got no answer. Libraries keep the reason in the last of their causes.
    pub(crate) fn unanswered(code: &str, failure: &dyn std::error::Error) -> Self {
        let root = std::iter::successors(Some(failure), |cause| cause.source()).last().unwrap_or(failure).to_string();
        if root.contains("certificate") || root.contains("fatal alert") {
            return Self::new("UNAUTHENTICATED", format!("TLS has failed: {root}"));
        }
        Self::new(code, format!("No Firth server answers: {failure}: {root}"))
    }
}

impl From<tonic::Status> for Error {
    fn from(status: tonic::Status) -> Self {
        match status.metadata().get("firth-error").and_then(|code| code.to_str().ok()) {
            Some(code) => Self::new(code, status.message()),
            None => Self::unanswered("UNAVAILABLE", &status),
        }
    }
}

impl From<FlightError> for Error {
    fn from(failure: FlightError) -> Self {
        match failure {
            FlightError::Tonic(status) => (*status).into(),
            other => Self::new("INTERNAL", other),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(failure: ArrowError) -> Self {
        Self::new("INVALID_ROW", failure)
    }
}

impl From<serde_json::Error> for Error {
    fn from(failure: serde_json::Error) -> Self {
        Self::new("INTERNAL", format!("An answer is not what a Firth server gives: {failure}"))
    }
}
