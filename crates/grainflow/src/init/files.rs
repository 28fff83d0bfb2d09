//! A source for each file, sheet or record type.

use std::path::{Component, Path, PathBuf};

use grainflow_formats::Inferred;
use grainflow_types::{Code, Failure, Format, Framing, Match, ReadOptions};

use super::names::{MAX_BYTES, clean_table};
use super::yaml::{Block, inline, list};
use super::{Draft, Init, layout, targets};
use crate::world;

const COPYBOOK_EXTENSIONS: [&str; 6] = ["cpy", "cob", "cbl", "copy", "cobol", "cpb"];

pub fn add(init: &Init, folder: &Path, draft: &mut Draft) -> Result<(), Failure> {
    let is_copybook = |path: &&PathBuf| {
        let extension = path.extension().unwrap_or_default();
        init.copybook.is_none() && COPYBOOK_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    let (mut copybooks, files): (Vec<_>, Vec<_>) = init.files.iter().partition(is_copybook);
    copybooks.extend(&init.copybook);
    let mut unused = copybooks.clone();
    for &file in &files {
        let by_extension = Format::of_path(&file.to_string_lossy());
        let is_only_choice =
            copybooks.len() == 1 && (by_extension.is_none() || files.len() == 1 || init.copybook.is_some());
        let copybook = copybooks.iter().copied().find(|copybook| is_only_choice || stem(copybook) == stem(file));
        unused.retain(|other| Some(*other) != copybook);
        let format = copybook
            .map(|_| Format::Cobol)
            .or(init.format)
            .or(by_extension)
            .filter(|format| *format != Format::Cobol || copybook.is_some());
        let format = format.ok_or_else(|| {
            Failure::new(Code::BadShape, format!("the name of {} does not say how to read it", file.display()))
                .help("give `--format`; for COBOL data, name its copybook too, or give the two the same name")
        })?;
        add_file(init, Some(file), format, copybook, folder, draft)?;
    }
    unused.into_iter().try_for_each(|copybook| add_file(init, None, Format::Cobol, Some(copybook), folder, draft))
}

fn add_file(
    init: &Init,
    file: Option<&Path>,
    format: Format,
    copybook: Option<&PathBuf>,
    folder: &Path,
    draft: &mut Draft,
) -> Result<(), Failure> {
    let options = ReadOptions {
        encoding: init.encoding.clone().filter(|_| format != Format::Excel),
        copybook: copybook.map(|path| world::read_text(path)).transpose()?,
        ..ReadOptions::default()
    };
    let path = file.map(Path::to_owned).or(copybook.map(|path| path.with_extension("dat"))).unwrap_or_default();
    for mut inferred in grainflow_formats::infer(file, format, options)? {
        let name = clean_table(inferred.part.as_deref().unwrap_or(&stem(&path)));
        let name = draft.sets.claim(&name, MAX_BYTES);
        let mut source = Block::default();
        inferred.notes.iter().for_each(|note| _ = source.comment(note));
        source.pair("file", &relative(&path, folder)?.replace("${", "$${"));
        if file.is_none() {
            source.remark("name the data file here");
        }
        if Format::of_path(&path.to_string_lossy()) != Some(inferred.format) {
            source.pair("format", &format!("{:?}", inferred.format).to_lowercase());
        }
        if let Some(copybook) = copybook {
            source.pair("copybook", &relative(copybook, folder)?);
        }
        write_options(&inferred, &mut source);
        if copybook.is_none() {
            layout::rename(&mut inferred.fields);
            layout::offer_keys(&inferred.fields, &mut source);
            source.nest("fields", layout::write(&inferred.fields));
        }
        draft.sources.nest(&name, source);
        targets::add(&name, &inferred, draft);
    }
    Ok(())
}

fn write_options(Inferred { options, .. }: &Inferred, source: &mut Block) {
    let framing = match options.framing {
        Framing::Fixed => None,
        Framing::Rdw => Some("rdw"),
        Framing::RdwLittle => Some("rdw-little"),
        Framing::None => Some("none"),
    };
    let texts = [
        ("encoding", options.encoding.clone()),
        ("framing", framing.map(String::from)),
        ("sheet", options.sheet.clone()),
        ("root", options.root.clone()),
        ("delimiter", options.delimiter.map(|byte| char::from(byte).into())),
        ("decimal_mark", options.decimal_mark.map(String::from)),
        ("thousands", options.thousands.map(String::from)),
    ];
    let as_yaml = [
        ("header", options.headerless.then(|| "false".to_owned())),
        ("skip", (options.skip > 0).then(|| options.skip.to_string())),
        ("nulls", (!options.nulls.is_empty()).then(|| list(options.nulls.iter().map(String::as_str)))),
        ("match", options.matches.as_ref().map(matching)),
        ("ignore", options.ignore.first().map(|ignored| format!("[{}]", matching(ignored)))),
    ];
    for (key, text) in texts {
        text.inspect(|text| _ = source.pair(key, text));
    }
    for (key, yaml) in as_yaml {
        yaml.inspect(|yaml| _ = source.line(format!("{key}: {yaml}")));
    }
}

fn matching(matches: &Match) -> String {
    match matches {
        Match::Line(regex) => inline(regex),
        Match::Places(places) => {
            let pairs: Vec<_> = places.iter().map(|(at, regex)| format!("{}: {}", inline(at), inline(regex))).collect();
            format!("{{ {} }}", pairs.join(", "))
        }
    }
}

/// The file's name without its extension, or its `.gz`.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The way from a folder to a file. Where they share only the root, the whole path is the clearer one.
fn relative(file: &Path, folder: &Path) -> Result<String, Failure> {
    // `..` leaves the folder that a link leads to, so links are followed first.
    let real = |folder: &Path| {
        let failure = |error| Failure::new(Code::Io, format!("cannot find the folder {}: {error}", folder.display()));
        Path::new(".").join(folder).canonicalize().map_err(failure)
    };
    let file = real(file.parent().unwrap_or(Path::new("")))?.join(file.file_name().unwrap_or_default());
    let folder = real(folder)?;
    let shared: Vec<_> = file.components().zip(folder.components()).take_while(|(one, other)| one == other).collect();
    let up = folder.components().skip(shared.len()).map(|_| Component::ParentDir);
    let way: PathBuf = match shared.iter().any(|(part, _)| matches!(part, Component::Normal(_))) {
        true => up.chain(file.components().skip(shared.len())).collect(),
        false => file.clone(),
    };
    Ok(way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}
