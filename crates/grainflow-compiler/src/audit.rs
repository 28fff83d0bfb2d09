//! All that the prover believes of a set, in a form that can be held against its real rows.

/// The claims about one set. Numbers are places among the columns that its query selects.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    /// A name for each column, for messages.
    pub columns: Vec<String>,
    pub fields: Vec<ClaimedField>,
    pub dependencies: Vec<ClaimedDependency>,
    /// Columns that are never NULL: in all rows, or in those where the first column is not.
    pub not_null: Vec<(Option<usize>, Vec<usize>)>,
}

/// A value that the flow can name from the set.
#[derive(Debug, Clone)]
pub struct ClaimedField {
    pub name: String,
    pub column: usize,
    pub repeats: bool,
}

/// Among the rows in which no `when` column is NULL, two that agree on `from` agree on `to`.
#[derive(Debug, Clone)]
pub struct ClaimedDependency {
    pub from: Vec<usize>,
    pub when: Vec<usize>,
    /// Absent for a key: no two such rows agree on `from`.
    pub to: Option<Vec<usize>>,
}
