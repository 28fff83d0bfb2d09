//! The files that a path or a glob names.

use std::fs::File;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use grainflow_types::{Code, Failure};

use super::{Input, Progress, Visit, unreadable};

pub fn each(folder: &Path, pattern: &str, progress: &Progress, visit: Visit<'_>) -> Result<(), Failure> {
    let paths = find(folder, pattern)?;
    let size = |path: &PathBuf| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
    progress.total.set(paths.iter().map(size).sum());
    for path in paths {
        let name = path.strip_prefix(folder).unwrap_or(&path).display().to_string();
        let file = File::open(&path).map_err(|error| unreadable(&path.display().to_string(), error))?;
        visit(Input { name, bytes: Box::new(file) })?;
    }
    Ok(())
}

fn find(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Failure> {
    let path = folder.join(pattern);
    if !pattern.contains(['*', '?', '[']) || path.exists() {
        return Ok(vec![path]);
    }
    let failure = |message: String| Failure::new(Code::Io, message);
    let folder = folder.strip_prefix(".").unwrap_or(folder);
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options)
        .map_err(|error| failure(format!("`{pattern}` is neither a file nor a glob: {}", error.msg)))?;
    let mut paths = found.collect::<Result<Vec<_>, _>>().map_err(|error| failure(error.to_string()))?;
    paths.retain(|path| !path.is_dir());
    paths.sort();
    if paths.is_empty() {
        return Err(failure(format!("no file matches {}", path.display())).help("paths are relative to the flow file"));
    }
    Ok(paths)
}
