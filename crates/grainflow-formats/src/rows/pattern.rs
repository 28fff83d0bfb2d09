//! Records that are the matches of a `pattern` in their parent's line.

use std::borrow::Cow;

use grainflow_types::Failure;
use regex::{Captures, Regex};

use super::{Place, Row, RowLayout};
use crate::records::{NodeId, Records};

impl RowLayout {
    pub(super) fn search(
        &self,
        node: NodeId,
        regex: &Regex,
        text: &str,
        records: &mut Records<'_>,
    ) -> Result<(), Failure> {
        // A line that ends before the place has nothing to search, even for a pattern that needs no text.
        if text.is_empty() {
            return Ok(());
        }
        for groups in regex.captures_iter(text) {
            records.open(node, records.line)?;
            self.fill(node, &groups, records)?;
        }
        Ok(())
    }
}

impl Row for Captures<'_> {
    fn line(&self) -> &str {
        self.get_match().as_str()
    }

    /// A pattern without groups has one column, the match.
    fn cell(&self, place: Place) -> &str {
        let group = if self.len() == 1 { place.first } else { place.first + 1 };
        self.get(group).map_or("", |group| group.as_str())
    }

    fn tail(&self, place: Place) -> Cow<'_, str> {
        let start = self.get(place.first + 1).map(|group| group.start() - self.get_match().start());
        start.map_or("", |start| &self.line()[start..]).into()
    }
}
