//! Names for CTEs, temporary tables and their columns, which never collide.

use std::collections::{HashMap, HashSet};

/// Postgres cuts longer names.
pub const MAX_NAME_BYTES: usize = 63;

#[derive(Debug, Clone, Default)]
pub struct Names {
    taken: HashSet<String>,
    next_suffix: HashMap<String, usize>,
}

impl Names {
    /// For the columns of a temporary table, which Postgres gives some of its own.
    pub fn for_columns() -> Names {
        let taken = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"].map(str::to_owned).into();
        Names { taken, ..Names::default() }
    }

    /// Keeps a name from being given out.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_lowercase());
    }

    /// `wanted`, shortened or numbered as far as it must be.
    pub fn fresh(&mut self, wanted: &str) -> String {
        // SQLite keeps names that begin with `sqlite_` for itself, and renames a subquery's `true` and `false`.
        let small = wanted.to_lowercase();
        let guarded =
            if matches!(small.as_str(), "" | "true" | "false") || small.starts_with("sqlite_") { "_" } else { "" };
        let wanted = format!("{guarded}{}", wanted.replace(char::is_control, "_"));
        let number = self.next_suffix.entry(wanted.clone()).or_insert(0);
        loop {
            *number += 1;
            let suffix = if *number == 1 { String::new() } else { format!("_{number}") };
            let name = format!("{}{suffix}", &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - suffix.len())]);
            if self.taken.insert(name.to_lowercase()) {
                return name;
            }
        }
    }
}
