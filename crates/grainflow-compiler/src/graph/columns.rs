//! Sets of columns.

use fixedbitset::FixedBitSet;

use super::ColumnId;

#[derive(Debug, Clone, Default)]
pub struct ColumnSet(FixedBitSet);

impl ColumnSet {
    pub fn contains(&self, column: ColumnId) -> bool {
        self.0.contains(column.0 as usize)
    }

    pub fn contains_all(&self, columns: &[ColumnId]) -> bool {
        columns.iter().all(|column| self.contains(*column))
    }

    pub fn contains_any(&self, columns: &[ColumnId]) -> bool {
        columns.iter().any(|column| self.contains(*column))
    }

    pub fn is_subset(&self, other: &ColumnSet) -> bool {
        self.0.is_subset(&other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    /// Whether the column is new to the set.
    pub fn insert(&mut self, column: ColumnId) -> bool {
        let new = !self.contains(column);
        self.0.grow_and_insert(column.0 as usize);
        new
    }

    pub fn add_all(&mut self, other: &ColumnSet) {
        self.0.union_with(&other.0);
    }

    pub fn within(&self, other: &ColumnSet) -> ColumnSet {
        let mut common = self.0.clone();
        common.intersect_with(&other.0);
        ColumnSet(common)
    }

    pub fn without(&self, other: &ColumnSet) -> ColumnSet {
        let mut rest = self.0.clone();
        rest.difference_with(&other.0);
        ColumnSet(rest)
    }

    /// In the order in which the columns were made.
    pub fn iter(&self) -> impl Iterator<Item = ColumnId> + '_ {
        self.0.ones().map(|index| ColumnId(index as u32))
    }
}

impl Extend<ColumnId> for ColumnSet {
    fn extend<T: IntoIterator<Item = ColumnId>>(&mut self, columns: T) {
        for column in columns {
            self.insert(column);
        }
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<T: IntoIterator<Item = ColumnId>>(columns: T) -> Self {
        let mut set = ColumnSet::default();
        set.extend(columns);
        set
    }
}
