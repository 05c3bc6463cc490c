//! Translates the conditions that mean exactly the same to Firth.

use std::collections::HashMap;

use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Like, Operator};
use datafusion::scalar::ScalarValue;

use crate::{Filter, Value};

/// A command may have 1 MiB.
const MAX_VALUES: usize = 5000;

/// The types of the columns that may be compared, by name.
pub(super) type Comparable = HashMap<String, DataType>;

pub(super) fn translate(condition: &Expr, columns: &Comparable) -> Option<Filter> {
    let inner = |part| translate(part, columns);
    let unless = |negated: bool, filter: Filter| if negated { !filter } else { filter };
    Some(match condition {
        Expr::Column(_) => compare(condition, Operator::Eq, &Expr::Literal(true.into(), None), columns)?,
        Expr::Not(operand) => !inner(operand)?,
        Expr::IsNull(operand) => Filter::is_null(&operand.try_as_col()?.name),
        Expr::IsNotNull(operand) => !Filter::is_null(&operand.try_as_col()?.name),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => inner(left)?.and(inner(right)?),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => inner(left)?.or(inner(right)?),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            compare(left, *op, right, columns).or_else(|| compare(right, op.swap()?, left, columns))?
        }
        Expr::Between(Between { expr, negated, low, high }) => unless(
            *negated,
            compare(expr, Operator::GtEq, low, columns)?.and(compare(expr, Operator::LtEq, high, columns)?),
        ),
        Expr::InList(among) if (1..=MAX_VALUES).contains(&among.list.len()) => {
            let name = &among.expr.try_as_col()?.name;
            let values = among.list.iter().map(|one| value(one, columns.get(name)?)).collect::<Option<Vec<_>>>()?;
            unless(among.negated, Filter::is_in(name, values))
        }
        Expr::Like(Like { negated, expr, pattern, escape_char: None, case_insensitive: false }) => {
            let name = &expr.try_as_col()?.name;
            let prefix = pattern.as_literal()?.try_as_str()??.strip_suffix('%')?;
            let is_plain = columns.get(name) == Some(&DataType::Utf8) && !prefix.contains(['%', '_', '\\']);
            unless(*negated, is_plain.then(|| Filter::starts_with(name, prefix))?)
        }
        _ => return None,
    })
}

fn compare(column: &Expr, operator: Operator, literal: &Expr, columns: &Comparable) -> Option<Filter> {
    let name = &column.try_as_col()?.name;
    let value = value(literal, columns.get(name)?)?;
    Some(match operator {
        Operator::Eq => Filter::eq(name, value),
        Operator::NotEq => Filter::ne(name, value),
        Operator::Lt => Filter::lt(name, value),
        Operator::LtEq => Filter::le(name, value),
        Operator::Gt => Filter::gt(name, value),
        Operator::GtEq => Filter::ge(name, value),
        _ => return None,
    })
}

/// Floats are left out, since the two order NaN and the zeros differently.
fn value(literal: &Expr, column: &DataType) -> Option<Value> {
    let scalar = literal.as_literal().filter(|scalar| !scalar.is_null() && scalar.data_type() == *column)?;
    let text = |scalar: &ScalarValue| array_value_to_string(&scalar.to_array().ok()?, 0).ok();
    Some(match scalar {
        ScalarValue::Binary(bytes) => bytes.as_deref()?.into(),
        ScalarValue::TimestampMicrosecond(micros, Some(_)) => {
            (text(&ScalarValue::TimestampMicrosecond(*micros, None))? + "Z").into()
        }
        ScalarValue::Boolean(_) | ScalarValue::Utf8(_) | ScalarValue::Decimal128(..) => text(scalar)?.into(),
        ScalarValue::Date32(_) | ScalarValue::TimestampMicrosecond(..) => text(scalar)?.into(),
        _ if column.is_signed_integer() => text(scalar)?.into(),
        _ => return None,
    })
}
