//! The formats whose records are lines or rows: CSV, fixed-width and workbooks.

pub mod csv;
pub mod excel;
pub mod fixed;
mod header;
mod lines;
mod pattern;
pub mod split;

use std::borrow::Cow;

use grainflow_types::{Code, Failure, Field};
use regex::Regex;

use crate::records::{NodeId, RecordTypes, Records, Shape, Taker, ValueId, regex};

/// A column, or a run of characters. Counts from 0, and includes `last`.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    first: usize,
    last: usize,
}

/// A line or a row, taken apart.
trait Row {
    fn line(&self) -> &str;

    /// Empty past the end.
    fn cell(&self, place: Place) -> &str;

    /// What a `pattern` searches.
    fn tail(&self, place: Place) -> Cow<'_, str>;

    #[inline]
    fn give(&self, place: Place, value: ValueId, records: &mut Records<'_>) -> Result<(), Failure> {
        records.cell(value, self.cell(place))
    }
}

/// A place as the flow writes it, and the field that lies there unless it is for a `match`.
type Locate<'l> = &'l mut dyn FnMut(&str, Option<&Field>) -> Result<Place, Failure>;

/// Where the layout lies in the rows of one file.
struct RowLayout {
    types: RecordTypes<Place>,
    nodes: Vec<RowNode>,
}

#[derive(Default)]
struct RowNode {
    values: Vec<(ValueId, Place)>,
    /// The children that take no line of their own: they search this one, or else just share it.
    within: Vec<(NodeId, Option<(Place, Regex)>)>,
}

impl Place {
    const NOWHERE: Place = Place::column(usize::MAX);

    const fn column(index: usize) -> Self {
        Place { first: index, last: index }
    }

    fn numbered(at: &str) -> Option<Self> {
        at.trim().parse::<usize>().ok()?.checked_sub(1).map(Place::column)
    }

    /// Where there are no names. `.` is where a list of plain values lies.
    fn by_number(at: &str, _: Option<&Field>) -> Result<Self, Failure> {
        Place::numbered(if at == "." { "1" } else { at }).ok_or_else(|| {
            Failure::new(Code::Syntax, format!("there is no header in which to find `{at}`"))
                .help("give the column's number, from 1, as in `text at 2`")
        })
    }
}

impl RowLayout {
    fn new(shape: &Shape<'_>, locate: Locate<'_>) -> Result<Self, Failure> {
        let types = RecordTypes::new(shape, &mut |at| locate(at, None))?;
        let mut nodes: Vec<RowNode> = Vec::new();
        let mut in_pattern = Vec::new();
        for (id, node) in shape.nodes.iter().enumerate() {
            let inherited = in_pattern.get(node.parent) == Some(&true);
            let mut locate = |by_group, field: &Field| match by_group {
                true => Place::by_number(field.place(), None),
                false => locate(field.place(), Some(field)),
            };
            if let (Some(field), Some(pattern)) = (node.field, node.pattern) {
                let from = if field.at.is_some() { locate(inherited, field)? } else { Place::NOWHERE };
                nodes[node.parent].within.push((id, Some((from, regex(pattern)?))));
            } else if node.matches.is_none() && types.otherwise != Taker::Node(id) {
                if node.repeats {
                    let message = format!("nothing says which lines `{}` takes", node.name);
                    return Err(Failure::new(Code::Syntax, message).help("give it a `match` or a `pattern`"));
                }
                nodes[node.parent].within.push((id, None));
            }
            let by_group = node.pattern.is_some() || inherited && node.matches.is_none();
            let values = node.values.iter().map(|&value| Ok((value, locate(by_group, shape.values[value].field)?)));
            nodes.push(RowNode { values: values.collect::<Result<_, Failure>>()?, within: Vec::new() });
            in_pattern.push(by_group);
        }
        Ok(RowLayout { types, nodes })
    }

    /// Opens the record that a row starts, if any node takes it.
    #[inline]
    fn open(&self, row: &impl Row, raw: &str, line: u64, records: &mut Records<'_>) -> Result<Option<NodeId>, Failure> {
        let taker = self.types.taker(|place, regex| regex.is_match(place.map_or(row.line(), |&at| row.cell(at))));
        records.open_line(taker, line, raw)
    }

    #[inline]
    fn fill(&self, node: NodeId, row: &impl Row, records: &mut Records<'_>) -> Result<(), Failure> {
        let node = &self.nodes[node];
        for &(value, place) in &node.values {
            row.give(place, value, records)?;
        }
        for (child, search) in &node.within {
            match search {
                Some((from, regex)) => {
                    let whole = from.first == Place::NOWHERE.first;
                    let text = if whole { row.line().into() } else { row.tail(*from) };
                    self.search(*child, regex, &text, records)?;
                }
                None => {
                    records.open(*child, records.line)?;
                    self.fill(*child, row, records)?;
                }
            }
        }
        Ok(())
    }
}
