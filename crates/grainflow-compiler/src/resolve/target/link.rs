//! `parent`: which of the parent's rows each row of a child belongs to.

use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::Written;
use crate::diagnostic::{Diagnostic, Spanned};
use crate::functions;
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, Op, ParentLink};
use crate::resolve::claims::{Shown, Words};
use crate::resolve::cursor::Cursor;
use crate::resolve::fixes::listed;
use crate::resolve::level::Level;
use crate::resolve::operators::distinct;
use crate::resolve::{Reported, Resolved, Resolver};
use crate::syntax::{self, Name, Target, same_letters};

pub struct Link {
    pub parent: Written,
    pub to: ParentLink,
    /// The child's columns that find the parent's row.
    pub by: Vec<ColumnId>,
    pub parent_record: ColumnId,
}

/// A child's column, and the parent's that it must equal.
pub type Pairs = Vec<(ColumnId, ColumnId)>;

impl Resolver {
    /// Ties a child to its parent. A natural foreign key is put first among `fields`.
    pub(super) fn link(
        &mut self,
        target: &Target,
        name: &Name,
        cursor: &mut Cursor,
        fields: &mut Shown,
    ) -> Resolved<Link> {
        let parent = self.written(name, "parent")?;
        let to = self.foreign_key(target, name, &parent)?;
        let pairs = self.parent_pairs(target, name, &parent, cursor)?;
        let rows = self.rebase(cursor);

        // What the child's rows hold already is not fetched from the parent's.
        let by_identity = pairs.iter().all(|(own, theirs)| own == theirs)
            && pairs.iter().map(|(own, _)| *own).eq(parent.level.identity.iter().copied());
        let wanted: Vec<ColumnId> =
            to.columns.iter().filter(|_| !to.generated).filter_map(|(_, theirs, _)| parent.column(theirs)).collect();
        let copies = self.copies(&distinct(
            pairs.iter().map(|(_, theirs)| *theirs).chain(wanted.iter().copied()).chain([parent.record]).collect(),
        ));
        let copy = |column: ColumnId| copies.iter().find(|(_, old)| *old == column).map_or(column, |(new, _)| *new);
        let parents = self.add(Op::Rename(copies.clone()), &[parent.level.node]);
        let on = self.each(&pairs, |this, (own, theirs)| {
            let place = target.link.as_ref().map_or(name.span, |link| link.span);
            functions::call("=", vec![this.graph.read(*own), this.graph.read(copy(*theirs))])
                .map_err(|error| this.faulty(error, place, &[]))
        })?;
        if !self.always_has_parent(&cursor.level, &parent.level, &pairs, by_identity) {
            self.guard_parent(&cursor.level, parents, &on, &pairs, &parent, by_identity);
        }
        cursor.move_to(self.join(rows, parents, Join::attach(on)));
        let fetched = |this: &Self, column: ColumnId| {
            let alike = |own: &ColumnId| this.graph.column(*own).ty == this.graph.column(column).ty;
            let paired = pairs.iter().find(|(_, theirs)| *theirs == column).map(|(own, _)| *own).filter(alike);
            paired.or((by_identity && this.graph.has(rows, column)).then_some(column)).unwrap_or(copy(column))
        };

        let key: Shown =
            to.columns.iter().zip(&wanted).map(|((name, ..), column)| (name.clone(), fetched(self, *column))).collect();
        for (own, theirs, _) in &to.columns {
            let mapped = fields.iter().position(|(field, _)| same_letters(field, own));
            let Some(mapped) = mapped.map(|index| fields.remove(index)) else { continue };
            let is_key = parent
                .column(theirs)
                .is_some_and(|theirs| pairs.contains(&(mapped.1, theirs)) || self.same_value(mapped.1, theirs));
            if !is_key {
                return Err(self.foreign_key_clash(target, name, own));
            }
        }
        fields.splice(0..0, key);
        let parent_record = fetched(self, parent.record);
        Ok(Link { to, by: pairs.into_iter().map(|(own, _)| own).collect(), parent_record, parent })
    }

    /// The table target of this name, resolved first.
    pub(super) fn written(&mut self, name: &Name, role: &str) -> Resolved<Written> {
        let declared = self.declared_target(name)?;
        let (step, sets) = self.sets(declared, name.span);
        self.reads(step, &[Name { text: format!("targets.{}", name.text), ..name.clone() }], role);
        match sets?.written.clone() {
            Some(written) => Ok(written),
            None => self.refuse(
                Diagnostic::error(Code::TypeMismatch, format!("the target `{}` writes no table", name.text))
                    .label(name.span, "this takes a table target of the outermost flow")
                    .help("read the set that the target reads"),
            ),
        }
    }

    fn foreign_key(&mut self, target: &Target, name: &Name, parent: &Written) -> Resolved<ParentLink> {
        let theirs = &parent.target;
        let inherited = theirs.parent.iter().flat_map(|link| &link.columns).map(|(name, _, ty)| (name, *ty));
        let types: Vec<(&String, Type)> =
            theirs.columns.iter().map(|column| (&column.name, column.ty)).chain(inherited).collect();
        let referenced: Vec<(String, Type)> = match &theirs.id {
            Some(id) => vec![(id.clone(), Type::Integer)],
            None => theirs
                .key
                .iter()
                .filter_map(|key| types.iter().find(|(name, _)| *name == key))
                .map(|(name, ty)| (String::clone(name), *ty))
                .collect(),
        };
        if referenced.is_empty() {
            return self.refuse(
                Diagnostic::error(
                    Code::Syntax,
                    format!("`{}` has neither a `key` nor an `id` for its children to refer to", theirs.name),
                )
                .label(name.span, "a foreign key needs one")
                .label(theirs.span, "the parent")
                .help(format!("give it `key: […]`, or a generated `id: {}_id`", theirs.name)),
            );
        }
        let mut names: Vec<String> = referenced.iter().map(|(name, _)| name.clone()).collect();
        if let Some(given) = &target.parent_as {
            if given.value.len() != names.len() {
                return self.refuse(
                    Diagnostic::error(
                        Code::Syntax,
                        format!("`parent_as` must name each column of the foreign key: {}", listed(&names)),
                    )
                    .label(given.span, format!("this names {}", given.value.len()))
                    .help("list one name for each, in that order"),
                );
            }
            names = given.value.iter().map(|name| name.text.clone()).collect();
        }
        let generated = theirs.id.is_some() || theirs.parent.as_ref().is_some_and(|link| link.generated);
        let columns = names.into_iter().zip(referenced).map(|(own, (theirs, ty))| (own, theirs, ty)).collect();
        Ok(ParentLink { target: parent.index, columns, generated })
    }

    /// How a child's row finds its parent: by `link`, by lying inside it, or by the traced key.
    fn parent_pairs(&mut self, target: &Target, name: &Name, parent: &Written, cursor: &mut Cursor) -> Resolved<Pairs> {
        let key: Option<Vec<ColumnId>> = parent.target.key.iter().map(|name| parent.column(name)).collect();
        let key = key.filter(|key| !key.is_empty());
        if let Some(link) = &target.link {
            return self.linked_pairs(link, key, parent, cursor);
        }
        let identity = &parent.level.identity;
        let same_records = || identity.iter().map(|column| (*column, *column)).collect();
        let encloses = cursor.level.outward().skip(1).any(|outer| outer.identity == *identity && !identity.is_empty());
        if encloses || cursor.level.id == parent.level.id {
            return Ok(same_records());
        }
        let traced = key.as_ref().and_then(|key| {
            key.iter()
                .map(|column| Some((self.trace_to(cursor.node, *column, 0)?, *column)))
                .collect::<Option<Vec<_>>>()
        });
        if let Some(traced) = traced {
            return Ok(traced
                .into_iter()
                .map(|(value, theirs)| (self.define(cursor, "link", value, name.span), theirs))
                .collect());
        }
        if self.graph.columns_of(cursor.node).contains_all(identity) {
            return Ok(same_records());
        }
        Err(self.untraced(name, parent, cursor))
    }

    /// The values that `link` gives, each with its field of the parent's `key`.
    fn linked_pairs(
        &mut self,
        link: &Spanned<Vec<syntax::Expr>>,
        key: Option<Vec<ColumnId>>,
        parent: &Written,
        cursor: &mut Cursor,
    ) -> Resolved<Pairs> {
        let Some(key) = key.filter(|key| key.len() == link.value.len()) else {
            let wanted = match &parent.target.key[..] {
                [] => "`link` gives the values of the parent's `key`, but it has none".to_owned(),
                names => {
                    format!("`link` must give a value for each of {}, and none may be a generated id", listed(names))
                }
            };
            return self.refuse(
                Diagnostic::error(Code::Syntax, wanted)
                    .label(link.span, format!("this gives {}", link.value.len()))
                    .label(parent.target.span, "the parent")
                    .help("give the parent a `key` of its own fields, and `link` one value for each"),
            );
        };
        cursor.pairing = true;
        let own = self.each(&link.value, |this, value| this.column(cursor, "link", value));
        cursor.pairing = false;
        Ok(own?.into_iter().zip(key).collect())
    }

    fn untraced(&mut self, name: &Name, parent: &Written, cursor: &Cursor) -> Reported {
        let (own, theirs) = (&cursor.level.path, &parent.target);
        let diagnostic = Diagnostic::error(
            Code::MixedSets,
            format!("nothing says which row of `{}` a record of `{own}` belongs to", theirs.name),
        )
        .label(
            name.span,
            format!("`{own}` does not lie inside `{}`, and its key cannot be traced here", parent.level.path),
        )
        .label(theirs.span, "the parent");
        let have =
            theirs.key.iter().all(|name| cursor.level.in_reach().any(|level| level.record.named(name).is_some()));
        self.report(match &theirs.key[..] {
            [] => diagnostic.help("give the parent a `key`, and the child a `link` with its values"),
            names if have => diagnostic
                .fix("give the key's values with `link`", self.add_option(&format!("link: [{}]", names.join(", ")))),
            names => diagnostic.help(format!("give the values of {} with `link: […]`", listed(names))),
        })
    }

    fn guard_parent(
        &mut self,
        child: &Arc<Level>,
        parents: NodeId,
        on: &[Expr],
        pairs: &Pairs,
        parent: &Written,
        by_identity: bool,
    ) {
        let orphans = self.join(child.node, parents, Join::new(JoinKind::Anti, on.to_vec()));
        let key: Shown = parent
            .columns
            .iter()
            .filter(|(name, column)| parent.target.key.contains(name) && self.graph.has(child.node, *column))
            .cloned()
            .collect();
        let shown = match by_identity {
            true if key.is_empty() => child.parent.as_ref().map(|outer| self.whereabouts(outer)).unwrap_or_default(),
            true => key,
            false => self.shown(child, &pairs.iter().map(|(own, _)| *own).collect::<Vec<_>>()),
        };
        let (own, theirs) = (self.step_name(), &parent.target.name);
        let words = Words {
            code: Code::NoMatch,
            claim: format!("every row of `{own}` has its parent in `{theirs}`"),
            message: format!("a row of `{own}` has a parent that `{theirs}` does not write"),
            help: if by_identity {
                format!("read the children through the steps that `{theirs}` reads (`{}`)", parent.level.path)
            } else {
                "add the missing parents, or filter those records out first".to_owned()
            },
        };
        self.guard_values(orphans, &shown, words);
    }

    fn foreign_key_clash(&mut self, target: &Target, parent: &Name, column: &str) -> Reported {
        let diagnostic = Diagnostic::error(
            Code::NameCollision,
            format!("`{column}` is both a field of `{}` and its foreign key to `{}`", self.step_name(), parent.text),
        )
        .label(parent.span, format!("this adds a column `{column}`, which holds another value"));
        let renamed = self
            .written(parent, "field")
            .ok()
            .and_then(|written| self.foreign_key(target, parent, &written).ok())
            .filter(|_| target.parent_as.is_none());
        let names = renamed.map(|link| {
            link.columns
                .into_iter()
                .map(|(own, ..)| if own == column { format!("{}_{own}", parent.text) } else { own })
                .collect::<Vec<_>>()
        });
        let edits = names.map(|names| self.add_option(&format!("parent_as: [{}]", names.join(", "))));
        self.report(diagnostic.fix("name the foreign key otherwise, with `parent_as`", edits.unwrap_or_default()))
    }
}

impl Written {
    fn column(&self, name: &str) -> Option<ColumnId> {
        self.columns.iter().find(|(known, _)| known == name).map(|(_, column)| *column)
    }
}
