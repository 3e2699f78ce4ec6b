//! Building C.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wit_bindgen_core::Files;

use crate::tools::{self, Package};
use crate::{bundle, cache, module, sections, sources};

/// Clang, a linker and the WASI libc, in one package that needs no root.
const ZIG: Package = Package { name: "ziglang", version: "0.17.1" };
const OTHER_COMPILERS: &str =
    "set WASI_SDK_PATH to a wasi-sdk, or CARREL_CC to a clang that has a WASI sysroot";

/// Always runs the compiler, since only that knows which headers the source includes.
pub(crate) fn component(source: &Path) -> Result<PathBuf> {
    let compiler = Compiler::find()?;
    let sdk = compiled_sdk(&compiler)?;
    let folder = if source.is_dir() { source } else { sources::folder_of(source) };
    let files = if source.is_dir() {
        files(source)?
    } else {
        vec![source.file_name().unwrap_or_default().into()]
    };
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("extension.wasm");

    let mut link = compiler.command();
    link.current_dir(folder).args(["-g", "-Wall", "-mexec-model=reactor"]);
    link.arg("-Wl,-z,stack-size=1048576");
    // With the stack below the data, running out of it traps and overwrites nothing. Zig always
    // puts it there.
    if let Compiler::Clang(_) = compiler {
        link.arg("-Wl,--stack-first");
    }
    link.arg("-I").arg(sdk.join("include")).args(["-I", ".", "-I", "include"]);
    link.args(files.iter().map(|file| Path::new(".").join(file)));
    let objects = sources::walk(&sdk, &|path| sources::has_extension(path, "o"))?;
    link.args(objects.iter().map(|object| sdk.join(object))).arg("-o").arg(&output);
    eprint!("{}", tools::run(&mut link, OTHER_COMPILERS)?.stderr);

    let mut component = module::wrap(&sources::read(&output)?)?;
    if source.is_dir() {
        sections::add_project_files(&mut component, source)?;
    }
    cache::component(&cache::key([&component]), || Ok(component))
}

/// The `.c` files at the top of a project, and anywhere under its `src`.
pub(crate) fn files(project: &Path) -> Result<Vec<PathBuf>> {
    let wanted = |path: &Path| {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_source = sources::has_extension(path, "c") && path.is_file();
        !hidden && (is_source || path.is_dir() && path.starts_with(project.join("src")))
    };
    sources::walk_within(project, project, &wanted)
}

/// Writes the SDK's source, and the bindings for the WIT.
pub(crate) fn write_sdk(folder: &Path) -> Result<()> {
    bundle::write("c", folder)?;
    let mut options = wit_bindgen_c::Opts { no_object_file: true, ..Default::default() };
    options.async_.push("-all");
    let (mut resolve, world) = module::world()?;
    let mut generated = Files::default();
    options.build().generate(&mut resolve, world, &mut generated)?;
    for (name, content) in generated.iter() {
        let place = if name.ends_with(".h") { "include" } else { "src" };
        bundle::write_if_changed(&folder.join(place).join(name), content)?;
    }
    Ok(())
}

/// Gives a folder with the SDK's headers and object files.
fn compiled_sdk(compiler: &Compiler) -> Result<PathBuf> {
    let version = tools::run(compiler.command().arg("--version"), OTHER_COMPILERS)?.stdout;
    let carrel = env!("CARGO_PKG_VERSION").to_owned();
    let key = cache::key([bundle::digest("c"), bundle::digest("wit"), version, carrel]);
    let folder = cache::folder("sdk")?.join(format!("c-{key}"));
    cache::folder_once(&folder, |staging| {
        eprintln!("Compiling the C SDK and library (once)");
        write_sdk(staging)?;
        for file in files(staging)? {
            let object = file.with_extension("o");
            let mut compile = compiler.command();
            compile.current_dir(staging).args(["-g0", "-Iinclude", "-c"]).arg(&file).arg("-o");
            compile.arg(object.file_name().unwrap_or_default());
            tools::run(&mut compile, OTHER_COMPILERS)?;
        }
        Ok(())
    })?;
    Ok(folder)
}

enum Compiler {
    Clang(PathBuf),
    Zig { program: PathBuf, cache: PathBuf },
}

impl Compiler {
    fn find() -> Result<Compiler> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let wasi_sdk = || Some(variable("WASI_SDK_PATH")?.join("bin/clang"));
        if let Some(clang) = variable("CARREL_CC").or_else(wasi_sdk) {
            // It runs in other folders. A bare name is left to be found on the PATH.
            let is_path = clang.components().count() > 1;
            return Ok(Compiler::Clang(if is_path { std::path::absolute(clang)? } else { clang }));
        }
        let package =
            ZIG.installed().with_context(|| format!("no C compiler ({OTHER_COMPILERS})"))?;
        let cache = cache::folder(&format!("tools/{}-{}.cache", ZIG.name, ZIG.version))?;
        Ok(Compiler::Zig { program: package.join("ziglang/zig"), cache })
    }

    fn command(&self) -> Command {
        let (Compiler::Clang(program) | Compiler::Zig { program, .. }) = self;
        let mut command = Command::new(program);
        match self {
            Compiler::Clang(_) => command.arg("--target=wasm32-wasip1"),
            Compiler::Zig { cache, .. } => command
                .args(["cc", "--target=wasm32-wasi"])
                .envs([("ZIG_GLOBAL_CACHE_DIR", cache), ("ZIG_LOCAL_CACHE_DIR", cache)]),
        };
        // Zig takes optimisation to mean that assertions are not wanted.
        command.args(["-O2", "-UNDEBUG"]);
        command
    }
}
