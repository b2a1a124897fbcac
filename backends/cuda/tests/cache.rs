//! The disk cache: alone, under a compiler, and under a GPU. Every test has a folder of its own.

extern crate granum_core as granum;

mod libraries;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use granum::prelude::*;
use granum::{Error, ErrorKind, Result, View};
use granum_conformance::{child, is_skipped, trial};
use granum_cuda::Cuda;
use granum_cuda::offline::{Cache, Checks, Compiler, Nvrtc, Recording, Target};
use libraries::libraries;

const ROOMY: u64 = 1 << 30;

fn main() -> Result<()> {
    if let Some(role) = child::role() {
        return play(&role);
    }
    let (no_nvrtc, no_gpu) = (is_skipped("nvrtc", nvrtc()), is_skipped("cuda", Cuda::new(0)));
    macro_rules! trials {
        ($($name:ident unless $skipped:expr),* $(,)?) => {
            vec![$(trial("cache", stringify!($name), $skipped, || $name(tempfile::tempdir().unwrap().path()))),*]
        };
    }
    granum_conformance::main(trials![
        a_damaged_entry_is_a_miss_and_is_replaced unless false,
        the_entry_of_another_key_is_a_miss unless false,
        a_failure_is_not_kept unless false,
        entries_are_private unless !cfg!(unix),
        an_unusable_folder_costs_only_time unless false,
        a_full_disk_costs_only_time unless !cfg!(unix),
        the_least_recently_used_entries_go_and_other_files_stay unless false,
        the_settings_choose_folder_and_size unless false,
        processes_fill_one_cache_while_some_are_killed unless false,
        all_that_affects_an_image_is_in_its_key unless no_nvrtc,
        compilers_fill_one_cache_while_some_are_killed unless no_nvrtc,
        gpu_programs_fill_one_cache_while_some_are_killed unless no_gpu,
        threads_compile_each_kernel_once unless no_gpu,
    ])
}

fn nvrtc() -> Result<Nvrtc> {
    Ok(libraries()?.swap_remove(0))
}

/// What a child does. It prints a line after each step, and at last how many of them missed the cache.
fn play(role: &str) -> Result<()> {
    let mut misses = 0;
    match role {
        "images" | "full" => {
            #[cfg(unix)]
            if role == "full" {
                // SAFETY: the calls only make writes beyond 100 bytes fail, as they do on a full disk.
                unsafe {
                    libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                    assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, rlim_max: 100 }), 0);
                }
            }
            let Some(cache) = Cache::from_env()? else { return Ok(()) };
            for key in 0..IMAGES {
                misses += usize::from(!hits(&cache, key, 1 << 18));
                println!();
            }
        }
        "cubins" => {
            let compiler = Compiler::new(nvrtc()?, Target::Cubin(90))?.with_cache(Cache::from_env()?);
            for source in Recording::sources(Checks::Shared, |space| steps(space, || ()).map(drop))? {
                let image = compiler.kernel(&source)?;
                println!("{:08x}", crc32fast::hash(&image));
            }
        }
        _ => {
            let space = Cuda::new(0)?;
            let run = || assert_eq!(steps(&space, || println!()).unwrap().to_vec().unwrap(), [12_345_678; 3]);
            std::thread::scope(|scope| (0..if role == "threads" { 8 } else { 1 }).for_each(|_| drop(scope.spawn(run))));
        }
    }
    println!("{} missed", misses + Nvrtc::compilations());
    Ok(())
}

const IMAGES: u8 = 24;
const STEPS: usize = 8;

/// `STEPS` kernels, each of which appends its digit.
fn steps<S: Space>(space: &S, done: impl Fn()) -> Result<granum::OwnedView<u64, 1, S>> {
    fn step<const DIGIT: u64, S: Space>(space: &S, x: &mut View<u64, 1, S>) -> Result<()> {
        space.parallel_for("step", 0..3, kernel!(|i| x[i] = 10 * x[i] + DIGIT))
    }
    let mut x = View::<u64, 1, S>::zeros(space, "x", [3])?;
    let all: [_; STEPS] = [
        step::<1, S>,
        step::<2, S>,
        step::<3, S>,
        step::<4, S>,
        step::<5, S>,
        step::<6, S>,
        step::<7, S>,
        step::<8, S>,
    ];
    all.iter().try_for_each(|step| step(space, &mut x).map(|()| done()))?;
    Ok(x)
}

/// Whether the cache has the image of `key`. It must give the right one either way.
fn hits(cache: &Cache, key: u8, len: usize) -> bool {
    let (image, mut hit) = (vec![key; len], true);
    let got = cache.get(&[key], || {
        hit = false;
        Ok(image.clone())
    });
    assert!(got == Ok(image), "a wrong image for key {key}");
    hit
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn size(folder: &Path) -> u64 {
    files(folder).iter().map(|file| file.metadata().unwrap().len()).sum()
}

fn settings(folder: &Path) -> [(&str, &str); 2] {
    [("GRANUM_CACHE_DIR", folder.to_str().unwrap()), ("GRANUM_CACHE_SIZE", "")]
}

fn a_damaged_entry_is_a_miss_and_is_replaced(folder: &Path) -> Result<()> {
    let cache = Cache::new(folder, ROOMY);
    assert!(!hits(&cache, 1, 20) && hits(&cache, 1, 20));
    let file = &files(folder)[0];
    let whole = fs::read(file).unwrap();
    let truncated = (0..whole.len()).map(|len| whole[..len].to_vec());
    let flipped = (0..whole.len()).map(|at| [&whole[..at], &[whole[at] ^ 4], &whole[at + 1..]].concat());
    for damaged in truncated.chain(flipped).chain([[&whole[..], &[0]].concat(), vec![0; whole.len()]]) {
        fs::write(file, &damaged).unwrap();
        assert!(!hits(&cache, 1, 20) && hits(&cache, 1, 20), "{damaged:?}");
    }
    Ok(())
}

fn the_entry_of_another_key_is_a_miss(folder: &Path) -> Result<()> {
    let cache = Cache::new(folder, ROOMY);
    assert!(!hits(&cache, 1, 20) && !hits(&cache, 2, 20));
    let [one, other] = &files(folder)[..] else { panic!("two entries") };
    fs::copy(one, other).unwrap();
    assert_ne!(hits(&cache, 1, 20), hits(&cache, 2, 20));
    Ok(())
}

fn a_failure_is_not_kept(folder: &Path) -> Result<()> {
    let (cache, error) = (Cache::new(folder, ROOMY), Error::new(ErrorKind::Backend, "rejected"));
    assert_eq!(cache.get(&[1], || Err(error.clone())), Err(error));
    assert!(!hits(&cache, 1, 20));
    Ok(())
}

fn entries_are_private(folder: &Path) -> Result<()> {
    let folder = folder.join("new");
    let cache = Cache::new(&folder, ROOMY);
    assert!(!hits(&cache, 1, 20));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let (file, mode) = (&files(&folder)[0], |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!((mode(&folder), mode(file)), (0o700, 0o600));
        fs::set_permissions(file, fs::Permissions::from_mode(0o666)).unwrap();
        assert!(!hits(&cache, 1, 20), "anyone could have written that entry");
    }
    Ok(())
}

/// A folder inside a file is one that not even the superuser can write.
fn an_unusable_folder_costs_only_time(folder: &Path) -> Result<()> {
    fs::write(folder.join("file"), "text").unwrap();
    let cache = Cache::new(&folder.join("file/cache"), ROOMY);
    assert!(!hits(&cache, 1, 20) && !hits(&cache, 1, 20));
    Ok(())
}

fn a_full_disk_costs_only_time(folder: &Path) -> Result<()> {
    assert_eq!(child::run("full", &settings(folder)).succeeded().trim(), format!("{IMAGES} missed"));
    assert!(files(folder).is_empty());
    Ok(())
}

fn the_least_recently_used_entries_go_and_other_files_stay(folder: &Path) -> Result<()> {
    const LIMIT: u64 = 5500;
    let (cache, notes) = (Cache::new(folder, LIMIT), folder.join("notes.txt"));
    fs::write(&notes, "").unwrap();
    for key in 0..20 {
        assert!(!hits(&cache, key, 1000) && hits(&cache, 0, 1000) && size(folder) <= LIMIT);
        // Time passes.
        for path in files(folder) {
            let modified = path.metadata().unwrap().modified().unwrap();
            let file = fs::File::options().write(true).open(path).unwrap();
            file.set_modified(modified - Duration::from_secs(60)).unwrap();
        }
    }
    assert!(!hits(&cache, 99, 6000), "an image beyond the limit evicts nothing");
    assert!((16..20).all(|key| hits(&cache, key, 1000)) && !hits(&cache, 15, 1000) && notes.exists());
    Ok(())
}

fn the_settings_choose_folder_and_size(folder: &Path) -> Result<()> {
    let padded = format!(" {} ", folder.display());
    let run = |size| child::run("images", &[("GRANUM_CACHE_DIR", &padded), ("GRANUM_CACHE_SIZE", size)]);
    run("0").succeeded();
    assert_eq!(size(folder), 0);
    run(" 1 ").succeeded();
    assert!((1 << 19..=1 << 20).contains(&size(folder)));
    for size in ["-1", "1 GiB", "0.5"] {
        run(size).refused(&["GRANUM_CACHE_SIZE", size, "MiB"]);
    }
    if cfg!(target_os = "linux") {
        let [(_, home), size] = settings(folder);
        child::run("images", &[("GRANUM_CACHE_DIR", ""), size, ("XDG_CACHE_HOME", home)]).succeeded();
        assert_eq!(files(&folder.join("granum")).len(), IMAGES.into());
    }
    Ok(())
}

/// Starts 8 processes and kills 3, each after a step more than the last. The others agree, and leave a full cache.
fn race(folder: &Path, role: &str) -> Result<()> {
    let start = |_| child::command(role, &settings(folder)).stdout(Stdio::piped()).spawn().unwrap();
    let mut children = Vec::from_iter((0..8).map(start));
    for (steps, mut victim) in children.drain(..3).enumerate() {
        BufReader::new(victim.stdout.as_mut().unwrap()).lines().nth(steps).expect("a step").unwrap();
        victim.kill().and_then(|()| victim.wait()).unwrap();
    }
    let outputs = Vec::from_iter(children.into_iter().map(|child| child.wait_with_output().unwrap()));
    let later = child::run(role, &settings(folder));
    let steps = later.succeeded().strip_suffix("\n0 missed\n").expect("a full cache");
    for output in outputs {
        assert!(output.status.success() && output.stdout.starts_with(steps.as_bytes()), "{output:?}");
    }
    Ok(())
}

fn processes_fill_one_cache_while_some_are_killed(folder: &Path) -> Result<()> {
    race(folder, "images")
}

fn compilers_fill_one_cache_while_some_are_killed(folder: &Path) -> Result<()> {
    race(folder, "cubins")
}

fn gpu_programs_fill_one_cache_while_some_are_killed(folder: &Path) -> Result<()> {
    race(folder, "gpu")
}

fn threads_compile_each_kernel_once(folder: &Path) -> Result<()> {
    let ended = child::run("threads", &[settings(folder)[0], ("GRANUM_CACHE_SIZE", "0")]);
    assert_eq!(ended.succeeded().trim(), format!("{STEPS} missed"));
    Ok(())
}

fn all_that_affects_an_image_is_in_its_key(folder: &Path) -> Result<()> {
    let text = |value| format!("extern \"C\" __global__ void k(float* x) {{ *x = *x * *x + {value}; }}");
    let variants = [
        (Target::Cubin(90), false, text(1), "--fmad=false"),
        (Target::Cubin(80), false, text(1), "--fmad=false"),
        (Target::Ptx(90), false, text(1), "--fmad=false"),
        (Target::Cubin(90), true, text(1), "--fmad=false"),
        (Target::Cubin(90), false, text(2), "--fmad=false"),
        (Target::Cubin(90), false, text(1), "--fmad=true"),
    ];
    for _ in 0..2 {
        let compile = |nvrtc, (target, debug, text, option): &(_, _, String, &str)| {
            let compiler = Compiler::new(nvrtc, *target)?.with_debug(*debug);
            compiler.with_cache(Some(Cache::new(folder, ROOMY))).text("k", text, &[option]).map(drop)
        };
        variants.iter().try_for_each(|variant| compile(nvrtc()?, variant))?;
        libraries()?.into_iter().try_for_each(|nvrtc| compile(nvrtc, &variants[0]))?;
        assert_eq!(files(folder).len(), variants.len() + libraries()?.len() - 1);
    }
    Ok(())
}
