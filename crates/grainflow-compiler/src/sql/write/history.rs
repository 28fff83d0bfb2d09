//! `history`: a change closes the current row and opens another.

use grainflow_types::{Code, Type};
use sea_query::{Expr, ExprTrait, Query};

use super::build::{RUN, column};
use super::fit::is_moment;
use super::job::{Job, Source, Worded, guard, plain};
use super::table::Column;
use crate::script::{Site, Sql};
use crate::sql::expr::Place;

impl Job<'_, '_> {
    pub fn keep_history(&mut self, source: &Source, last_id: Option<Expr>) {
        let (table, sql) = (self.table, self.sql);
        let Some([valid_from, valid_to, is_current]) = &table.validity else { return };
        let effective = self.effective(valid_from);
        let opened = vec![(valid_from, effective.clone()), (valid_to, Expr::null()), (is_current, Expr::val(true))];
        if table.is_missing() {
            return self.insert(source, None, opened, last_id);
        }
        self.require_forward(valid_from, effective.clone());
        let is_overwritten = |column: &&Column| table.target.overwrite.iter().any(|name| column.is(name));
        let tracked = table.values().filter(|column| !is_overwritten(column));
        let changes = self.changes(source, sql.any(self.is_new().into_iter().chain(self.differs(tracked))));
        let (is_new, opens) = (column(RUN, &table.extras.is_new), column(RUN, &table.extras.opens));
        let before = self.count_if_rows_can_vanish();
        let overwritten = table.values().filter(is_overwritten).map(|column| (column, column.run())).collect();
        self.update("overwrite in the current rows", &changes, sql.not(opens.clone()), overwritten);
        let closes = sql.fill("{0} AND NOT {1}", [opens.clone(), is_new]);
        self.update(
            "close the rows that changed",
            &changes,
            closes,
            vec![(valid_to, effective), (is_current, Expr::val(false))],
        );
        self.insert(&changes, Some(opens.clone()), opened, last_id);
        self.require_none_vanished(before, &changes, Some(opens));
    }

    /// The moment of this run's changes, as the column `valid_from` holds it.
    fn effective(&mut self, valid_from: &Column) -> Expr {
        let (target, sql) = (self.table.target, self.sql);
        let site = Site { step: target.name.clone(), field: "effective".to_owned(), span: target.span };
        let place = Place { site: &site, column: &|_| Expr::null() };
        let value = match &target.effective {
            Some(effective) => self.out.renderer.expr(effective, &place),
            None => Expr::current_timestamp(),
        };
        let value = match valid_from.info {
            Some(held) if !sql.is_sqlite() => sql.cast(value, &held.declared),
            Some(held) if valid_from.ty == Type::Date && is_moment(held.ty) => sql.fill("datetime({0})", [value]),
            _ => value,
        };
        let query = Query::select()
            .expr_as(value.clone(), "effective")
            .and_where(sql.fill("{0} IS NULL", [value.clone()]))
            .take();
        let query = Sql { text: sql.text(&query), hazards: self.out.renderer.take_hazards() };
        let guard = guard(Code::BadValue, query, vec![("effective".to_owned(), valid_from.ty)])
            .saying(format!("`effective` of the target `{}` is NULL", target.name))
            .helping("give it the date or time as of which the changes hold");
        self.guard("`effective` must have a value", guard);
        value
    }

    fn require_forward(&mut self, valid_from: &Column, effective: Expr) {
        let (table, sql) = (self.table, self.sql);
        let latest = sql.subquery(table.held_rows([]).expr(sql.fill("max({0})", [valid_from.held()])));
        let moments = Query::select().expr_as(effective, "effective").expr_as(latest, "latest").take();
        let mut query = Query::select();
        query.columns(["effective", "latest"]).from_subquery(moments, "moments");
        query.and_where(Expr::col("effective").lt(Expr::col("latest")));
        let ty = valid_from.info.and_then(|held| held.ty).unwrap_or(valid_from.ty);
        let labels = ["effective", "latest valid_from"].map(|label| (label.to_owned(), ty));
        let guard = guard(Code::Conflict, plain(sql.text(&query)), labels.to_vec())
            .saying(format!("`effective` goes backwards in the history of `{}`", table.name))
            .helping("load the batches in the order of their dates");
        self.guard("time may not go backwards", guard);
    }
}
