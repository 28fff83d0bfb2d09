//! A source's layout as two flat lists, with the staging cell of each part.

use grainflow_types::{Content, Field, FieldKind, FieldPath, Layout, Match, ReadPlan, Scalar, ValueReader};

/// An index into [`Shape::nodes`].
pub type NodeId = usize;
/// An index into [`Shape::values`].
pub type ValueId = usize;

/// The top record.
pub const TOP: NodeId = 0;

pub struct Shape<'a> {
    pub plan: &'a ReadPlan,
    /// In layout order, each before those inside it.
    pub nodes: Vec<ShapeNode<'a>>,
    pub values: Vec<ShapeValue<'a>>,
}

pub struct ShapeNode<'a> {
    /// The names from the top, joined by dots. For the top record, the source's name.
    pub name: String,
    pub path: FieldPath,
    /// None for the top record.
    pub field: Option<&'a Field>,
    /// The top record is its own parent.
    pub parent: NodeId,
    /// A `many` or the top record, as opposed to a `one`.
    pub repeats: bool,
    pub matches: Option<&'a Match>,
    pub pattern: Option<&'a str>,
    pub values: Vec<ValueId>,
    pub children: Vec<NodeId>,
    /// This node if it repeats, else the nearest enclosing one that does.
    pub(super) owner: NodeId,
    /// The owner's table.
    pub(super) table: Option<usize>,
    /// The columns that are filled when a record of this node opens.
    pub(super) built_ins: Vec<(usize, &'a Content)>,
    /// The cells of the parent's table that take the numbers of its first and last record of this node.
    pub(super) ends: [Option<(usize, usize)>; 2],
    pub(super) not_null: Vec<ValueId>,
}

pub struct ShapeValue<'a> {
    /// The names from the top, joined by dots.
    pub name: String,
    pub path: FieldPath,
    pub field: &'a Field,
    pub scalar: &'a Scalar,
    pub node: NodeId,
    pub reader: ValueReader,
    /// The table and column, if the flow uses the value.
    pub cell: Option<(usize, usize)>,
}

impl<'a> Shape<'a> {
    pub fn new(plan: &'a ReadPlan) -> Self {
        let mut shape = Shape { plan, nodes: Vec::new(), values: Vec::new() };
        shape.add_node(None, TOP, Vec::new(), &plan.source.layout);
        shape
    }

    fn add_node(&mut self, field: Option<&'a Field>, parent: NodeId, path: FieldPath, layout: &'a Layout) -> NodeId {
        let (id, plan) = (self.nodes.len(), self.plan);
        let repeats = field.is_none_or(|field| matches!(field.kind, FieldKind::Many(_)));
        let (owner, table) = match repeats {
            true => (id, plan.tables.iter().position(|table| table.node == path)),
            false => (self.nodes[parent].owner, self.nodes[parent].table),
        };
        let contents = table.iter().flat_map(|&table| &plan.tables[table].columns).map(|column| &column.content);
        let built_ins = contents.enumerate().filter(|(_, content)| match content {
            Content::Line(of) => *of == path,
            Content::Row | Content::Parent | Content::Index | Content::File => repeats,
            Content::Field(_) | Content::FirstChild(_) | Content::LastChild(_) | Content::Reason | Content::Raw => {
                false
            }
        });
        let node = field.and_then(Field::node);
        self.nodes.push(ShapeNode {
            name: field.map_or_else(|| plan.source.name.clone(), |field| self.name_in(parent, field)),
            matches: node.map_or(&plan.source.options.matches, |node| &node.matches).as_ref(),
            pattern: node.and_then(|node| node.pattern.as_deref()),
            built_ins: built_ins.collect(),
            ends: [Content::FirstChild, Content::LastChild].map(|end| self.cell(parent, &end(path.clone()))),
            path: path.clone(),
            field,
            parent,
            repeats,
            owner,
            table,
            values: Vec::new(),
            children: Vec::new(),
            not_null: Vec::new(),
        });
        for (place, field) in layout.fields.iter().enumerate() {
            let path = [path.as_slice(), &[place]].concat();
            match &field.kind {
                FieldKind::Value(scalar) => self.add_value(field, scalar, id, path),
                FieldKind::One(node) | FieldKind::Many(node) => {
                    let child = self.add_node(Some(field), id, path, &node.layout);
                    self.nodes[id].children.push(child);
                }
            }
        }
        id
    }

    fn add_value(&mut self, field: &'a Field, scalar: &'a Scalar, node: NodeId, path: FieldPath) {
        let cell = self.cell(node, &Content::Field(path.clone()));
        let reader = ValueReader::new(scalar, &self.plan.source.options);
        self.nodes[node].values.push(self.values.len());
        if scalar.not_null {
            self.nodes[node].not_null.push(self.values.len());
        }
        self.values.push(ShapeValue { name: self.name_in(node, field), path, field, scalar, node, reader, cell });
    }

    /// The table of a node's records and its column for `content`, if the flow uses that.
    fn cell(&self, node: NodeId, content: &Content) -> Option<(usize, usize)> {
        let table = self.nodes.get(node)?.table?;
        Some((table, self.plan.tables[table].columns.iter().position(|column| column.content == *content)?))
    }

    fn name_in(&self, node: NodeId, field: &Field) -> String {
        if node == TOP { field.name.clone() } else { format!("{}.{}", self.nodes[node].name, field.name) }
    }
}
