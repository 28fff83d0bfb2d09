//! Writing a file beside its place, and moving it in.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use grainflow_types::{Code, ExportSpec, Failure};
use tempfile::TempPath;

const BUFFER_BYTES: usize = 128 * 1024;

/// A file that is being written.
pub struct Output {
    bytes: BufWriter<Bytes>,
    written: Written,
}

enum Bytes {
    Plain(File),
    Packed(Box<GzEncoder<File>>),
}

/// A complete file that waits for the commit. Dropping it removes the file.
pub struct Written {
    // Dropped first, so that the folders are empty by their turn.
    temporary: TempPath,
    _folders: NewFolders,
    /// As the flow gives it.
    path: PathBuf,
    /// Past any symbolic link.
    place: PathBuf,
    replace: bool,
}

/// The folders that were made for a file, innermost first. Those that stay empty are removed again.
struct NewFolders(Vec<PathBuf>);

impl Output {
    pub fn create(spec: &ExportSpec) -> Result<Self, Failure> {
        let path = &spec.path;
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(unwritable(path, &io::Error::other("it is not an ordinary file")));
        }
        if path.symlink_metadata().is_ok() && !spec.replace {
            return Err(Failure::new(Code::TargetNotEmpty, format!("{} exists already", path.display()))
                .at(format!("target `{}`", spec.name))
                .help("say `mode: replace` to write over it"));
        }
        let (file, written) = Written::start(spec, existing).map_err(|error| unwritable(path, &error))?;
        let bytes = match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            true => Bytes::Packed(Box::new(GzEncoder::new(file, Compression::default()))),
            false => Bytes::Plain(file),
        };
        Ok(Output { bytes: BufWriter::with_capacity(BUFFER_BYTES, bytes), written })
    }

    /// Makes the file durable.
    pub fn finish(self) -> Result<Written, Failure> {
        let file = self.bytes.into_inner().map_err(io::IntoInnerError::into_error).and_then(|bytes| match bytes {
            Bytes::Plain(file) => Ok(file),
            Bytes::Packed(encoder) => encoder.finish(),
        });
        file.and_then(|file| file.sync_all()).map_err(|error| unwritable(&self.written.path, &error))?;
        Ok(self.written)
    }

    pub fn unwritable(&self, error: &io::Error) -> Failure {
        unwritable(&self.written.path, error)
    }
}

impl Written {
    /// The file gets the permissions of the one that it replaces, or else those of any new file.
    fn start(spec: &ExportSpec, existing: Option<fs::Metadata>) -> io::Result<(File, Written)> {
        let place = spec.path.canonicalize().or_else(|_| std::path::absolute(&spec.path))?;
        let folder = place.parent().unwrap_or(&place);
        let folders = NewFolders(folder.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect());
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".grainflow-").suffix(".part");
        let (file, temporary) = match existing {
            Some(existing) => {
                let private = builder.tempfile_in(folder)?;
                private.as_file().set_permissions(existing.permissions())?;
                private.into_parts()
            }
            None => builder.make_in(folder, |path| File::create_new(path))?.into_parts(),
        };
        Ok((file, Written { temporary, _folders: folders, path: spec.path.clone(), place, replace: spec.replace }))
    }

    /// Moves the file into place. On failure it stays where it lies, and the message says where.
    pub fn publish(self) -> Result<PathBuf, Failure> {
        let moved = if self.replace {
            self.temporary.persist(&self.place)
        } else {
            self.temporary.persist_noclobber(&self.place)
        };
        if let Err(mut failed) = moved {
            failed.path.disable_cleanup(true);
            let (from, to) = (failed.path.display(), self.path.display());
            return Err(Failure::new(Code::Io, format!("cannot move the finished file to {to}: {}", failed.error))
                .help(format!("it lies at {from}; move it by hand")));
        }
        // The file is in place either way, and not every system can sync a folder.
        let _unsupported = self.place.parent().map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
        Ok(self.path)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        let _in_use = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    /// Only `finish` needs the bytes on disk.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Bytes::Plain(file) => file.write(bytes),
            Bytes::Packed(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(Code::Io, format!("cannot write {}: {error}", path.display()))
}
