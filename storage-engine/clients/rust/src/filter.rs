use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

/// What a column is compared with. Give a decimal, a date or a time as text, such as `"2026-01-31T12:00:00Z"`.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(serde_json::Value);

macro_rules! values {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Value {
            fn from(value: $kind) -> Self {
                Self(value.into())
            }
        }
    )*};
}
values!(bool, i8, i16, i32, i64, &str, String);

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        // JSON has no number for NaN or infinity.
        Self(if value.is_finite() { value.into() } else { value.to_string().replace("inf", "Infinity").into() })
    }
}

impl From<&[u8]> for Value {
    fn from(value: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode(value).into())
    }
}

/// A condition on a table's columns, with SQL's rules for null. As in Spark, NaN is above every other number.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter(pub(crate) serde_json::Value);

macro_rules! comparisons {
    ($($name:ident $operator:literal),*) => {$(
        #[doc = concat!("Matches `column ", $operator, " value`.")]
        pub fn $name(column: &str, value: impl Into<Value>) -> Self {
            Self(json!([column, $operator, value.into().0]))
        }
    )*};
}

impl Filter {
    comparisons!(eq "=", ne "!=", lt "<", le "<=", gt ">", ge ">=", starts_with "starts with");

    /// Matches a column that equals any of the values.
    pub fn is_in(column: &str, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        Self(json!([column, "in", values.into_iter().map(|value| value.into().0).collect::<Vec<_>>()]))
    }

    /// Matches `column IS NULL`.
    pub fn is_null(column: &str) -> Self {
        Self(json!([column, "is null"]))
    }

    /// Matches where both do.
    pub fn and(self, other: Self) -> Self {
        self.join("and", other)
    }

    /// Matches where either does.
    pub fn or(self, other: Self) -> Self {
        self.join("or", other)
    }

    /// A chain stays flat, since servers limit how deep JSON goes.
    fn join(self, word: &str, other: Self) -> Self {
        let parts =
            [self.0, other.0].into_iter().flat_map(|mut part| match part.get_mut(word).map(serde_json::Value::take) {
                Some(serde_json::Value::Array(inner)) => inner,
                _ => vec![part],
            });
        Self(json!({ word: parts.collect::<Vec<_>>() }))
    }
}

impl std::ops::Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        Self(json!({ "not": self.0 }))
    }
}
