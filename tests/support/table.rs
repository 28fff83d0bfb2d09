//! A query's rows, in a form that is the same for both engines.

use postgres::SimpleQueryMessage;
use postgres::types::Type;
use rusqlite::types::ValueRef;

#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Null,
    /// Without an exponent or trailing zeros. A boolean is 0 or 1.
    Number(String),
    Text(String),
}

impl Table {
    /// Compares with a header line and rows in any order, their cells split at ` | `. `NULL` is
    /// null, and a cell in double quotes is a JSON string that must come back as text.
    pub fn compare(&self, expected: &str) -> Result<(), String> {
        let mut lines = expected.trim().lines().map(|line| line.split(" | ").map(str::trim).collect::<Vec<_>>());
        let header = lines.next().unwrap_or_default();
        let places: Option<Vec<_>> = header.iter().map(|name| self.columns.iter().position(|c| c == name)).collect();
        let Some(places) = places.filter(|places| places.len() == self.columns.len()) else {
            return Err(format!("the columns are {:?}, not {header:?}", self.columns));
        };
        let mut unexpected: Vec<_> = self.rows.iter().collect();
        let mut missing = Vec::new();
        for cells in lines {
            assert_eq!(cells.len(), places.len(), "{cells:?} does not fit its header");
            let is_it = |row: &&Vec<Cell>| cells.iter().zip(&places).all(|(cell, &place)| row[place].is(cell));
            match unexpected.iter().position(is_it) {
                Some(found) => drop(unexpected.remove(found)),
                None => missing.push(cells.join(" | ")),
            }
        }
        if missing.is_empty() && unexpected.is_empty() {
            return Ok(());
        }
        let unexpected: Vec<_> = unexpected.iter().map(|row| line(places.iter().map(|&place| &row[place]))).collect();
        Err(format!("missing {missing:#?}, unexpected {unexpected:#?}"))
    }

    pub fn lines(&self) -> Vec<String> {
        self.rows.iter().map(|row| line(row.iter())).collect()
    }

    pub(super) fn from_sqlite(connection: &rusqlite::Connection, sql: &str) -> rusqlite::Result<Table> {
        let mut statement = connection.prepare(sql)?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let mut rows = Vec::new();
        let mut found = statement.query([])?;
        while let Some(row) = found.next()? {
            rows.push((0..columns.len()).map(|place| row.get_ref_unwrap(place)).map(Cell::from_sqlite).collect());
        }
        Ok(Table { columns, rows })
    }

    pub(super) fn from_postgres(client: &mut postgres::Client, sql: &str) -> Result<Table, postgres::Error> {
        let statement = client.prepare(sql)?;
        let columns = statement.columns();
        let mut rows = Vec::new();
        for message in client.simple_query(sql)? {
            if let SimpleQueryMessage::Row(row) = message {
                let cells = columns.iter().enumerate();
                rows.push(cells.map(|(place, column)| Cell::from_postgres(row.get(place), column.type_())).collect());
            }
        }
        Ok(Table { columns: columns.iter().map(|column| column.name().to_owned()).collect(), rows })
    }
}

impl Cell {
    fn is(&self, expected: &str) -> bool {
        match self {
            Cell::Null => expected == "NULL",
            Cell::Number(number) if expected == "true" => number == "1",
            Cell::Number(number) if expected == "false" => number == "0",
            Cell::Number(_) => Cell::number(expected) == *self,
            Cell::Text(text) if expected.starts_with('"') => serde_json::from_str::<String>(expected).unwrap() == *text,
            Cell::Text(text) => expected != "NULL" && text == expected,
        }
    }

    fn number(text: &str) -> Cell {
        let plain = match text.parse::<f64>() {
            Ok(number) if text.contains('e') => number.to_string(),
            _ if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            _ => text.to_owned(),
        };
        Cell::Number(if plain == "-0" { "0".to_owned() } else { plain })
    }

    fn from_sqlite(value: ValueRef) -> Cell {
        match value {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Number(number.to_string()),
            ValueRef::Real(number) => Cell::number(&number.to_string()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        }
    }

    fn from_postgres(text: Option<&str>, ty: &Type) -> Cell {
        let Some(text) = text else { return Cell::Null };
        match *ty {
            Type::BOOL => Cell::Number(u8::from(text == "t").to_string()),
            Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC | Type::FLOAT4 | Type::FLOAT8 => Cell::number(text),
            Type::TIMESTAMPTZ => Cell::Text(text.trim_end_matches("+00").to_owned()),
            _ => Cell::Text(text.to_owned()),
        }
    }
}

fn line<'a>(cells: impl Iterator<Item = &'a Cell>) -> String {
    let spell = |cell: &'a Cell| match cell {
        Cell::Null => "NULL",
        Cell::Number(text) | Cell::Text(text) => text.as_str(),
    };
    cells.map(spell).collect::<Vec<_>>().join(" | ")
}
