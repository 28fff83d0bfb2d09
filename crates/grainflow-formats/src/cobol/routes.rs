//! Finds each of a source's fields in its copybook.

use grainflow_types::{Code, Content, Failure, Field, nearest};

use super::charset::Charset;
use super::copybook::{Copybook, ItemId, Number, Picture, Storage};
use crate::records::{NodeId, RecordTypes, Shape, TOP, Taker, ValueId};

pub struct Routes {
    /// For each of the shape's nodes.
    pub nodes: Vec<NodeRoutes>,
    pub types: RecordTypes<Route>,
}

/// What the flow uses of a node.
#[derive(Default)]
pub struct NodeRoutes {
    /// No route means an `optional` field that the copybook lacks.
    pub values: Vec<(ValueId, Option<Route>)>,
    /// The nodes that lie in the same record. A `many` has a route to its entries.
    pub parts: Vec<(NodeId, Option<Route>)>,
}

/// The way to an item.
pub struct Route {
    pub item: ItemId,
    /// The record, or a table whose entry is being read.
    pub from: ItemId,
    /// Each item on the way, with its place among its siblings.
    pub steps: Vec<(ItemId, usize)>,
}

impl Routes {
    pub fn new(copybook: &Copybook, charset: &Charset, shape: &Shape) -> Result<Routes, Failure> {
        let nodes = shape.nodes.iter().map(|_| NodeRoutes::default()).collect();
        let otherwise = if shape.nodes[TOP].matches.is_none() { Taker::Node(TOP) } else { Taker::Nobody };
        let mut finder = Finder { copybook, charset, shape, nodes, otherwise };
        finder.node(TOP, copybook.record, &[copybook.record])?;
        let mut types = RecordTypes::new(shape, &mut |at| {
            let item = finder.follow(copybook.record, at).ok_or_else(|| finder.missing(at, "`match` or `ignore`"))?;
            finder.single(item, &[copybook.record])
        })?;
        types.otherwise = finder.otherwise;
        Ok(Routes { nodes: finder.nodes, types })
    }
}

struct Finder<'a> {
    copybook: &'a Copybook,
    charset: &'a Charset,
    shape: &'a Shape<'a>,
    nodes: Vec<NodeRoutes>,
    /// Who takes the records that no `match` does.
    otherwise: Taker,
}

impl Finder<'_> {
    /// Routes a node that stands for the item `base`, inside entries of the `open` items. Says whether it is used.
    fn node(&mut self, id: NodeId, base: ItemId, open: &[ItemId]) -> Result<bool, Failure> {
        let (shape, node) = (self.shape, &self.shape.nodes[id]);
        for &value in &node.values {
            let declared = &shape.values[value];
            let item = self.find(declared.field, base);
            if item.is_none() && !declared.field.optional {
                return Err(self.missing(declared.field.place(), &format!("the field `{}`", declared.name)));
            }
            if declared.cell.is_some() {
                let route = item.map(|item| self.single(item, open)).transpose()?;
                self.nodes[id].values.push((value, route));
            }
        }
        let mut is_used = !self.nodes[id].values.is_empty();
        for &child in &node.children {
            is_used |= self.child(id, child, base, open)?;
        }
        let line = Content::Line(node.path.clone());
        let mut tables = shape.plan.tables.iter();
        Ok(is_used || tables.any(|table| table.node == node.path || table.columns.iter().any(|c| c.content == line)))
    }

    fn child(&mut self, parent: NodeId, id: NodeId, base: ItemId, open: &[ItemId]) -> Result<bool, Failure> {
        let (record, node) = (self.copybook.record, &self.shape.nodes[id]);
        let Some(field) = node.field else { return Ok(false) };
        if node.pattern.is_some() {
            return Err(Failure::new(Code::Syntax, format!("`{}` has a `pattern`, but COBOL has no lines", node.name)));
        }
        let item = self.find(field, base);
        let route = item.map(|item| self.route(item, open));
        let is_table = route.as_ref().is_some_and(|route| self.table_on(route).is_some());
        let is_part = if node.repeats { is_table } else { item.is_some() };
        let takes_the_rest = node.matches.is_none() && !is_part && self.otherwise == Taker::Nobody;
        if node.matches.is_some() || takes_the_rest {
            if takes_the_rest {
                self.otherwise = Taker::Node(id);
            }
            // Its parent must be opened for it, used or not.
            return self.node(id, item.unwrap_or(record), &[record]).map(|_| true);
        }
        let is_used = match route.filter(|_| node.repeats) {
            Some(route) => {
                let open: Vec<_> = open.iter().copied().chain(route.steps.iter().map(|(item, _)| *item)).collect();
                self.node(id, route.item, &open)?.then_some(Some(route))
            }
            None if node.repeats && field.optional => None,
            None if node.repeats => return Err(self.missing(field.place(), &format!("the collection `{}`", node.name))),
            None if item.is_none() && field.optional => None,
            None => self.node(id, item.unwrap_or(base), open)?.then_some(None),
        };
        Ok(is_used.map(|route| self.nodes[parent].parts.push((id, route))).is_some())
    }

    /// `at` starts at the record's top, and a bare name in the node's own item. Each falls back on the other.
    fn find(&self, field: &Field, base: ItemId) -> Option<ItemId> {
        let record = self.copybook.record;
        let is_from_top = field.at.as_deref().is_some_and(|at| !at.starts_with('.'));
        let starts = if is_from_top { [record, base] } else { [base, record] };
        starts.into_iter().find_map(|start| self.follow(start, field.place()))
    }

    fn follow(&self, start: ItemId, path: &str) -> Option<ItemId> {
        path.split('/').map(str::trim).filter(|name| !matches!(*name, "" | ".")).try_fold(start, |group, name| {
            let name = name.to_lowercase().replace(['-', ' '], "_");
            self.copybook.member(group, &name)
        })
    }

    fn route(&self, item: ItemId, open: &[ItemId]) -> Route {
        let items = &self.copybook.items;
        let mut route = Route { item, from: item, steps: Vec::new() };
        while !open.contains(&route.from) && route.from != self.copybook.record {
            let parent = items[route.from].parent;
            route.steps.insert(0, (route.from, items[parent].children.partition_point(|child| *child < route.from)));
            route.from = parent;
        }
        route
    }

    fn table_on(&self, route: &Route) -> Option<ItemId> {
        route.steps.iter().map(|(item, _)| *item).find(|item| self.copybook.items[*item].occurs.is_some())
    }

    /// The route to an item that is read as one value.
    fn single(&self, id: ItemId, open: &[ItemId]) -> Result<Route, Failure> {
        let (route, item, path) = (self.route(id, open), &self.copybook.items[id], self.copybook.path(id));
        if let Some(table) = self.table_on(&route).map(|table| self.copybook.path(table)) {
            return Err(Failure::new(Code::BadShape, format!("`{path}` has many values, since `{table}` has OCCURS"))
                .help(format!("declare it in a `many` with `at: {table}`")));
        }
        if item.picture.is_none() && !self.is_printable(id) {
            return Err(Failure::new(Code::BadShape, format!("`{path}` is a group that holds more than plain text"))
                .help("name one of its fields, or declare it as a `one`"));
        }
        if matches!(item.picture, Some(Picture::Number(Number { storage: Storage::Native, .. })))
            && !self.charset.is_ebcdic()
        {
            return Err(Failure::new(Code::Syntax, format!("`{path}`: COMP-5 is supported only in EBCDIC files"))
                .note("elsewhere its byte order depends on the machine that wrote it"));
        }
        Ok(route)
    }

    fn is_printable(&self, id: ItemId) -> bool {
        let item = &self.copybook.items[id];
        match item.picture {
            Some(Picture::Number(number)) => matches!(number.storage, Storage::Zoned(_) | Storage::Edited { .. }),
            _ => !item.varies && item.children.iter().all(|child| self.is_printable(*child)),
        }
    }

    fn missing(&self, at: &str, user: &str) -> Failure {
        let failure = Failure::new(Code::MissingField, format!("the copybook has no `{at}`, which {user} reads"));
        let named = (0..self.copybook.items.len()).filter(|id| self.copybook.items[*id].name.is_some());
        let paths: Vec<_> = named.map(|id| self.copybook.path(id)).collect();
        let ending = format!("/{}", at.rsplit('/').next().unwrap_or(at));
        let deeper = paths.iter().map(String::as_str).find(|path| path.ends_with(&ending));
        match deeper.or_else(|| nearest(at, paths.iter().map(String::as_str))) {
            Some(path) => failure.help(format!("did you mean `{path}`?")),
            None => failure.help("a path starts below the 01 level, as in `address/city`"),
        }
    }
}
