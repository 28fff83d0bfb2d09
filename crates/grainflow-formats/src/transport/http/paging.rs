//! Where the next page is.

use std::fs::File;
use std::io::Seek;
use std::sync::LazyLock;

use grainflow_types::{
    Content, Failure, Field, FieldKind, Layout, Paging, ReadOptions, ReadPlan, Scalar, SourceSpec, StageColumn,
    StageTable, Type,
};
use regex::Regex;
use url::Url;

use super::client::Page;
use crate::infer::paths_in;
use crate::input::{Input, Progress, unreadable};
use crate::names::alike;
use crate::records::{Records, Shape, excerpt};
use crate::transport::retry::Fault;
use crate::tree::Walker;
use crate::{Batch, Cell};

/// The address of the page after this one, perhaps relative to it. `first` is that of the first page.
pub fn next(
    source: &SourceSpec,
    paging: Option<&Paging>,
    first: &Url,
    page: &Page,
    name: &str,
    is_first: bool,
) -> Result<Option<String>, Failure> {
    let linked = page.links.iter().find_map(|header| next_link(header)).map(str::to_owned);
    let in_body = |at: &str| page.body.as_ref().map_or(Ok(None), |file| value_at(source, at, file, name, is_first));
    match paging {
        None if linked.is_some() => Err(Fault::lasting("the answer is only the first page")
            .help("say `paging: link` to read them all")
            .failure(name)),
        None | Some(Paging::Link) => Ok(linked),
        Some(Paging::Next { at }) => in_body(at),
        Some(Paging::Cursor { at, param }) => Ok(in_body(at)?.map(|cursor| with_parameter(first, param, &cursor))),
    }
}

/// Reads the page as a source of one field. Without a value there, it is the last page.
fn value_at(
    source: &SourceSpec,
    at: &str,
    mut file: &File,
    name: &str,
    is_first: bool,
) -> Result<Option<String>, Failure> {
    let field = Field {
        name: "paging".into(),
        at: Some(at.into()),
        optional: true,
        kind: FieldKind::Value(Scalar::of(Type::Text)),
    };
    let options = ReadOptions { encoding: source.options.encoding.clone(), ..ReadOptions::default() };
    let source = SourceSpec { options, layout: Layout { fields: vec![field] }, ..source.clone() };
    let column = StageColumn { name: "paging".into(), ty: Type::Text, content: Content::Field(vec![0]) };
    let table = StageTable { name: "page".into(), node: Vec::new(), columns: vec![column], ..StageTable::default() };
    let plan = ReadPlan { source, tables: vec![table], rejected: None, required: Vec::new() };
    let mut value = None;
    let mut keep_last = |batch: Batch| {
        value = match batch.cells.last() {
            Some(&Cell::Text { start, end }) => batch.text.get(start as usize..end as usize).map(str::to_owned),
            _ => None,
        };
        Ok(())
    };
    let (shape, progress) = (Shape::new(&plan), Progress::default());
    let mut records = Records::new(&shape, &progress, &mut keep_last);
    crate::read_input(from_start(file, name, &plan.source)?, &mut Walker::new(&shape)?, &mut records)?;
    records.finish()?;
    if value.is_none() && is_first {
        refuse_slip(at, &paths_in(&plan.source, from_start(file, name, &plan.source)?)?)
            .map_err(|fault| fault.failure(name))?;
    }
    file.rewind().map_err(|error| unreadable(name, error))?;
    Ok(value.filter(|value| !["", "false"].contains(&value.trim())))
}

fn from_start<'a>(mut file: &'a File, name: &str, source: &SourceSpec) -> Result<Input<'a>, Failure> {
    file.rewind().map_err(|error| unreadable(name, error))?;
    Input { name: name.to_owned(), bytes: Box::new(file) }.unpacked(source.format)
}

/// A last page may lack the path. But if it has one much like it, the flow is wrong, and would load one page only.
fn refuse_slip(at: &str, paths: &[String]) -> Result<(), Fault> {
    let letters = |path: &str| path.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let last = |path: &str| letters(path.rsplit('/').next().unwrap_or(path));
    let is_like = |path: &&String| last(path) == last(at) || strsim::osa_distance(&letters(path), &letters(at)) <= 1;
    match paths.iter().find(is_like) {
        Some(path) if !paths.iter().any(|path| alike(path, at)) => {
            Err(Fault::lasting(format!("`paging` finds no `{at}`, but the page has `{}`", excerpt(path))))
        }
        _ => Ok(()),
    }
}

/// The target of a `Link` header's `rel="next"`.
fn next_link(header: &str) -> Option<&str> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^",<])*)"#).expect("a valid expression"));
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w*-]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^;]*)"#).expect("a valid expression"));
    let is_next = |parameters: &str| {
        PARAMETER.captures_iter(parameters).map(|found| found.extract()).any(|(_, [key, value])| {
            key.eq_ignore_ascii_case("rel") && value.split(['"', '\'', ' ']).any(|rel| rel.eq_ignore_ascii_case("next"))
        })
    };
    let mut links = LINK.captures_iter(header).map(|found| found.extract());
    links.find(|(_, [_, parameters])| is_next(parameters)).map(|(_, [target, _])| target)
}

/// Sets one parameter, and leaves the others as they are spelled.
fn with_parameter(url: &Url, name: &str, value: &str) -> String {
    let is_other = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
    let others: Vec<_> = url.query().unwrap_or_default().split('&').filter(is_other).collect();
    let mut url = url.clone();
    url.set_query(Some(&others.join("&")));
    url.query_pairs_mut().append_pair(name, value);
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_told_from_the_others() {
        for (header, expected) in [
            (r#"</a?p=1,2>; rel="prev", </b>; rel="next", </c>; rel="last""#, Some("/b")),
            (r#"</a>; title="rel=next, <x>"; rel=last, </b>;REL=Next"#, Some("/b")),
            (r#"</b>; rel="last next""#, Some("/b")),
            (r#"</a>; rel="next-archive""#, None),
        ] {
            assert_eq!(next_link(header), expected, "{header}");
        }
    }

    #[test]
    fn a_cursor_replaces_its_parameter_alone() {
        let url = Url::parse("http://localhost/a?q=a%20b&after=0&flag").unwrap();
        assert_eq!(with_parameter(&url, "after", "x&y=+"), "http://localhost/a?q=a%20b&flag&after=x%26y%3D%2B");
    }
}
