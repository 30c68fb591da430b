//! Detects files that sops or Ansible Vault has encrypted.

use std::io;
use std::path::Path;

use memchr::memmem;
use serde::Deserialize;

use super::files::{FileKind, is_absent};
use super::interface::Host;
use super::walk::WalkError;
use crate::util::limits::MAX_VAULT_BYTES;
use crate::util::lists::{secrets, sops};

/// The number of bytes at each end of a file that are searched for a marker.
const END_BYTES: usize = 4096;
const ANSIBLE_HEADER: &str = "$ANSIBLE_VAULT;";
const TRIPLE_QUOTE: &str = "\"\"\"";
const SOPS_VALUE_PREFIX: &str = "ENC[AES256_GCM,";
/// A file is parsed only if one of its ends has an encrypted value, an encrypted data key, or a sops setting
/// such as `unencrypted_suffix`.
const SOPS_MARKERS: [&str; 5] =
    [SOPS_VALUE_PREFIX, ",type:str]", "END PGP MESSAGE", "END AGE ENC", "crypted_"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileContent {
    /// The file is missing, has no bytes, or is not a regular file.
    Empty,
    Plaintext,
    Sops,
    Ansible,
}

impl FileContent {
    pub fn is_encrypted(self) -> bool {
        matches!(self, Self::Sops | Self::Ansible)
    }
}

#[derive(Deserialize)]
struct SopsDocument {
    sops: Option<SopsMetadata>,
}

#[derive(Deserialize)]
struct SopsMetadata {
    mac: Option<String>,
}

impl SopsDocument {
    fn has_mac(&self) -> bool {
        self.sops.as_ref().and_then(|sops| sops.mac.as_ref()).is_some_and(|mac| mac.starts_with("ENC["))
    }
}

/// Returns an error if `path` is a regular file that cannot be read.
pub fn classify_file(path: &Path, host: &dyn Host) -> io::Result<FileContent> {
    let ends = match host.read_ends(path, END_BYTES) {
        Ok(ends) if !ends.is_empty() => ends,
        Err(error)
            if !is_absent(&error)
                && host.get_file_kind(&host.resolve_symlinks(path)) == Some(FileKind::File) =>
        {
            return Err(error);
        }
        _ => return Ok(FileContent::Empty),
    };
    let bom_length = encoding_rs::Encoding::for_bom(&ends).map_or(0, |(_, length)| length);
    if ends.get(bom_length..).is_some_and(|content| content.starts_with(ANSIBLE_HEADER.as_bytes())) {
        return Ok(FileContent::Ansible);
    }
    let markers = if ends.len() < 2 * END_BYTES { &[SOPS_VALUE_PREFIX][..] } else { &SOPS_MARKERS };
    let has_marker = markers.iter().any(|marker| memmem::find(&ends, marker.as_bytes()).is_some());
    let is_sops = has_marker && is_sops_text(&host.read_up_to(path, MAX_VAULT_BYTES)?, path);
    Ok(if is_sops { FileContent::Sops } else { FileContent::Plaintext })
}

/// Whether a directory walk should open `path` to look for ciphertext.
pub fn has_likely_name(path: &Path) -> bool {
    secrets::LIKELY_VAULTS.matches_path_suffix(path)
}

/// Whether `error` is a permission error. That directory is safe to skip, since the command cannot list it
/// either.
pub fn is_unlistable_by_user(error: &WalkError) -> bool {
    matches!(error, WalkError::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::PermissionDenied)
}

/// Whether the lines that a diff adds come from a vault's own tool: a new sops `mac`, or only Ansible's hex.
pub fn is_encrypted_change(added_lines: &[&str]) -> bool {
    let is_hex =
        |line: &&str| line.bytes().all(|byte| byte.is_ascii_hexdigit()) || line.starts_with(ANSIBLE_HEADER);
    added_lines.iter().any(|line| has_mac_entry(line))
        || (added_lines.iter().any(|line| line.len() == 80) && added_lines.iter().all(is_hex))
}

/// Source code and documents that quote a vault have a `mac` entry too, but do not parse as a sops format.
#[inline(never)]
fn is_sops_text(text: &str, path: &Path) -> bool {
    if !has_mac_entry(text) {
        return false;
    }
    let parse_json = || serde_json::from_str::<SopsDocument>(text).ok().map(|document| document.has_mac());
    let parse_yaml =
        || Some(serde_saphyr::from_multiple::<SopsDocument>(text).ok()?.iter().any(SopsDocument::has_mac));
    // A data file that does not parse, such as one with conflict markers, is still a vault.
    is_dotenv_or_ini_vault(text)
        || parse_json().or_else(parse_yaml).unwrap_or_else(|| sops::DATA_FILE_NAMES.matches_path_suffix(path))
}

/// Whether an encrypted value follows a key that ends in `mac`, in the syntax of any format.
fn has_mac_entry(text: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || "\"':=>|-".contains(character);
    memmem::find_iter(text.as_bytes(), "ENC[")
        .filter_map(|index| text.get(..index))
        .any(|prefix| prefix.trim_end_matches(is_separator).ends_with("mac"))
}

fn is_dotenv_or_ini_vault(text: &str) -> bool {
    let (mut section, mut has_mac) = ("", false);
    let mut lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    while let Some(line) = lines.next() {
        if line.starts_with('[') && line.ends_with(']') {
            section = line;
            continue;
        }
        let Some((key, value)) = line.split_once('=') else { return false };
        // An INI value of several lines, such as an encrypted data key, is in triple quotes.
        if value.matches(TRIPLE_QUOTE).count() == 1 {
            lines.find(|line| line.contains(TRIPLE_QUOTE));
        }
        has_mac |= matches!((section, key.trim_end()), ("", "sops_mac") | ("[sops]", "mac"))
            && value.trim_start().starts_with("ENC[");
    }
    has_mac
}
