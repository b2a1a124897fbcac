//! The environment variables of this backend. Letter case and surrounding spaces do not matter in their words.

use std::path::PathBuf;

use granum_core::{Error, ErrorKind, Result};

/// A path, unless the variable is unset or blank.
pub(crate) fn path(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable)?;
    Some(value.to_str().map_or_else(|| PathBuf::from(&value), |text| text.trim().into()))
        .filter(|path| !path.as_os_str().is_empty())
}

/// Whether a variable holds one of the `yes` words rather than one of the `no` words or nothing.
pub(crate) fn switch(variable: &str, no: &[&str], yes: &[&str]) -> Result<bool> {
    let Some(value) = path(variable) else { return Ok(false) };
    let among = |words: &[&str]| words.iter().any(|word| value.as_os_str().eq_ignore_ascii_case(word));
    if among(yes) || among(no) {
        return Ok(among(yes));
    }
    Err(Error::new(ErrorKind::Invalid, format_args!("{variable} is {value:?}: set it to {} or {}", no[0], yes[0])))
}

/// A size that a variable gives in MiB, as bytes.
pub(crate) fn mebibytes(variable: &str, default: u64) -> Result<u64> {
    let value = path(variable).unwrap_or_else(|| default.to_string().into());
    let size = value.to_str().and_then(|text| text.parse::<u64>().ok()).ok_or_else(|| {
        Error::new(
            ErrorKind::Invalid,
            format_args!("{variable} is {value:?}: set it to a number of MiB, such as {default}"),
        )
    })?;
    Ok(size.saturating_mul(1 << 20))
}
