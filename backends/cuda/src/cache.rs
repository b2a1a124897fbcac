//! Compiled kernels on disk, shared by all of a user's processes without a lock.
//!
//! An entry is the length of its key, the key, the image's checksum and the image. The whole key is compared, so the
//! file's name needs no strong hash, which would be slow in a debug build. An entry appears by a rename, and whatever
//! is wrong with one makes it a miss. No failure of the file system is an error.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use granum_core::Result;

use crate::settings;

/// Ends the name of each entry, also while it is written. No other file in the folder is ever touched.
const SUFFIX: &str = ".granum-kernel";
const DEFAULT_MIB: u64 = 512;

/// A folder of compiled kernels.
pub struct Cache {
    folder: PathBuf,
    /// The most bytes of entries.
    limit: u64,
    /// The bytes that this process may write before it measures the folder again.
    allowance: AtomicU64,
}

impl Cache {
    /// The cache that the environment asks for, unless it is turned off or the user has no cache folder.
    pub fn from_env() -> Result<Option<Self>> {
        let limit = settings::mebibytes("GRANUM_CACHE_SIZE", DEFAULT_MIB)?;
        let folder = settings::path("GRANUM_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("granum")));
        Ok(folder.filter(|_| limit > 0).map(|folder| Self::new(&folder, limit)))
    }

    /// A cache of at most `limit` bytes. The folder is made when the first entry is written.
    pub fn new(folder: &Path, limit: u64) -> Self {
        // The program may change its working directory.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self { folder, limit, allowance: AtomicU64::new(0) }
    }

    /// The image for `key`, which holds all that affects it. On a miss it comes from `make`.
    pub fn get(&self, key: &[u8], make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let path = self.folder.join(format!("{:08x}-{:x}{SUFFIX}", crc32fast::hash(key), key.len()));
        let head = [&key.len().to_le_bytes(), key].concat();
        if let Some(image) = self.read(&path, &head) {
            return Ok(image);
        }
        let image = make()?;
        let _ = self.write(&path, &[&head[..], &checksum(&image), &image].concat());
        Ok(image)
    }

    fn read(&self, path: &Path, head: &[u8]) -> Option<Vec<u8>> {
        let (mut file, mut entry) = (File::open(path).ok()?, Vec::new());
        file.metadata().ok().filter(|metadata| is_private(metadata) && metadata.len() <= self.limit)?;
        file.read_to_end(&mut entry).ok()?;
        let (sum, image) = entry.strip_prefix(head)?.split_first_chunk()?;
        // The time of the last use decides what is evicted.
        let _ = file.set_modified(SystemTime::now());
        (*sum == checksum(image)).then(|| image.to_vec())
    }

    fn write(&self, path: &Path, entry: &[u8]) -> io::Result<()> {
        let size = entry.len() as u64;
        if size > self.limit {
            return Ok(());
        }
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        if self.allowance.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(size)).is_err() {
            // Measuring a full folder takes as long as a compilation, so room is made for several entries.
            let allowance = (self.limit / 64).max(size);
            self.evict(self.limit - allowance)?;
            self.allowance.store(allowance - size, Ordering::Relaxed);
        }
        // Only its owner can read a temporary file. One that a killed process leaves is evicted like any entry.
        let mut file = tempfile::Builder::new().prefix("partial-").suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(entry)?;
        file.persist(path)?;
        Ok(())
    }

    /// Removes all but the most recently used `kept` bytes.
    fn evict(&self, kept: u64) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            entry.file_name().to_str().filter(|name| name.ends_with(SUFFIX))?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries = Vec::from_iter(fs::read_dir(&self.folder)?.flatten().filter_map(describe));
        entries.sort_unstable();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > kept {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn checksum(image: &[u8]) -> [u8; 4] {
    crc32fast::hash(image).to_le_bytes()
}

/// Whether only this user can have written a file. Its code will run with the user's data.
#[cfg(unix)]
fn is_private(metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: the call has no conditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// A file has the access rights of its folder, and the default folder is in the user's profile.
#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}
