//! The forms that a value may take, as the JSON Schema describes them.
//! The parser reads such values from the tree, where they keep their spelling and their place.
#![expect(dead_code, reason = "only the schema is made from these types")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

pub type Map<T> = BTreeMap<String, T>;

/// SQL, such as `qty * price`.
pub type Expression = Scalar;

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Scalar {
    Text(String),
    Number(f64),
    Flag(bool),
    Null,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub enum Either<A, B> {
    One(A),
    Other(B),
}

/// A single value stands for a list of one.
pub type List<T> = Either<Vec<T>, T>;
pub type Fields = List<Either<String, Map<Expression>>>;
pub type Count = Either<String, u64>;
pub type TypeOr<T> = Either<String, T>;
pub type Matching = Either<Scalar, Map<Scalar>>;
