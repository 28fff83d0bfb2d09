//! Files with several record types: which node takes a line.

use grainflow_types::{Code, Failure, Match};
use regex::Regex;

use super::{NodeId, Records, Shape, TOP, excerpt};

/// A `match`, with its places in the form `P` that a format finds them by.
pub struct Matcher<P> {
    /// No place means the whole line.
    tests: Vec<(Option<P>, Regex)>,
}

/// The `ignore` list and the `match` of every node.
pub struct RecordTypes<P> {
    rules: Vec<(Matcher<P>, Taker)>,
    /// Who takes what no rule matches.
    pub otherwise: Taker,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Taker {
    Ignored,
    Node(NodeId),
    Nobody,
}

pub fn regex(text: &str) -> Result<Regex, Failure> {
    Regex::new(text).map_err(|error| Failure::new(Code::Syntax, format!("cannot use `{text}`: {error}")))
}

impl<P> Matcher<P> {
    pub fn new(written: &Match, place: &mut dyn FnMut(&str) -> Result<P, Failure>) -> Result<Self, Failure> {
        let tests = match written {
            Match::Line(text) => vec![(None, regex(text)?)],
            Match::Places(places) => {
                places.iter().map(|(at, text)| Ok((Some(place(at)?), regex(text)?))).collect::<Result<_, _>>()?
            }
        };
        Ok(Matcher { tests })
    }

    /// `test` searches one place, or the whole line.
    #[inline]
    pub fn matches(&self, mut test: impl FnMut(Option<&P>, &Regex) -> bool) -> bool {
        self.tests.iter().all(|(place, regex)| test(place.as_ref(), regex))
    }
}

impl<P> RecordTypes<P> {
    /// The first node that has neither `match` nor `pattern` takes what is left.
    pub fn new(shape: &Shape<'_>, place: &mut dyn FnMut(&str) -> Result<P, Failure>) -> Result<Self, Failure> {
        let ignored = shape.plan.source.options.ignore.iter().map(|written| (written, Taker::Ignored));
        let nodes = || shape.nodes.iter().enumerate().filter(|(_, node)| node.pattern.is_none());
        let typed = nodes().filter_map(|(id, node)| Some((node.matches?, Taker::Node(id))));
        let rules = ignored.chain(typed).map(|(written, taker)| Ok((Matcher::new(written, place)?, taker)));
        let otherwise =
            nodes().find(|(_, node)| node.matches.is_none()).map_or(Taker::Nobody, |(id, _)| Taker::Node(id));
        Ok(RecordTypes { rules: rules.collect::<Result<_, _>>()?, otherwise })
    }

    #[inline]
    pub fn taker(&self, mut test: impl FnMut(Option<&P>, &Regex) -> bool) -> Taker {
        self.rules.iter().find(|(matcher, _)| matcher.matches(&mut test)).map_or(self.otherwise, |rule| rule.1)
    }
}

impl Records<'_> {
    /// Opens the record that a line starts, and returns its node if the line's values are wanted.
    #[inline]
    pub fn open_line(&mut self, taker: Taker, line: u64, raw: &str) -> Result<Option<NodeId>, Failure> {
        match taker {
            Taker::Ignored => Ok(None),
            Taker::Node(node) if node == TOP || self.is_open(self.shape.nodes[node].parent) => {
                self.open(node, line)?;
                self.add_raw(raw)?;
                Ok(Some(node))
            }
            _ => self.refuse_stray(taker, line, raw).map(|()| None),
        }
    }

    #[cold]
    fn refuse_stray(&mut self, taker: Taker, line: u64, raw: &str) -> Result<(), Failure> {
        let message = match taker {
            Taker::Node(node) => {
                let node = &self.shape.nodes[node];
                let parent = &self.shape.nodes[node.parent].name;
                format!("this record of `{}` has no record of `{parent}` before it", node.name)
            }
            _ => "no record type matches this line".into(),
        };
        let fault = Failure::new(Code::BadShape, format!("{message}: `{}`", excerpt(raw)))
            .help("check each `match`, or leave such lines out with `ignore` or `skip`");
        if !self.is_open(TOP) {
            return self.refuse_alone(line, raw, fault);
        }
        self.line = line;
        self.add_raw(raw)?;
        self.refuse(fault)
    }
}
